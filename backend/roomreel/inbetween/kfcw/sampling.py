"""Runs KFC-W: the frames between keyframes, from noise or into the holes of a guide."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.hardware import quick_precision, torch_device
from roomreel.core.images import resize
from roomreel.core.progress import Progress
from roomreel.inbetween.gap import FRAMES_PER_GAP, Guide
from roomreel.inbetween.kfcw.frames import STRIDE, Frames, coarsen, noise_schedule
from roomreel.inbetween.kfcw.holes import check_gaps, fill_holes, unseen_share, working_size
from roomreel.inbetween.kfcw.pretrained import CELL, GRID, Autoencoder, embed_light
from roomreel.inbetween.kfcw.weights import SHIPPED, Denoiser, read_design, read_network
from roomreel.splats.device import Device

DDIM_STEPS = 50
_MOST_KEYFRAMES = 5
_LEAST_SIZE = 192, 120
"""A compact model that was trained on smaller frames still does better at this size."""
_HOLE = 0.3
"""The share of a cell that must be unseen for it to be denoised. Thinner cracks keep the guide's own guess."""
_COMPACT_NOISE = 0.4
"""The compact model starts from fainter noise than it was trained on. It cannot turn more into detail, only flicker."""

_Slot = tuple[int, int]
"""A gap, and a frame of it."""


@torch.no_grad()
def generate(
    keyframes: Sequence[Pixels],
    light: int,
    count: int,
    guides: Sequence[Guide] | None,
    *,
    weights: Path | None,
    seed: int,
    device: Device,
    progress: Progress,
) -> list[Pixels]:
    """For each gap, (count, height, width, 3) evenly spaced frames in the light of `keyframes[light]`.

    With `guides`, every pixel that a photo saw is the guide's own, and only frames with holes go through the model.
    """
    check_gaps(keyframes, count, guides)
    if len(keyframes) > _MOST_KEYFRAMES or not 0 <= light < len(keyframes):
        raise RoomreelError(f"The model takes 2 to {_MOST_KEYFRAMES} photos, and the light of one of them.")
    file, place = weights or SHIPPED, torch_device(device)
    design, network = read_design(file), read_network(file, place).eval()
    size = keyframes[0].shape[1], keyframes[0].shape[0]
    small = working_size(size, design.size if design.base else max(design.size, _LEAST_SIZE, key=math.prod), GRID)
    cells = small[0] // CELL, small[1] // CELL

    noisy: dict[_Slot, Tensor] = {}  # (1, h, w) each
    for gap, frame in np.ndindex(len(keyframes) - 1, count):
        unseen = unseen_share(guides[gap].seen[frame], cells) if guides else np.ones(cells[::-1])
        if (holes := coarsen(torch.from_numpy(unseen > _HOLE)[None], network.grain)).any():
            noisy[gap, frame] = holes
    results = [g.frames.copy() for g in guides] if guides else [_blank(count, size) for _ in pairwise(keyframes)]
    if not noisy:
        return results

    progress.update("Loading the in-between model")
    vae, photos = Autoencoder(design.base, place), [resize(keyframe, small) for keyframe in keyframes]
    keys = torch.stack([vae.encode(photo) for photo in photos])
    lights = embed_light(photos, place) if design.light_width else torch.zeros(len(photos), 1)
    if keys.shape[1] != design.channels or design.light_width not in (None, lights.shape[1]):
        raise RoomreelError(f"{file} was trained with another VAE or light encoder. Use the ones it was trained with.")
    known = dict.fromkeys(noisy, torch.zeros_like(keys[0]))
    if guides:
        for gap, frame in progress.track("Encoding the guide", noisy, len(noisy)):
            known[gap, frame] = vae.encode(resize(guides[gap].frames[frame], small))
    noise = torch.randn((len(keys) * STRIDE, *keys.shape[1:]), generator=torch.Generator().manual_seed(seed))
    noise *= 1 if design.base else _COMPACT_NOISE

    # No pass holds more frames a gap than training did. Passes interleave, and read one field of noise.
    passes = -(-count // FRAMES_PER_GAP)
    made: dict[_Slot, Tensor] = {}
    for turn in range(passes):
        if slots := [slot for slot in noisy if slot[1] % passes == turn]:
            at = torch.tensor([STRIDE * (gap + (frame + 1) / (count + 1)) for gap, frame in slots])
            holes = torch.stack([noisy[slot] for slot in slots])
            start = torch.where(holes, _noise_at(noise, at), torch.stack([known[slot] for slot in slots]))
            frames = _sequence(keys, lights, light, start, holes, at).to(place)
            task = "Denoising" if passes == 1 else f"Denoising, pass {turn + 1} of {passes}"
            made |= dict(zip(slots, denoise(network, frames, task, progress)[0, ~frames.is_key], strict=True))

    for gap, frame in progress.track("Decoding frames", made, len(made)):
        picture = vae.decode(made[gap, frame])
        if guides:
            trust = noisy[gap, frame][0].float().numpy()
            results[gap][frame] = fill_holes(results[gap][frame], guides[gap].seen[frame], picture, trust)
        else:
            results[gap][frame] = resize(picture, size)
    return results


def denoise(network: Denoiser, frames: Frames, task: str, progress: Progress) -> Tensor:
    """(B, F, C, h, w): DDIM from the top noise level on the cells with no signal. Clean cells stay as they are."""
    schedule, latents, noisy = noise_schedule(), frames.latents, frames.signal < 1
    schedule.set_timesteps(DDIM_STEPS)
    for level in progress.track(task, schedule.timesteps.tolist(), DDIM_STEPS):
        signal = torch.where(noisy, schedule.alphas_cumprod[level].sqrt().item(), 1.0)
        with quick_precision(latents.device):
            clean = network(replace(frames, latents=latents, signal=signal))
        latents = torch.where(noisy, schedule.step(clean, level, latents).prev_sample, latents)
    return latents


def _sequence(keys: Tensor, lights: Tensor, light: int, between: Tensor, holes: Tensor, at: Tensor) -> Frames:
    """The keyframes (K, C, h, w) and the frames `between` (N, C, h, w) with indices `at` (N,), in order."""
    index, order = torch.cat([torch.arange(len(keys)) * STRIDE, at]).sort()
    signal = torch.cat([torch.ones_like(keys[:, :1]), (~holes).float()])
    wanted = torch.cat([lights, lights[light].expand(len(at), -1)])
    latents = torch.cat([keys, between])
    return Frames(latents[order][None], signal[order][None], wanted[order][None], index, order < len(keys))


def _noise_at(noise: Tensor, at: Tensor) -> Tensor:
    """Noise of the same variance between whole indices, so that frames close in time start alike."""
    angle = (at.frac() * torch.pi / 2)[:, None, None, None]
    return noise[at.long()] * angle.cos() + noise[at.long() + 1] * angle.sin()


def _blank(count: int, size: tuple[int, int]) -> Pixels:
    return np.empty((count, size[1], size[0], 3), np.uint8)
