"""The spline through known poses, as the network sees it, and residuals to it.

Everything that the network reads or writes is in metres and radians, in a frame that turns with the spline's heading
at each node. So moving the keys, or turning them about Z, moves and turns the result.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from roomreel.core.arrays import Bools, Floats
from roomreel.core.poses import rotations_of
from roomreel.paths.angles import heading_of, turned
from roomreel.paths.spline import interpolate

NODE_SECONDS = 0.5
FEATURES = 58
RESIDUALS = 6
"""A shift, and a rotation vector."""
MIRROR = np.diag([1.0, -1.0, 1.0, 1.0]), np.diag([-1.0, 1.0, 1.0, 1.0])
"""`MIRROR[0] @ pose @ MIRROR[1]` is the pose in a mirrored world."""

_LONGEST = 10.0
"""Seconds. The network reads a longer gap as one of this length, run more slowly."""


@dataclass(frozen=True, eq=False)
class Base:
    times: Floats
    """(N,) Nodes about `NODE_SECONDS` apart, with one at every key."""
    known: Bools
    poses: Floats
    heading: Floats
    features: Floats
    """(N, FEATURES)"""
    scales: Floats
    """(N, RESIDUALS) The size of a typical residual, which is the network's unit. Zero at the keys."""

    @classmethod
    def from_keys(cls, knots: Floats, keys: Floats) -> Self:
        gaps = np.minimum(np.diff(knots), _LONGEST)
        counts = np.maximum(np.round(gaps / NODE_SECONDS), 1).astype(int)
        first = np.append(0, counts.cumsum())
        nodes = np.arange(first[-1] + 1)
        span = np.minimum(np.searchsorted(first, nodes, side="right") - 1, len(gaps) - 1)
        share = (nodes - first[span]) / counts[span]
        times = np.interp(nodes, first, knots)
        poses = interpolate(knots, keys, times)
        heading, places, looks = heading_of(poses), keys[:, :3, 3], heading_of(keys)

        velocity = np.diff(places, axis=0) / np.maximum(gaps, 0.1)[:, None]
        speed = np.linalg.norm(velocity[:, :2], axis=1)
        reach = gaps[span] * (np.minimum(np.linalg.norm(velocity, axis=1), 3)[span] + 0.2)
        bulge = 4 * share * (1 - share)
        scales = np.repeat([0.1 * reach * bulge, 0.15 * np.sqrt(gaps[span]) * bulge], 3, axis=0).T

        # Rival curves, for the network to choose among: the natural cubic, and leaving or arriving as the camera looks.
        natural = CubicSpline(knots, places, bc_type="natural")(times) - poses[:, :3, 3]
        vectors = [natural / np.maximum(scales[:, :1], 1e-6)]
        for end, hermite in enumerate([1 - share, -share]):
            ahead = turned(np.array([1.0, 0, 0]), looks[span + end]) * speed[span, None]
            vectors.append((ahead - velocity[span] * [1, 1, 0]) * (2.5 * hermite * gaps[span] / reach)[:, None])
        scalars = [share, bulge, bulge == 0, *poses[:, 2, :3].T]
        for offset in range(-2, 3):
            other = np.clip(span + offset, 0, len(gaps) - 1)
            vectors.append(velocity[other] * (other == span + offset)[:, None])
            if abs(offset) < 2:
                scalars += [np.log(np.maximum(gaps[other], 0.1) / 4), speed[other] - 1, other == span + offset]
        for offset in range(-1, 3):
            key = np.clip(span + offset, 0, len(keys) - 1)
            scalars += [np.sin(looks[key] - heading), np.cos(looks[key] - heading)]
        for key in (span, span + 1):  # How far each end looks away from the straight way between them.
            scalars += [*turned(velocity[span] / (speed[span, None] + 0.1), -looks[key])[:, :2].T, keys[key, 2, 2]]
        scalars.append(np.angle(np.exp(1j * np.diff(looks)))[span])
        scalars += [part for keys_around in (2, 8) for part in _habit(velocity, looks, keys_around)[:, span]]
        features = np.column_stack([*(turned(vector, -heading) for vector in vectors), *scalars]).clip(-5, 5)
        return cls(times, bulge == 0, poses, heading, features.astype(np.float32), scales)

    def residual_of(self, poses: Floats) -> Floats:
        """(N, RESIDUALS) in the world's axes, from the spline to `poses` at the nodes."""
        turn = rotations_of(poses) * rotations_of(self.poses).inv()
        return np.hstack([poses[:, :3, 3] - self.poses[:, :3, 3], turn.as_rotvec()])

    def to_units(self, residual: Floats) -> Floats:
        """From the world's axes to the network's axes and units."""
        local = turned(residual.reshape(-1, 2, 3), -self.heading[:, None]).reshape(-1, RESIDUALS)
        return np.where(self.known[:, None], 0, local / np.maximum(self.scales, 1e-9))

    def from_units(self, units: Floats) -> Floats:
        return turned((units * self.scales).reshape(-1, 2, 3), self.heading[:, None]).reshape(-1, RESIDUALS)


def _habit(velocity: Floats, looks: Floats, keys_around: int) -> Floats:
    """(2, spans) The usual way of travel as the camera sees it, ahead and to the left. It is short if there is none.

    Spans count by their speed, and less where the camera turned, as the way between their ends then says little.
    """
    middle = (np.exp(1j * looks[:-1]) + np.exp(1j * looks[1:])) / 2
    seen = (velocity[:, 0] + 1j * velocity[:, 1]) * middle.conj() * np.abs(middle) ** 6
    ahead, left, weight = gaussian_filter1d([seen.real, seen.imag, np.abs(seen)], keys_around, mode="constant")
    return np.asarray([ahead, left] / (weight + 0.02))
