"""Free space: where a camera can be, and what it can see from there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from scipy import ndimage

from roomreel.core.arrays import Bools, Floats, Ints
from roomreel.core.errors import RoomreelError
from roomreel.core.project import Project
from roomreel.scene.model import SceneFiles

UNKNOWN, FREE, SOLID = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Grid:
    """The space around one part, in cubes."""

    states: Ints
    """(X, Y, Z) of UNKNOWN, FREE and SOLID."""
    origin: Floats
    """The low corner of the first cube."""
    cell: float

    def index(self, points: Floats) -> tuple[tuple[Ints, ...], Bools]:
        """An index for each of the points (..., 3) that lies inside, and which those are."""
        cells = np.floor((points - self.origin) / self.cell)
        inside = np.asarray(((cells >= 0) & (cells < self.states.shape)).all(axis=-1))
        return tuple(cells[inside].astype(int).T), inside

    @cached_property
    def clearances(self) -> Floats:
        distances = ndimage.distance_transform_edt(np.pad(self.states != SOLID, 1))[1:-1, 1:-1, 1:-1]
        return np.asarray((distances - 0.5) * self.cell * (self.states == FREE), np.float32)


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Space is free if a photo saw through it and it can be reached from the photographer's walk.

    An opening in a wall that the walk did not pass through counts as solid: it may be a window or a mirror.
    """

    grids: Sequence[Grid]
    """By part."""

    @classmethod
    def from_project(cls, project: Project) -> Self:
        file = project.require(SceneFiles(project.scene).space, "reconstruct")
        try:
            arrays = load_file(file)
            return cls([Grid(arrays[str(part)], row[:3], float(row[3])) for part, row in enumerate(arrays["frames"])])
        except (SafetensorError, KeyError):
            raise RoomreelError(f"{file} is damaged. Delete it and reconstruct.") from None

    def write(self, file: Path) -> None:
        arrays = {str(part): np.ascontiguousarray(grid.states) for part, grid in enumerate(self.grids)}
        save_file({**arrays, "frames": np.array([[*grid.origin, grid.cell] for grid in self.grids])}, file)

    def state(self, points: Floats) -> Ints:
        """UNKNOWN, FREE or SOLID at each of the points (..., 3)."""
        return self._sample(points, [grid.states for grid in self.grids])

    def clearance(self, points: Floats) -> Floats:
        """Metres from each of the points (..., 3) to the nearest surface, or 0 where space is not known to be free."""
        return self._sample(points, [grid.clearances for grid in self.grids])

    def sees(self, origins: Floats, targets: Floats) -> Bools:
        """Whether all is free between origins and targets (..., 3), which broadcast.

        A target may lie on a surface, so the last 15% of the way and two cubes are not tested.
        """
        steps = np.subtract(targets, origins)
        lengths = np.maximum(np.linalg.norm(steps, axis=-1, keepdims=True), 1e-9)
        share = np.maximum(0.85 - 2 * max(grid.cell for grid in self.grids) / lengths, 0)
        return np.asarray(self.trace(origins, origins + steps * share) == FREE)

    def trace(self, origins: Floats, targets: Floats) -> Ints:
        """The first state other than FREE on each whole line, or else FREE."""
        origins, targets = np.broadcast_arrays(origins, targets)
        starts, steps = origins.reshape(-1, 3), (targets - origins).reshape(-1, 3)
        lengths = np.maximum(np.linalg.norm(steps, axis=1), 1e-9)
        result, rows, travelled = np.full(len(starts), FREE), np.arange(len(starts)), 0.0
        while len(rows):
            share = np.minimum(travelled / lengths[rows], 1)
            result[rows] = self.state(starts[rows] + steps[rows] * share[:, None])
            travelled += min(grid.cell for grid in self.grids) / 2
            rows = rows[(result[rows] == FREE) & (share < 1)]
        return result.reshape(origins.shape[:-1])

    def _sample(self, points: Floats, volumes: Sequence[np.ndarray]) -> np.ndarray:
        flat = np.reshape(points, (-1, 3))
        values = np.zeros(len(flat), volumes[0].dtype)
        for grid, volume in zip(self.grids, volumes, strict=True):
            index, inside = grid.index(flat)
            values[inside] = volume[index]
        return values.reshape(np.shape(points)[:-1])
