"""The 1D U-Net that finds the clean residual in a noisy one, and the noise schedule that it is trained on."""

import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from roomreel.core.errors import RoomreelError
from roomreel.paths.diffuser.base import FEATURES, RESIDUALS

LEVELS = 16
WIDTHS = 64, 96, 128
SHIPPED = Path(__file__).with_name("weights.safetensors")
_MOOD = 32


def signal_and_noise(level: Tensor) -> tuple[Tensor, Tensor]:
    """The cosine schedule, (B, 1, 1) each. No signal is left at `LEVELS`, so the best answer there is the mean."""
    angle = (level / LEVELS * math.pi / 2)[:, None, None]
    return angle.cos(), angle.sin()


class _Block(nn.Module):
    """Two convolutions beside a shortcut. It normalises each node alone, so that the path's length changes nothing."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mood = nn.Linear(_MOOD, width)
        self.first = nn.Conv1d(width, width, 5, padding=2 * dilation, dilation=dilation)
        self.second = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor, mood: Tensor) -> Tensor:
        hidden = self.first(self.norm(x.mT).mT) + self.mood(mood)[..., None]
        result: Tensor = x + self.second(silu(hidden))
        return result


class ResidualUNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.mood = nn.Embedding(LEVELS + 1, _MOOD)
        self.enter = _per_node(FEATURES + RESIDUALS, fine)
        self.falling = nn.ModuleList([_Block(fine), _Block(middle)])
        self.down = nn.ModuleList([nn.Conv1d(fine, middle, 2, 2), nn.Conv1d(middle, coarse, 2, 2)])
        self.bottom = nn.ModuleList([_Block(coarse), _Block(coarse, 2), _Block(coarse)])
        self.up = nn.ModuleList([nn.Conv1d(coarse, middle, 1), nn.Conv1d(middle, fine, 1)])
        self.rising = nn.ModuleList([_Block(middle), _Block(fine)])
        self.leave = _per_node(fine + FEATURES, RESIDUALS)

    def forward(self, features: Tensor, noisy: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, N, FEATURES), (B, N, RESIDUALS) and (B,): the clean residual, and the bottleneck (B, 128, N / 4)."""
        count, mood = features.shape[1], self.mood(level)
        seen = noisy * signal_and_noise(level)[0]
        x, skips = pad(self.enter(torch.cat([features, seen], dim=2)).mT, (0, -count % 4)), []
        for block, down in zip(self.falling, self.down, strict=True):
            skips.append(block(x, mood))
            x = down(skips[-1])
        for block in self.bottom:
            x = block(x, mood)
        bottleneck = x
        for up, block in zip(self.up, self.rising, strict=True):
            x = block(up(x).repeat_interleave(2, dim=2) + skips.pop(), mood)
        return seen + self.leave(torch.cat([x.mT[:, :count], features], dim=2)), bottleneck


def load_network(file: Path = SHIPPED) -> ResidualUNet:
    network = ResidualUNet()
    try:
        network.load_state_dict(load_file(file))
    except (SafetensorError, RuntimeError, FileNotFoundError):
        raise RoomreelError(f"{file} does not hold a path model. Make one with 'roomreel train path'.") from None
    return network.eval().requires_grad_(False)


def _per_node(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 128), nn.SiLU(), nn.Linear(128, 128), nn.SiLU(), nn.Linear(128, outputs))
