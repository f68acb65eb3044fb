"""Keeps splats out of the way of the film's camera."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Floats
from roomreel.splats.gaussians import CEILING, MEAN
from roomreel.splats.rasteriser import NEAR, Array, Rasteriser

_CLEAR = 0.2
"""Metres."""
_SPACING, _SMALLEST = 0.03, 0.01
_DEVIATIONS = 5
"""Projection is linearised, so a splat beside the camera veils the picture from this many deviations away. The veil
then vanishes in one frame, as the splat's centre passes the near plane."""


@dataclass(frozen=True, eq=False)
class Route:
    positions: Floats
    """(N, 3)"""
    clearances: Floats
    """(N,) metres to the nearest surface, or 0 if that is unknown."""

    def clear(self, table: Array, rasteriser: Rasteriser) -> Array:
        """`State.table` less the floaters on the route, and with a ceiling on the size of each splat near it."""
        some = np.unique(np.round(self.positions / _SPACING), axis=0, return_index=True)[1]
        centres = np.nan_to_num(rasteriser.download(table[0, :, MEAN]))
        distances, nearest = KDTree(self.positions[some]).query(centres, eps=0.1, workers=-1)
        ceilings = np.maximum((distances - NEAR) / _DEVIATIONS, _SMALLEST)
        table[0, :, CEILING] = rasteriser.upload(ceilings.astype(np.float32))
        far = distances > np.minimum(_CLEAR, self.clearances[some][nearest] / 1.5)
        return table if far.all() else rasteriser.select(table, np.flatnonzero(far))
