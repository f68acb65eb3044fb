"""What the adapter reads for each frame: its pose, and the Residual Diffuser's bottleneck at that point of the walk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.poses import pose_gaps
from roomreel.paths.angles import heading_of, turned
from roomreel.paths.diffuser.base import NODE_SECONDS
from roomreel.paths.diffuser.network import WIDTHS
from roomreel.paths.diffuser.sampling import bottleneck_features, diffuse

POSE_WIDTH = 9
"""The position, and the camera's right and forward axes. Unlike a quaternion, they change smoothly in a full turn."""
WIDTH = POSE_WIDTH + WIDTHS[-1]
_METRES_A_SECOND, _RADIANS_A_SECOND = 0.8, 0.6
"""Photos have no times, so the walk is given those of a usual pace."""


def trajectory_features(poses: Sequence[Floats | None], weights: Path | None = None) -> list[Floats | None]:
    """(WIDTH,) for each frame with a pose. One pose alone makes no walk, and counts as none.

    They are as seen from the first pose, so the world's origin and its turn about Z change nothing.
    """
    known = [frame for frame, pose in enumerate(poses) if pose is not None]
    if len(known) < 2:
        return [None] * len(poses)
    keys = np.array([poses[frame] for frame in known], float)
    metres, radians = pose_gaps(keys[:-1], keys[1:])
    seconds = np.hypot(metres / _METRES_A_SECOND, radians / _RADIANS_A_SECOND).clip(NODE_SECONDS)
    knots = np.append(0, seconds.cumsum())
    times, walk = diffuse(knots, keys, weights=weights)
    bottleneck = bottleneck_features(knots, keys, walk, weights)[np.abs(times - knots[:, None]).argmin(axis=1)]
    vectors = keys[:, :3, 3] - keys[0, :3, 3], keys[:, :3, 0], keys[:, :3, 2]
    rows = np.hstack([*(turned(vector, -heading_of(keys[0])) for vector in vectors), bottleneck])
    by_frame = dict(zip(known, rows.astype(np.float32), strict=True))
    return [by_frame.get(frame) for frame in range(len(poses))]
