"""Runs the Residual Diffuser: the most likely motion between keys, or a variation on it."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import interpolate

from roomreel.core.arrays import Floats
from roomreel.core.files import content_hash
from roomreel.core.poses import moved
from roomreel.paths.diffuser.base import MIRROR, RESIDUALS, Base
from roomreel.paths.diffuser.network import LEVELS, SHIPPED, ResidualUNet, load_network, signal_and_noise

Guide = Callable[[Floats, Floats], Floats]
"""From the spline's poses (N, 4, 4) and a residual in the world's axes (N, 6) to a more fitting residual."""

_MIRRORED_UNITS = np.array([1, -1, 1, -1, 1, -1])


def diffuse(
    knots: Floats, keys: Floats, *, seed: int | None = None, guide: Guide | None = None, weights: Path | None = None
) -> tuple[Floats, Floats]:
    """Times about half a second apart, every knot among them, and the poses there.

    With no seed this is the model's mean, which has half the squared error of a sample: one pass at the top noise
    level, averaged with the same for the mirrored walk. With a seed it is a DDIM sample, guided at every step.
    """
    network, base = _network(weights), Base.from_keys(knots, keys)

    unmoved = np.linalg.norm(np.diff(keys[:, :3, 3], axis=0), axis=1) < 1e-4  # No hand holds a camera that still.
    on_tripod = unmoved[np.searchsorted(knots, base.times).clip(1, len(unmoved)) - 1]

    def guided(units: Floats) -> Floats:
        residual = base.from_units(units)
        residual[on_tripod, :3] = 0
        return base.to_units(guide(base.poses, residual) if guide else residual)

    if seed is None:
        mirrored = Base.from_keys(knots, MIRROR[0] @ keys @ MIRROR[1])
        own, other = (_denoise(network, b, np.zeros_like(b.scales), LEVELS)[0] for b in (base, mirrored))
        clean = guided((own + other * _MIRRORED_UNITS) / 2)
    else:
        signal, noise = (part.flatten().numpy() for part in signal_and_noise(torch.arange(LEVELS + 1)))
        noisy = np.random.default_rng(seed).normal(size=(len(base.times), RESIDUALS)) * ~base.known[:, None]
        for level in range(LEVELS, 0, -1):
            clean = guided(_denoise(network, base, noisy, level)[0])
            noisy = signal[level - 1] * clean + noise[level - 1] * (noisy - signal[level] * clean) / noise[level]
    return base.times, moved(base.poses, base.from_units(clean))


def bottleneck_features(knots: Floats, keys: Floats, poses: Floats, weights: Path | None = None) -> Floats:
    """(N, 128): the U-Net's bottleneck at the last denoising step, for each of the N `poses` that `diffuse` gave."""
    base = Base.from_keys(knots, keys)
    bottleneck = _denoise(_network(weights), base, base.to_units(base.residual_of(poses)), 1)[1]
    return interpolate(bottleneck, scale_factor=4, mode="linear")[0].T[: len(poses)].numpy()


def _denoise(network: ResidualUNet, base: Base, noisy: Floats, level: int) -> tuple[Floats, torch.Tensor]:
    features, units = torch.from_numpy(base.features), torch.tensor(noisy, dtype=torch.float32)
    clean, bottleneck = network(features[None], units[None], torch.tensor([level]))
    return clean[0].double().numpy(), bottleneck


def _network(weights: Path | None) -> ResidualUNet:
    return _loaded(weights or SHIPPED, content_hash(weights) if weights else "")


@lru_cache(maxsize=2)
def _loaded(file: Path, version: str) -> ResidualUNet:
    return load_network(file)
