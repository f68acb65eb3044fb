"""Fills in the poses between keys at given times, with no scene and no planner."""

from pathlib import Path
from typing import Literal

import numpy as np
from scipy.interpolate import CubicSpline, make_interp_spline

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.paths.spline import interpolate, interpolate_smoothly

Method = Literal["diffuser", "spline"]
Baseline = Literal["linear", "natural"]


def check_method(method: Method, weights: Path | None) -> None:
    if method == "spline" and weights:
        raise RoomreelError("The spline uses no weights. Leave them out, or choose the diffuser.")


def fill_in(
    method: Method | Baseline, knots: Floats, keys: Floats, at: Floats, seed: int | None = None,
    weights: Path | None = None,
) -> Floats:  # fmt: skip
    """Poses at the times `at`. Every method but the diffuser turns by SLERP."""
    if method == "diffuser":
        from roomreel.paths.diffuser.sampling import diffuse  # torch takes a second to load.

        return interpolate_smoothly(*diffuse(knots, keys, seed=seed, weights=weights), at)
    poses = interpolate(knots, keys, at)
    if method == "linear":
        poses[:, :3, 3] = make_interp_spline(knots, keys[:, :3, 3], k=1)(at)
    elif method == "natural":
        poses[:, :3, 3] = CubicSpline(knots, keys[:, :3, 3], bc_type="natural")(at)
    return np.asarray(poses)
