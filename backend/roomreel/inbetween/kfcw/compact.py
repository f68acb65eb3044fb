"""The compact diffusion transformer, which reaches the clean latent by steering a skip from the keyframes."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle, scaled_dot_product_attention, unfold

from roomreel.inbetween.kfcw.alignment import align, cell_centres, fetch, moved
from roomreel.inbetween.kfcw.frames import FrameEmbedding, Frames, waves, zeroed

_PATCH, _HEAD = 2, 32
_SHIFTS = (0, 0), (0, 1), (0, -1), (0, 2), (0, -2), (1, 0), (-1, 0)
_BANDS = (4, 256, 32), (6, 64, 3), (6, 64, 3)
"""Rotary frequencies for the frame index, the row and the column: how many, and the longest and shortest period."""


@dataclass(frozen=True, eq=False)
class _Skip:
    """For each of the B * F frames, the keyframe before it and the one after: N = 2 * B * F in all."""

    latents: Tensor
    """(N, C, h, w), in the light that is wanted."""
    clean: Tensor
    """(N, 1, h, w)"""
    points: Tensor
    """(N, h, w, 2): where each of the frame's cells lies in the keyframe, by the alignment."""
    distance: Tensor
    """(N, 1, 1, 1), as a share of the gap."""


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.ReLU(), nn.Linear(3 * width, width)
        )

    def forward(self, x: Tensor, turns: Tensor, bias: Tensor) -> Tensor:
        """Tokens (B, T, width), their rotary positions (T, _HEAD / 2), and how much each counts (1, 1, 1, T)."""
        qkv = self.qkv(self.norm(x)).unflatten(2, (3, -1, _HEAD)).permute(2, 0, 3, 1, 4)
        pairs = torch.view_as_complex(qkv[:2].float().unflatten(-1, (-1, 2)))
        q, k = torch.view_as_real(pairs * turns).flatten(-2).to(qkv.dtype)
        x = x + self.out(scaled_dot_product_attention(q, k, qkv[2], bias.to(qkv.dtype)).transpose(1, 2).flatten(2))
        result: Tensor = x + self.mlp(x)
        return result


class CompactTransformer(nn.Module):
    grain = 1
    """Latent cells along each side of the smallest region that can be clean or noisy."""

    def __init__(self, channels: int, light_width: int | None, width: int, depth: int) -> None:
        super().__init__()
        self.enter = nn.Linear((4 * channels + 8 + len(_SHIFTS)) * (2 * _PATCH) ** 2, width)
        self.frame = FrameEmbedding(width, light_width)
        self.place = nn.Linear(16, width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        self.leave = nn.Sequential(nn.LayerNorm(width), zeroed(nn.Linear(width, (2 * channels + 7) * _PATCH**2)))
        self.relight = nn.Parameter(torch.full((channels, 1, 1), 0.8)) if light_width else None
        with torch.no_grad():
            for block in self.blocks:  # With alike queries and keys, tokens attend to their neighbours from the start.
                block.get_parameter("qkv.bias")[: 2 * width] = 0.8

    def forward(self, frames: Frames) -> Tensor:
        """(B, F, C, h, w): the clean latents."""
        channels, height, width = frames.latents.shape[2:]
        latents, signal, noise = (x.flatten(0, 1) for x in (frames.latents, frames.signal, frames.noise))
        clean, centres = (signal == 1).float(), cell_centres(height, width, latents.device)
        with torch.autocast(latents.device.type, enabled=False):
            skip = self._skip(frames, centres)
            fill, nearness = _spread(latents, clean)
            fetched, there = fetch(skip.latents, skip.clean, skip.points)
        travel = torch.sub(*skip.points.chunk(2)).permute(0, 3, 1, 2).clamp(-2, 2)
        later = skip.distance.chunk(2)[0].expand_as(clean)
        cells = [latents * signal, fill, *fetched.chunk(2), *there.chunk(2), travel, later, signal, clean, nearness]
        cells.append(_mismatch(fetched.detach(), there))
        heads = self._transform(torch.cat(cells, dim=1).detach(), frames).float()
        residual, spread, flow, choice = torch.split(heads, [channels, channels, 4, 3], dim=1)

        flow = torch.cat(flow.chunk(2, dim=1)) * skip.distance * 0.25
        fetched, there = fetch(skip.latents, skip.clean, skip.points + flow.permute(0, 2, 3, 1))
        odds = torch.cat([*((there.detach() + 0.02) * (1.02 - skip.distance)).chunk(2), nearness + 1e-3], dim=1)
        shares = (odds.log() + choice).softmax(dim=1)[:, :, None]
        mean = (torch.stack([*fetched.chunk(2), fill], dim=1) * shares).sum(1) + residual * 0.5
        # The best answer if the truth lies normally about `mean`. It returns a clean cell as it is.
        variance = (spread - 1.5).clamp(-8, 3).exp()
        gain = signal * variance / (signal**2 * variance + noise**2)
        return (mean + gain * (latents - signal * mean)).view_as(frames.latents)

    def _transform(self, cells: Tensor, frames: Frames) -> Tensor:
        """From (B * F, inputs, h, w) to (B * F, outputs, h, w), with attention over every token of a sequence."""
        rows, columns, device = cells.shape[2] // _PATCH, cells.shape[3] // _PATCH, cells.device
        patches = unfold(cells, 2 * _PATCH, padding=_PATCH // 2, stride=_PATCH).mT  # They overlap by half.
        x = self.enter(patches).unflatten(0, (len(frames.latents), -1)) + self.frame(frames)[:, :, None]
        x = (x + self.place(waves(cell_centres(rows, columns, device), 4, 8, 1).flatten(2).flatten(0, 1))).flatten(1, 2)
        grid = torch.cartesian_prod(frames.index, *(torch.arange(n, device=device).float() for n in (rows, columns)))
        turns = torch.cat(
            [torch.complex(*waves(grid[:, axis], *band).chunk(2, dim=1)) for axis, band in enumerate(_BANDS)], dim=1
        )
        # However many frames lie between the keyframes, together they draw as much attention.
        crowd = ((~frames.is_key).sum() / frames.is_key.sum()).clamp(min=1)
        bias = (-crowd.log() * ~frames.is_key).repeat_interleave(rows * columns)[None, None, None]
        for block in self.blocks:
            x = block(x, turns, bias)
        return pixel_shuffle(self.leave(x).reshape(len(cells), rows, columns, -1).permute(0, 3, 1, 2), _PATCH)

    def _skip(self, frames: Frames, centres: Tensor) -> _Skip:
        batch, index = len(frames.latents), frames.index
        keys, clean = frames.latents[:, frames.is_key], (frames.signal[:, frames.is_key] == 1).float()
        knots = index[frames.is_key]
        # Multiview inpainting's target comes after the last condition, so it is in no gap and has no skip.
        in_gap = (index <= knots[-1]) & (len(knots) > 1)
        if len(knots) == 1:
            keys, clean, knots = keys.repeat(1, 2, 1, 1, 1), clean.repeat(1, 2, 1, 1, 1), torch.cat([knots, knots + 1])
        earlier, later, earlier_clean, later_clean = (
            x[:, part].flatten(0, 1) for x in (keys, clean) for part in (slice(-1), slice(1, None))
        )
        motion = align(earlier, later, earlier_clean, later_clean)
        if self.relight is not None:
            fetched, there = fetch(earlier, earlier_clean, moved(centres, motion))
            both = there * later_clean
            steps = ((later - fetched) * both).sum((2, 3)) / (both.sum((2, 3)) + 1)
            keys = keys + self.relight * _towards_light(frames, steps.view(batch, len(knots) - 1, -1))[..., None, None]

        gap = (torch.searchsorted(knots, index, right=True) - 1).clamp(max=len(knots) - 2)
        share = ((index - knots[gap]) / knots.diff()[gap]).clamp(max=1).repeat(batch)[:, None]
        motion = motion.view(batch, -1, 3)[:, gap].flatten(0, 1)
        usable = [clean[:, side] * in_gap[:, None, None, None] for side in (gap, gap + 1)]
        return _Skip(
            torch.cat([keys[:, gap], keys[:, gap + 1]]).flatten(0, 1),
            torch.cat(usable).flatten(0, 1),
            moved(centres, torch.cat([motion * share, motion * (share - 1)])),
            torch.cat([share, 1 - share])[..., None, None],
        )


def _towards_light(frames: Frames, steps: Tensor) -> Tensor:
    """(B, K, C) to add to each keyframe, from the change of colour `steps` (B, K - 1, C) between neighbours.

    The wanted embedding attends to the keyframes' own, and so picks the colour that all are brought to.
    """
    offsets = torch.cat([torch.zeros_like(steps[:, :1]), steps.cumsum(1)], dim=1)
    wanted = frames.lights[:, ~frames.is_key].mean(1, keepdim=True)
    attention: Tensor = (-20 * (frames.lights[:, frames.is_key] - wanted).norm(dim=2, keepdim=True)).softmax(dim=1)
    return (attention * offsets).sum(1, keepdim=True) - offsets


def _spread(latents: Tensor, clean: Tensor) -> tuple[Tensor, Tensor]:
    """Each frame's clean cells carried into the others by inverse distance, and (N, 1, h, w) how near they are."""
    cells = torch.cartesian_prod(*(torch.arange(n, device=latents.device).float() for n in latents.shape[2:]))
    kernel = (torch.cdist(cells, cells) ** 2 + 0.5) ** -2
    sums = (torch.cat([latents * clean, clean], dim=1).flatten(2) @ kernel).view(len(clean), -1, *clean.shape[2:])
    return sums[:, :-1] / (sums[:, -1:] + 1e-6), sums[:, -1:].clamp(max=1).sqrt()


def _mismatch(fetched: Tensor, there: Tensor) -> Tensor:
    """(N / 2, shifts, h, w): how the two keyframes differ as aligned, and how much each further shift changes that."""
    (earlier, later), (earlier_there, later_there) = fetched.chunk(2), there.chunk(2)
    costs = torch.stack([(earlier - later.roll(shift, (2, 3))).abs().mean(1) for shift in _SHIFTS], dim=1)
    relative = torch.cat([costs[:, :1], 4 * (costs[:, 1:] - costs[:, :1])], dim=1)
    return avg_pool2d(relative * earlier_there * later_there, 3, 1, 1)
