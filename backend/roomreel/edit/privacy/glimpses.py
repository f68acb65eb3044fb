"""Where the scene shows what is left out: a room through its doorway, or what no other photo saw."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import ndimage
from scipy.spatial import KDTree

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.files import atomic
from roomreel.edit.material import Material
from roomreel.edit.photos.depth import cloud_depth
from roomreel.edit.privacy.solids import small
from roomreel.inbetween.segments import pixel_grid
from roomreel.scene.space import FREE, FreeSpace, Grid

_OFF_THE_WALL = 0.3
"""Metres before a surface at which the air says whose it is. The wall itself has a room on each side."""
_REACH, _MOST_VIEWS = 8.0, 300
UNSEEN, ROOM = 1, 2
"""A cube that only left-out photos saw, and one of a room that is left out."""


@dataclass(frozen=True, eq=False)
class Glimpses:
    closed: list[tuple[Grid, Pixels]]
    """For each part of the scene, its cubes as 0, `UNSEEN` or `ROOM`."""
    version: str

    @classmethod
    def of(cls, material: Material) -> Self | None:
        if not (hidden := material.left_out and material.left_out & material.well_placed):
            return None
        grids, key = FreeSpace.from_project(material.project).grids, [sorted(hidden), sorted(material.in_closed_rooms)]
        file = material.cached("glimpses", [material.scene_version, key], ".safetensors")
        if not file.exists():
            with atomic(file) as draft:
                save_file({str(part): _closed(material, part, grid) for part, grid in enumerate(grids)}, draft)
        saved = load_file(file)
        return cls([(grid, saved[str(part)]) for part, grid in enumerate(grids)], file.stem)

    def holds(self, points: Floats, least: int = UNSEEN) -> Bools:
        found = np.zeros(len(points), bool)
        for grid, closed in self.closed:
            index, inside = grid.index(points)
            found[inside] |= closed[index] >= least
        return found

    def outlines(self, camera: Camera, depth: Floats, least: int = UNSEEN) -> list[Floats]:
        """In shares, for a small camera and its depth, in which 0 is unknown."""
        air = camera.unproject(pixel_grid(camera.size).reshape(-1, 2), np.maximum(depth.ravel() - _OFF_THE_WALL, 0))
        mask = self.holds(air, least).astype(np.uint8)
        solid = cv2.morphologyEx(mask.reshape(depth.shape), cv2.MORPH_OPEN, np.ones((2, 3), np.uint8))
        grown = cv2.dilate(solid, np.ones((5, 5), np.uint8))
        found = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [np.asarray(cv2.convexHull(one), float).reshape(-1, 2) / np.subtract(camera.size, 1) for one in found]


def _closed(material: Material, part: int, grid: Grid) -> Pixels:
    """A cube is of the room of the nearest photo that sees it."""
    views = [view for view in material.views.values() if view.part == part]
    hidden = [view for view in views if view.name in material.left_out]
    shown = [view for view in views if view.name not in material.left_out]
    result = np.zeros(grid.states.shape, np.uint8)
    if not (material.scene and hidden):
        return result
    cubes = np.argwhere(ndimage.binary_dilation(grid.states == FREE, iterations=2))
    cubes = cubes[KDTree([view.camera.position for view in hidden]).query(grid.origin + cubes * grid.cell)[0] < _REACH]
    points = grid.origin + (cubes + 0.5) * grid.cell
    nearest, (in_room, by_hidden, by_shown) = np.full(len(points), np.inf), np.zeros((3, len(points)), bool)
    step = len(views) // _MOST_VIEWS + 1
    for seen, view in [*((by_hidden, view) for view in hidden[::step]), *((by_shown, view) for view in shown[::step])]:
        material.progress.update("Finding what to blur")
        xy, depths = (camera := small(view.camera)).project(points)
        rows = np.flatnonzero((depths > 0) & (xy >= 0).all(axis=1) & (xy < camera.size).all(axis=1))
        rows = rows[depths[rows] < cloud_depth(material.scene, camera)[tuple(xy[rows].astype(int).T[::-1])]]
        seen[rows], away = True, np.linalg.norm(points[rows] - camera.position, axis=1)
        rows, away = rows[away < nearest[rows]], away[away < nearest[rows]]
        nearest[rows], in_room[rows] = away, view.name in material.in_closed_rooms
    result[tuple(cubes.T)] = by_hidden & ~by_shown
    # Stray cubes are noise in the depth, and would flicker.
    result = UNSEEN * ndimage.binary_opening(result, np.ones((2, 2, 2))).astype(np.uint8)
    result[tuple(cubes[in_room].T)] = ROOM
    return result
