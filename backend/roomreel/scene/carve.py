"""Carving one part's free space out of its depth maps."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from roomreel.capture.workers import map_threads, within
from roomreel.core.arrays import Bools, Floats, Ints
from roomreel.core.progress import Progress
from roomreel.scene.cloud import Cloud
from roomreel.scene.space import FREE, SOLID, Grid
from roomreel.scene.stereo import AGREEMENT, DepthMap

_CELL = 0.1
_MAX_CELLS = 6_000_000
_REACH = 6.0
"""Metres beyond which a depth map says too little about a cube."""
_LONGEST_STEP = 1.5
_BODY = 0.25
_WIDEST_OPENING = 2.6
_NARROWEST_WALL = 5
"""In cubes. The edge of a door frame is not a wall."""
_WALL_HEIGHT = 1.0


def carve(maps: Sequence[DepthMap], cloud: Cloud, eyes: Floats, progress: Progress) -> tuple[Grid, Bools]:
    """The grid, and which points of `cloud` are real: more maps see through the others than see them."""
    low, high = eyes.min(axis=0) - 1, eyes.max(axis=0) + 1
    if len(cloud.points):
        around = np.clip(np.quantile(cloud.points[::5], [0.003, 0.997], axis=0), low - _REACH, high + _REACH)
        low, high = np.minimum(low, around[0] - 0.2), np.maximum(high, around[1] + 0.2)
    cell = max(_CELL, float(np.cbrt(np.prod(high - low) / _MAX_CELLS)))
    grid = Grid(np.zeros(np.ceil((high - low) / cell).astype(int), np.uint8), low, cell)
    through, on = np.zeros((2, grid.states.size), np.int32)
    for start in range(0, len(maps), 32):
        part = within(progress, start / len(maps), min(start + 32, len(maps)) / len(maps))
        for empty, hit in map_threads(
            "Finding free space", lambda one: _votes(one, grid), maps[start : start + 32], part
        ):
            through[empty] += 1
            on[hit] += 1
    through, on = through.reshape(grid.states.shape), on.reshape(grid.states.shape)
    walk = _along_walk(grid, eyes)
    body = _grown(walk, _BODY / cell)
    solid = (on > 0) & (on > through) & ~body
    labels = ndimage.label(solid, np.ones((3, 3, 3)))[0]
    solid &= (np.bincount(labels.ravel()) >= 6)[labels]
    index, inside = grid.index(cloud.points)
    real = ~inside
    real[inside] = solid[index] | ((through[index] == 0) & ~body[index])

    progress.update("Finding free space", 1.0)
    solid |= _openings(grid, solid, index, cloud.normals[inside]) & ~_grown(walk, 3 * _BODY / cell)
    # Space is reached only by ways that a camera fits through, so that a chink in a wall lets nothing out.
    labels = ndimage.label(((through > 0) & ~_grown(solid, _BODY / cell)) | body)[0]
    reached = np.isin(labels, np.unique(labels[walk]))
    grid.states[reached | (_grown(reached, _BODY / cell) & (through > 0))] = FREE
    grid.states[solid] = SOLID
    return grid, real


def _votes(one: DepthMap, grid: Grid) -> tuple[Ints, Ints]:
    """Flat indices of the cubes that a map sees through, and of those that it sees a surface in."""
    known = np.isfinite(one.depth)
    if not known.any():
        return np.zeros(0, int), np.zeros(0, int)
    points = one.points()[known & (one.depth < _REACH)]
    cells, counts = np.unique(np.ravel_multi_index(grid.index(points[::2])[0], grid.states.shape), return_counts=True)
    # A cube is seen through only if all around it is, and a small hole in a map is taken to be as near as its rim.
    nearest = cv2.erode(np.where(known, one.depth, np.float32(1e9)), np.ones((7, 7), np.uint8))
    cautious = replace(one, depth=np.where(nearest < 1e9, np.minimum(nearest - grid.cell / 2, _REACH), np.nan))
    ends = np.vstack([cautious.points()[::8, ::8].reshape(-1, 3), one.camera.position])
    low, high = ((np.array([np.nanmin(ends, axis=0), np.nanmax(ends, axis=0)]) - grid.origin) / grid.cell).astype(int)
    box = [np.arange(max(a - 1, 0), min(b + 2, n)) for a, b, n in zip(low, high, grid.states.shape, strict=True)]
    axes = [
        (origin + (steps + 0.5) * grid.cell).astype(np.float32) for origin, steps in zip(grid.origin, box, strict=True)
    ]
    centres = np.array(np.meshgrid(*axes, indexing="ij", copy=False)).reshape(3, -1).T
    flat = np.ravel_multi_index(np.ix_(*box), grid.states.shape).ravel()
    return flat[cautious.excess(centres) > AGREEMENT], cells[counts >= 2]


def _along_walk(grid: Grid, eyes: Floats) -> Bools:
    """The cubes that the camera passed through. A long step may have gone round a corner, so it does not count."""
    steps = np.diff(eyes, axis=0)
    short = np.linalg.norm(steps, axis=1) < _LONGEST_STEP
    between = eyes[:-1][short] + steps[short] * np.linspace(0, 1, 20)[:, None, None]
    walk = np.zeros(grid.states.shape, bool)
    walk[grid.index(np.vstack([eyes, between.reshape(-1, 3)]))[0]] = True
    return walk


def _grown(cubes: Bools, radius: float) -> Bools:
    return np.asarray(ndimage.maximum_filter(cubes, 2 * max(1, int(radius)) + 1))


def _openings(grid: Grid, solid: Bools, index: tuple[Ints, ...], normals: Floats) -> Bools:
    """The cubes that lie between two tall pieces of one wall, or between a piece below and one above."""
    openings = np.zeros_like(solid)
    for facing, along in ((0, 1), (1, 0)):
        wall = np.zeros_like(solid)
        wall[tuple(axis[np.abs(normals[:, facing]) > 0.8] for axis in index)] = True
        wall = ndimage.maximum_filter1d(wall & solid, 3, facing)
        tall = ndimage.uniform_filter1d(wall.astype(np.float32), int(2 / grid.cell) | 1, 2) * 2 > _WALL_HEIGHT
        tall = ndimage.maximum_filter1d(ndimage.minimum_filter1d(tall, _NARROWEST_WALL, along), _NARROWEST_WALL, along)
        width = int(_WIDEST_OPENING / grid.cell) | 1
        for pieces, axis in ((tall, along), (wall, 2)):
            spanned = ndimage.minimum_filter1d(
                ndimage.maximum_filter1d(pieces, width, axis), width, axis, mode="constant"
            )
            openings |= spanned & ~pieces & ~wall
    return openings
