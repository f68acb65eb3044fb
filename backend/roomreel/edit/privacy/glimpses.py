"""Where a room that is left out shows from another, as through a doorway."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import ndimage
from scipy.spatial import KDTree

from roomreel.core.arrays import Bools, Floats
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


@dataclass(frozen=True, eq=False)
class Glimpses:
    closed: list[tuple[Grid, Bools]]
    """For each part of the scene, the cubes that belong to a room that is left out."""

    @classmethod
    def of(cls, material: Material) -> Self | None:
        hidden = material.in_closed_rooms & material.well_placed if material.left_out else None
        if not hidden:
            return None
        grids = FreeSpace.from_project(material.project).grids
        file = material.cached("rooms", [material.scene_version, sorted(hidden)], ".safetensors")
        if not file.exists():
            with atomic(file) as draft:
                save_file({str(part): _closed(material, part, grid, hidden) for part, grid in enumerate(grids)}, draft)
        saved = load_file(file)
        return cls([(grid, saved[str(part)]) for part, grid in enumerate(grids)])

    def outlines(self, camera: Camera, depth: Floats) -> list[Floats]:
        """In shares, for a small camera and its depth, in which 0 is unknown."""
        air = camera.unproject(pixel_grid(camera.size).reshape(-1, 2), np.maximum(depth.ravel() - _OFF_THE_WALL, 0))
        mask = np.zeros(len(air), np.uint8)
        for grid, closed in self.closed:
            index, inside = grid.index(air)
            mask[inside] |= closed[index]
        solid = cv2.morphologyEx(mask.reshape(depth.shape), cv2.MORPH_OPEN, np.ones((2, 3), np.uint8))
        grown = cv2.dilate(solid, np.ones((5, 5), np.uint8))
        found = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [np.asarray(cv2.convexHull(one), float).reshape(-1, 2) / np.subtract(camera.size, 1) for one in found]


def _closed(material: Material, part: int, grid: Grid, hidden: set[str]) -> Bools:
    """A cube is of the room of the nearest photo that sees it."""
    views = [view for view in material.views.values() if view.part == part]
    result = np.zeros(grid.states.shape, bool)
    if not (material.scene and (eyes := [view.camera.position for view in views if view.name in hidden])):
        return result
    cubes = np.argwhere(ndimage.binary_dilation(grid.states == FREE, iterations=2))
    cubes = cubes[KDTree(eyes).query(grid.origin + cubes * grid.cell)[0] < _REACH]
    points = grid.origin + (cubes + 0.5) * grid.cell
    nearest, closed = np.full(len(points), np.inf), np.zeros(len(points), bool)
    for view in views[:: len(views) // _MOST_VIEWS + 1]:
        material.progress.update("Finding what to blur")
        xy, depths = (camera := small(view.camera)).project(points)
        rows = np.flatnonzero((depths > 0) & (xy >= 0).all(axis=1) & (xy < camera.size).all(axis=1))
        rows = rows[depths[rows] < cloud_depth(material.scene, camera)[tuple(xy[rows].astype(int).T[::-1])]]
        away = np.linalg.norm(points[rows] - camera.position, axis=1)
        rows, away = rows[away < nearest[rows]], away[away < nearest[rows]]
        nearest[rows], closed[rows] = away, view.name in hidden
    result[tuple(cubes.T)] = closed
    return result
