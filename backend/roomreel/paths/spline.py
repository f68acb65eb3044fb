"""Poses between keys: Catmull-Rom for position and SLERP for rotation."""

from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

from roomreel.core.arrays import Floats
from roomreel.core.poses import poses_from, rotations_of


def interpolate(knots: Floats, keys: Floats, at: Floats) -> Floats:
    """Poses (M, 4, 4) at the times `at`, through two or more `keys` (N, 4, 4) at the rising times `knots`."""
    return poses_from(_catmull_rom(knots, keys[:, :3, 3], at), Slerp(knots, rotations_of(keys))(at))


def interpolate_smoothly(knots: Floats, keys: Floats, at: Floats) -> Floats:
    """As `interpolate`, but without the jolt that a single SLERP makes at each key.

    The rotation follows the same Catmull-Rom rule as the position: a cubic Bezier curve built from nested SLERPs.
    """
    turns = rotations_of(keys)
    rates = _tangents(knots, (turns[1:] * turns[:-1].inv()).as_rotvec())
    span = np.clip(np.searchsorted(knots, at, side="right") - 1, 0, len(knots) - 2)
    length = np.diff(knots)[span, None]
    share = (at - knots[span])[:, None] / length
    start, end = turns[span], turns[span + 1]
    leaving, arriving = (
        Rotation.from_rotvec(rates[span] * length / 3),
        Rotation.from_rotvec(rates[span + 1] * length / 3),
    )
    controls = [start, leaving * start, arriving.inv() * end, end]
    while len(controls) > 1:
        controls = [Rotation.from_rotvec((b * a.inv()).as_rotvec() * share) * a for a, b in pairwise(controls)]
    return poses_from(_catmull_rom(knots, keys[:, :3, 3], at), controls[0])


def _catmull_rom(knots: Floats, points: Floats, at: Floats) -> Floats:
    curve: Floats = CubicHermiteSpline(knots, points, _tangents(knots, np.diff(points, axis=0)))(at)
    return curve


def _tangents(knots: Floats, steps: Floats) -> Floats:
    """At each key, the change from the key before to the key after, over the time between them."""
    steps, spans = np.pad(steps, [(1, 1), (0, 0)]), np.pad(np.diff(knots), 1)
    tangents: Floats = (steps[:-1] + steps[1:]) / (spans[:-1] + spans[1:])[:, None]
    return tangents
