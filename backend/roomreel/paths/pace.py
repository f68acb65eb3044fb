"""Times a camera's moves so that they are even and calm, and lays them out as frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.limits import MOST_FRAMES
from roomreel.core.poses import pose_gaps

SPEED = 0.65
"""Metres a second, when not turning."""
TURN_RATE = np.radians(24)
"""Radians a second, when not moving."""
JERK = 2.5
"""Metres per second cubed, at the most."""
_EASE = 1.5
"""Seconds to get up to pace, and to stop."""

Curve = Callable[[Floats], Floats]
"""From values of a parameter to poses (N, 4, 4)."""


def calm_seconds(a: Floats, b: Floats) -> Floats:
    """How long going straight from each pose of `a` to that of `b` takes, moving and turning at once."""
    metres, radians = pose_gaps(a, b)
    seconds: Floats = np.hypot(metres / SPEED, radians / TURN_RATE)
    return seconds


def time_along(poses: Floats) -> Floats:
    """Calm seconds from the first pose to each, going straight from one to the next."""
    return np.append(0, calm_seconds(poses[:-1], poses[1:]).cumsum()) if len(poses) > 1 else np.zeros(1)


@dataclass(frozen=True, eq=False)
class Hold:
    """The camera at rest. Fitting a tour to a length leaves holds as they are."""

    pose: Floats
    seconds: float


@dataclass(frozen=True, eq=False)
class Move:
    """The camera's way from rest to rest."""

    curve: Curve
    samples: Floats
    """Values of the curve's parameter, closely spaced."""
    elapsed: Floats
    """Seconds to each of `samples` at full pace."""
    pins: Floats
    """Values of the parameter that must fall exactly on a frame."""

    @classmethod
    def at_even_pace(cls, curve: Curve, knots: Floats) -> Self:
        """Every knot is pinned."""
        samples = np.interp(np.linspace(0, len(knots) - 1, 64 * len(knots)), np.arange(len(knots)), knots)
        return cls(curve, samples, time_along(curve(samples)) + 1e-6 * samples, knots)

    @classmethod
    def standing(cls, pose: Floats) -> Self:
        """For a shot that has only one view."""
        return cls.at_even_pace(lambda at: np.tile(pose, (len(at), 1, 1)), np.arange(2.0))

    @property
    def seconds(self) -> float:
        """The natural length."""
        return max(float(self.elapsed[-1]) + _EASE, 2 * _EASE)

    def poses(self, frames: int) -> Floats:
        """(frames, 4, 4). More frames than the natural length needs give the same motion, more slowly."""
        pins = np.union1d(self.samples[[0, -1]], self.pins)
        if frames < len(pins):
            raise RoomreelError(
                f"{len(pins)} pinned views do not fit in {frames} frames. Raise the seconds or the fps."
            )
        fine, order = np.linspace(0, 1, 4096 + 8 * frames), np.arange(len(pins))
        due = np.interp(CubicSpline(self.samples, self.elapsed)(pins), self._eased(fine), fine) * (frames - 1)
        due[[0, -1]] = 0, frames - 1
        on = np.maximum.accumulate(np.round(due).astype(int) - order).clip(max=frames - len(pins)) + order
        # Time bends a little, to bring each pin onto a frame of its own.
        moments = np.arange(frames) + CubicSpline(on, due - on, bc_type="clamped")(np.arange(frames))
        parameter = CubicSpline(self.elapsed, self.samples)(self._eased(moments / (frames - 1)))
        parameter[on] = pins
        return self.curve(parameter.clip(self.samples[0], self.samples[-1]))

    def _eased(self, share: Floats) -> Floats:
        """Seconds of full-pace travel done after `share` of the time, when pace rises and falls as a sine squared."""

        def ramp(time: Floats) -> Floats:
            rising = time.clip(0, _EASE)
            return np.asarray(
                rising / 2 - _EASE / (2 * np.pi) * np.sin(np.pi * rising / _EASE) + (time - _EASE).clip(0)
            )

        time, cruise = share * self.seconds, self.seconds - _EASE
        return (ramp(time) - ramp(time - cruise)) / cruise * float(self.elapsed[-1])


Shot = list[Move | Hold]


def natural_seconds(shots: Sequence[Shot], pace: float) -> float:
    return sum(piece.seconds / (1 if isinstance(piece, Hold) else pace) for shot in shots for piece in shot)


def lay_out(shots: Sequence[Shot], seconds: float, fps: float) -> list[Floats]:
    """Each shot's poses, one per frame, in `seconds` in all."""
    pieces = [piece for shot in shots for piece in shot]
    lengths, fixed = np.array([p.seconds for p in pieces]), np.array([isinstance(p, Hold) for p in pieces])
    fixed &= not (fixed.all() and seconds >= lengths.sum() - 1e-9)  # With nothing else to stretch, holds do.
    if seconds <= (held := lengths[fixed].sum()):
        raise RoomreelError(f"The holds take {held:g} s, which does not fit in {seconds:g} s. Allow longer.")
    lengths[~fixed] *= (seconds - held) / lengths[~fixed].sum()
    ends = np.round(lengths.cumsum() / seconds * frame_count(seconds * fps)).astype(int)
    counts = iter(np.maximum(np.diff(ends, prepend=0), 2 - fixed))

    def frames(piece: Move | Hold, count: int) -> Floats:
        return np.tile(piece.pose, (count, 1, 1)) if isinstance(piece, Hold) else piece.poses(count)

    return [np.concatenate([frames(piece, next(counts)) for piece in shot]) for shot in shots]


def frame_count(frames: float) -> int:
    if frames > MOST_FRAMES:
        raise RoomreelError(f"The path would have {frames:.0f} frames; the limit is {MOST_FRAMES}. Shorten it.")
    return max(round(frames), 1)
