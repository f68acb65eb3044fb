"""What a denoiser is given: frames of clean and noisy latent cells, with each frame's index and light."""

import importlib
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from roomreel.inbetween.gap import FRAMES_PER_GAP

STRIDE = FRAMES_PER_GAP + 1
"""From one keyframe's index to the next one's."""


def noise_schedule() -> Any:
    """Cosine, with no signal at the top level, for a network that predicts the clean latent."""
    return importlib.import_module("diffusers").DDIMScheduler(
        beta_schedule="squaredcos_cap_v2",
        rescale_betas_zero_snr=True,
        timestep_spacing="trailing",
        prediction_type="sample",
        clip_sample=False,
    )


@dataclass(frozen=True, eq=False)
class Frames:
    """B sequences of F frames, which share their indices."""

    latents: Tensor
    """(B, F, C, h, w)"""
    signal: Tensor
    """(B, F, 1, h, w): a cell is `signal` times the truth, plus `noise` times unit noise. 1 marks a clean cell."""
    lights: Tensor
    """(B, F, D) unit vectors: a condition frame's own light, and for the others the light that is wanted."""
    index: Tensor
    """(F,), rising. It need not be whole."""
    is_key: Tensor
    """(F,), true on the condition frames."""

    @property
    def noise(self) -> Tensor:
        return (1 - self.signal**2).sqrt()

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: tensor.to(device) for name, tensor in vars(self).items()})


def waves(values: Tensor, count: int, longest: float, shortest: float) -> Tensor:
    """(..., 2 * count) sines and cosines, with periods from `longest` to `shortest`."""
    periods = torch.logspace(math.log10(longest), math.log10(shortest), count, device=values.device)
    angles = 2 * math.pi * values[..., None] / periods
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class FrameEmbedding(nn.Module):
    """What is added to every token of a frame. It starts at zero, so that a pretrained transformer is undisturbed."""

    def __init__(self, width: int, light_width: int | None) -> None:
        super().__init__()
        self.index = zeroed(nn.Linear(17, width))
        self.light = None
        if light_width:
            # Narrow, so that a small corpus is not learnt by heart from its embeddings.
            self.light = nn.Sequential(nn.Linear(light_width, 8), zeroed(nn.Linear(8, width)))

    def forward(self, frames: Frames) -> Tensor:
        """(B, F, width)"""
        features = torch.cat([waves(frames.index, 8, 16 * STRIDE, STRIDE / 8), frames.is_key[:, None]], dim=1)
        embedding: Tensor = self.index(features).expand(len(frames.latents), -1, -1)
        return embedding if self.light is None else embedding + self.light(frames.lights)


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def coarsen(mask: Tensor, grain: int) -> Tensor:
    """(..., h, w), grown to whole squares of `grain` cells."""
    return (max_pool2d(mask.float(), grain) > 0).repeat_interleave(grain, -1).repeat_interleave(grain, -2)
