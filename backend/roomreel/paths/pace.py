"""Times a move through key poses so that it is even and calm."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid

from roomreel.core.arrays import Floats
from roomreel.paths.camera_path import rotations_of
from roomreel.paths.spline import interpolate_smoothly

SPEED = 0.65
"""Metres a second, when not turning."""
TURN_RATE = np.radians(24)
"""Radians a second, when not moving."""
_EASE = 1.5
"""Seconds to get up to pace, and to stop."""
_SHORTEST = 3.0
_SAMPLES = 64
"""Per span between keys, to measure its length."""


def calm_seconds(a: Floats, b: Floats) -> Floats:
    """How long going straight from each pose of `a` to that of `b` takes, moving and turning at once."""
    distance = np.linalg.norm(b[:, :3, 3] - a[:, :3, 3], axis=1)
    seconds: Floats = np.hypot(distance / SPEED, (rotations_of(b) * rotations_of(a).inv()).magnitude() / TURN_RATE)
    return seconds


@dataclass(frozen=True, eq=False)
class Move:
    """One unbroken shot."""

    keys: Floats
    knots: Floats
    samples: Floats
    """Values of the spline's parameter, closely spaced."""
    elapsed: Floats
    """Seconds to each of `samples` at full pace."""

    @classmethod
    def through(cls, keys: Floats) -> Self:
        keys = np.concatenate([keys[:1], keys])  # So that even a single key has a span to measure.
        spans = calm_seconds(keys[:-1], keys[1:])
        moving = spans > 1e-4
        if not moving.any():
            return cls(keys[:2], np.arange(2.0), np.arange(2.0), np.array([0, 1e-9]))
        keys, knots = keys[np.append(True, moving)], np.append(0, np.cumsum(spans[moving]))
        samples = np.interp(np.linspace(0, len(keys) - 1, _SAMPLES * len(keys)), np.arange(len(keys)), knots)
        dense = interpolate_smoothly(knots, keys, samples)
        return cls(keys, knots, samples, np.append(0, np.cumsum(calm_seconds(dense[:-1], dense[1:]))))

    @property
    def seconds(self) -> float:
        """The natural length."""
        return max(float(self.elapsed[-1]) + _EASE, _SHORTEST)

    def poses(self, frames: int, fps: float) -> Floats:
        """(frames, 4, 4), from the first key to the last, easing in and out."""
        if frames == 1:
            return self.keys[:1]
        times = np.arange(frames) / fps
        from_end = np.minimum(times, times[::-1]) + 0.25 / fps
        pace = np.sin(np.pi / 2 * np.minimum(from_end / min(_EASE, times[-1] / 2), 1)) ** 2
        covered = cumulative_trapezoid(pace, initial=0)
        at = np.interp(covered / covered[-1] * self.elapsed[-1], self.elapsed, self.samples)
        return interpolate_smoothly(self.knots, self.keys, at)
