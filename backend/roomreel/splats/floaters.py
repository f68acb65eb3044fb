"""Clears the splats that hang where the film's camera will pass."""

import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Floats
from roomreel.splats.gaussians import MEAN
from roomreel.splats.rasteriser import Array, Rasteriser

CLEAR = 0.2
"""Metres."""


def clear_floaters(table: Array, route: Floats, rasteriser: Rasteriser) -> Array:
    """`State.table`, less the splats near any of the points (N, 3) of `route`."""
    centres = np.nan_to_num(rasteriser.download(table[0, :, MEAN]))
    far = np.isinf(KDTree(route).query(centres, distance_upper_bound=CLEAR, workers=-1)[0])
    return table if far.all() else rasteriser.select(table, np.flatnonzero(far))
