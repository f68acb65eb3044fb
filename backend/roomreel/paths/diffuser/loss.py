"""The paper's trajectory loss: squared distance at points spaced evenly by arc length, and geodesic rotation error."""

import torch
from torch import Tensor

_DENSITY = 2
"""Points per node."""
_STANDING = 0.25
"""Metres added to every step's length, so that a stop or a turn on the spot has points on it too."""
_ROTATION_WEIGHT = 3.0
_CATMULL_ROM = torch.tensor([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


def trajectory_loss(predicted: Tensor, true: Tensor, scales: Tensor, heading: Tensor, steps: Tensor) -> Tensor:
    """Residuals and their `scales` are (B, N, 6). `steps` (B, N) is the true distance from the node before.

    The squared distance is divided by the size of the crop's residuals, so that close keys count beside far ones.
    """
    predicted, true = predicted * scales, true * scales
    x, y, z = (predicted - true)[..., :3].unbind(-1)
    error = torch.stack([x * heading.cos() - y * heading.sin(), x * heading.sin() + y * heading.cos(), z], dim=-1)
    errors = torch.cat([error, _geodesic(predicted[..., 3:], true[..., 3:])[..., None]], dim=-1)
    dense = _along_arc(errors, steps)
    size = scales[..., 0].square().mean(dim=1, keepdim=True) + 1e-3
    return (dense[..., :3].square().sum(-1) / size).mean() + _ROTATION_WEIGHT * dense[..., 3].mean()


def _along_arc(values: Tensor, steps: Tensor) -> Tensor:
    """The Catmull-Rom curve through `values` (B, N, C), at points evenly spaced along the true path."""
    batch, count = steps.shape
    arc = (steps + _STANDING).cumsum(dim=1)
    points = torch.lerp(arc[:, :1], arc[:, -1:], torch.linspace(0, 1, _DENSITY * count))
    span = (torch.searchsorted(arc, points) - 1).clamp(0, count - 2)
    share = (points - arc.gather(1, span)) / (arc.gather(1, span + 1) - arc.gather(1, span))
    weights = share[..., None] ** torch.arange(4) @ _CATMULL_ROM
    nodes = (span[..., None] + torch.arange(-1, 3)).clamp(0, count - 1)
    return torch.zeros(batch, _DENSITY * count, count).scatter_add_(2, nodes, weights) @ values


def _geodesic(a: Tensor, b: Tensor) -> Tensor:
    """The angle between the rotations of two rotation vectors."""
    p, q = _quaternion(a), _quaternion(b)
    apart, together = ((p + sign * q).square().sum(-1).add(1e-9).sqrt() for sign in (-1, 1))
    return 4 * torch.atan2(torch.minimum(apart, together), torch.maximum(apart, together))


def _quaternion(vector: Tensor) -> Tensor:
    angle = vector.square().sum(-1, keepdim=True).add(1e-12).sqrt()
    return torch.cat([(angle / 2).cos(), vector * (angle / 2).sin() / angle], dim=-1)
