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
_BY_THE_DOOR = 1.0
"""Metres."""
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
    """A cube is of the room of the nearest photo, and near a doorway of the nearest that sees it."""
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
    rooms = {view.name: room.id if (room := material.room_of.get(view.name)) else "" for view in views}
    room_around = np.array(list(rooms.values()))[KDTree([view.camera.position for view in views]).query(points)[1]]
    for view in [*hidden[::step], *shown[::step]]:
        material.progress.update("Finding what to blur")
        xy, depths = (camera := small(view.camera)).project(points)
        rows = np.flatnonzero((depths > 0) & (xy >= 0).all(axis=1) & (xy < camera.size).all(axis=1))
        rows = rows[depths[rows] < cloud_depth(material.scene, camera)[tuple(xy[rows].astype(int).T[::-1])]]
        if view.name in material.left_out:
            # Only in its own room: where a bare wall has no points, a photo seems to see through it.
            by_hidden[rows] |= room_around[rows] == rooms[view.name]
        else:
            by_shown[rows] = True
        away = np.linalg.norm(points[rows] - camera.position, axis=1)
        rows, away = rows[away < nearest[rows]], away[away < nearest[rows]]
        nearest[rows], in_room[rows] = away, view.name in material.in_closed_rooms
    result[tuple(cubes.T)] = by_hidden & ~by_shown
    # Stray cubes are noise in the depth, and would flicker.
    result[:] = UNSEEN * ndimage.binary_opening(result, np.ones((2, 2, 2)))
    seen = np.zeros(result.shape, bool)
    seen[tuple(cubes[in_room].T)] = True
    eyes = np.array([view.camera.position for view in views])
    result[_walled(grid, eyes, np.array([view.name in material.in_closed_rooms for view in views]), seen)] = ROOM
    return result


def _walled(grid: Grid, eyes: Floats, closed: Bools, seen: Bools) -> Bools:
    """The air that is nearest to the `closed` eyes by a way round the walls, and that which is `seen` next to it."""
    if not closed.any():
        return seen
    free, (index, inside) = grid.states == FREE, grid.index(eyes)
    owner = np.zeros(free.shape, np.uint8)  # 2 for a closed room, 1 for another.
    np.maximum.at(owner, index, (1 + closed[inside]).astype(np.uint8))
    for _ in range(round(_REACH / grid.cell)):
        reached = ndimage.grey_dilation(owner, footprint=ndimage.generate_binary_structure(3, 1))
        if not (fresh := free & (owner == 0) & (reached > 0)).any():
            break
        owner[fresh] = reached[fresh]
    owner[seen & ndimage.binary_dilation(owner == 2, iterations=round(_BY_THE_DOOR / grid.cell), mask=free)] = 2
    # Furniture, and air that no photo looked through, go with the nearest air.
    away, nearest = ndimage.distance_transform_edt(owner == 0, grid.cell, return_indices=True)
    return np.asarray((owner[tuple(nearest)] == 2) & (away < _BY_THE_DOOR))
