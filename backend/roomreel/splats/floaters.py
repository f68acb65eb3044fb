"""Keeps splats out of the way of the film's camera."""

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


class Route:
    def __init__(self, positions: Floats, clearances: Floats) -> None:
        """`positions` are (N, 3). `clearances` (N,) are metres to the nearest surface, or 0 if that is unknown."""
        some = np.unique(np.round(positions / _SPACING), axis=0, return_index=True)[1]
        self._tree, self._clear_within = KDTree(positions[some]), np.minimum(_CLEAR, clearances[some] / 1.5)

    def clear(self, table: Array, rasteriser: Rasteriser) -> Array:
        """`State.table` less the floaters on the route, and with a ceiling on the size of each splat near it."""
        centres = np.nan_to_num(rasteriser.download(table[0, :, MEAN]))
        distances, nearest = self._tree.query(centres, eps=0.1, workers=-1)
        ceilings = np.maximum((distances - NEAR) / _DEVIATIONS, _SMALLEST)
        table[0, :, CEILING] = rasteriser.upload(ceilings.astype(np.float32))
        far = distances > self._clear_within[nearest]
        return table if far.all() else rasteriser.select(table, np.flatnonzero(far))
