"""How much room a camera has, as a continuous field over the scene's free space."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

from roomreel.core.arrays import Floats
from roomreel.scene.space import FREE, FreeSpace, Grid

Clearance = Callable[[Floats], Floats]
"""Metres from points (N, 3) to the nearest place where something may be."""

_DOUBT = 1.3
"""Space that no photo saw is less often solid than a surface is, so its distance counts this many times over."""


def clearance_in(space: FreeSpace) -> Clearance:
    fields = [(grid, _field(grid)) for grid in space.grids]

    def clearance(points: Floats) -> Floats:
        each = [map_coordinates(field, ((points - g.origin) / g.cell - 0.5).T, order=1) for g, field in fields]
        return np.asarray(np.max(each, axis=0), float)

    return clearance


def _field(grid: Grid) -> Floats:
    to_unseen = distance_transform_edt(np.pad(grid.states == FREE, 1))[1:-1, 1:-1, 1:-1] - 0.5
    return np.asarray(np.minimum(grid.clearances, _DOUBT * grid.cell * to_unseen.clip(0)), np.float32)
