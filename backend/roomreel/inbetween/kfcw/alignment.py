"""Finds the pan, tilt and zoom that best lay one keyframe's latent on the next, and moves latents by them."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, grid_sample

_HALF_WIDTH = 0.8
"""The tangent of half the field of view that is assumed. The transformer mends what this gets wrong."""
_SEARCH_CELLS = 16
_SHARPNESS = 80.0
_CAUTION = 0.15
"""The share of a frame at which an overlap counts for half. Slivers match by chance."""
_COST = 0.03, 0.3, 0.1


def cell_centres(height: int, width: int, device: torch.device) -> Tensor:
    """(h, w, 2): x and y, where the frame's edges are at -1 and 1."""
    x, y = ((torch.arange(count, device=device) + 0.5) * 2 / count - 1 for count in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)


def moved(points: Tensor, motion: Tensor) -> Tensor:
    """(N, h, w, 2): where `points` (h, w, 2) lay before each `motion` (N, 3) of yaw, tilt and log zoom."""
    yaw, tilt, zoom = motion.T[..., None, None].unbind()
    angle = (points[..., 0] * _HALF_WIDTH).atan()
    turned = (angle + yaw).clamp(-1.4, 1.4)
    x, y = turned.tan() / _HALF_WIDTH, points[..., 1] * angle.cos() / turned.cos() + tilt
    return torch.stack([x, y], dim=-1) * zoom.exp()[..., None]


def fetch(latents: Tensor, clean: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The clean cells of (N, C, h, w) at `points` (N, h, w, 2), and (N, 1, h, w) how much of each is there."""
    values = grid_sample(torch.cat([latents * clean, clean], dim=1), points, padding_mode="border", align_corners=False)
    margin = (1 - points.abs()) * points.new_tensor(latents.shape[:1:-1]) / 2  # In cells.
    inside = (margin + 0.5).clamp(0, 1)
    return values[:, :-1] / (values[:, -1:] + 1e-2), values[:, -1:] * (inside[..., 0] * inside[..., 1])[:, None]


@torch.no_grad()
def align(earlier: Tensor, later: Tensor, earlier_clean: Tensor, later_clean: Tensor) -> Tensor:
    """(N, 3) motions from latents (N, C, h, w), by their correlation on the clean cells (N, 1, h, w)."""
    height, width = earlier.shape[2:]
    shrink = max(max(height, width) / _SEARCH_CELLS, 1)
    shape = max(round(height / shrink), 1), max(round(width / shrink), 1)
    motions, pairing = _candidates(*shape, earlier.device)
    a, b = (_features(*given, shape) for given in ((earlier, earlier_clean), (later, later_clean)))
    products = torch.einsum("ncp,ncq->pqn", b, a).flatten(0, 1)  # (hw * hw, N)
    scores: Tensor = torch.sparse.mm(pairing, products).T - motions.square() @ motions.new_tensor(_COST)
    return (scores * _SHARPNESS).softmax(dim=1) @ motions


def _features(latents: Tensor, clean: Tensor, shape: tuple[int, int]) -> Tensor:
    """(N, 2C, hw): fine and coarse contrast, which a change of light leaves much as it is."""
    latents, clean = adaptive_avg_pool2d(latents * clean, shape), adaptive_avg_pool2d(clean, shape)

    def blurred(size: int) -> Tensor:
        total, weight = (avg_pool2d(values, size, 1, size // 2) for values in (latents, clean))
        return total / (weight + 1e-4)

    mean = latents.sum((2, 3), keepdim=True) / (clean.sum((2, 3), keepdim=True) + 1e-4)
    features = (torch.cat([blurred(1) - blurred(5), blurred(3) - mean], dim=1) * clean).flatten(2)
    return features / (features.square().sum(1, keepdim=True) + 0.5).sqrt()


@lru_cache(maxsize=16)
def _candidates(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """K motions (K, 3), and the sparse matrix (K, hw * hw) that averages over the pairs of cells which each joins."""
    motions = torch.cartesian_prod(*(torch.linspace(-r, r, n) for r, n in ((1.1, 45), (0.3, 5), (0.6, 9))))
    size, cells = torch.tensor([width, height]), height * width
    points = moved(cell_centres(height, width, size.device), motions).flatten(1, 2)
    inside = (points.abs() < 1).all(2)
    motion, cell = inside.nonzero().T
    x, y = ((points[inside] + 1) * size / 2).long().clamp(max=size - 1).T
    weights = 1 / (inside.sum(1) + _CAUTION * cells)
    entries = torch.stack([motion, cell * cells + y * width + x])
    pairing = torch.sparse_coo_tensor(entries, weights[motion], (len(motions), cells**2), check_invariants=False)
    return motions.to(device), pairing.coalesce().to(device)
