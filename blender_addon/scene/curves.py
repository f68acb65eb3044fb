"""The tour camera's F-curves, read and written as a table with a row for each frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from roomreel_protocol.messages import Array, CameraPath

from .. import compat, tasks
from ..errors import TourError
from . import axes, keys

CHANNELS = (*(("location", n) for n in range(3)), *(("rotation_euler", n) for n in range(3)), ("shift_y", 0))
"""The table's columns. The planner keeps walls upright, so it looks up and down by shifting the lens."""
ANGLES = slice(3, 6)
_TOLERANCE = np.array([0.015] * 3 + [np.radians(0.4)] * 3 + [0.004])
"""How far the keyed camera may stray from the planned one: metres, radians, and widths of the picture."""


def table_of(path: CameraPath) -> Array:
    matrices, (fx, fy, _, cy) = axes.matrix_from_pose(path.world_from_camera), path.lens.T
    shift = (cy - path.size[1] / 2) / fy * fx / path.size[0]
    return np.column_stack([matrices[:, :3, 3], axes.euler_angles(matrices), shift])


def sights(table: Array, focal: float) -> Array:
    """Matrices (N, 4, 4) with only a position and a line of sight. `focal` is in widths of the picture."""
    x, z = table[:, 3] + np.arctan(table[:, 6] / focal), table[:, 5]
    matrices = np.zeros((len(table), 4, 4))
    matrices[:, :3, 2] = np.column_stack([np.sin(z) * np.sin(x), -np.cos(z) * np.sin(x), np.cos(x)])
    matrices[:, :3, 3] = table[:, :3]
    return matrices


async def choose_keys(table: Array, cuts: Sequence[int], required: Sequence[int]) -> list[int]:
    chosen = []
    for row in keys.choose(table, keys.slopes_of(table, cuts), _TOLERANCE, [*required, *cuts, *(c - 1 for c in cuts)]):
        chosen.append(row)
        await tasks.breathe()
    return chosen


def of_camera(camera: Object) -> list[FCurve]:
    """The curve of each of `CHANNELS`."""
    found = [compat.fcurve(_owner(camera, name), name, index) for name, index in CHANNELS]
    if camera.rotation_mode != "XYZ" or not all(curve and curve.keyframe_points for curve in found):
        raise TourError(f"'{camera.name}' no longer has the curves of a planned path. Plan the whole path instead.")
    return found


def read(curves: Sequence[FCurve], frames: Sequence[int]) -> Array:
    return np.array([list(map(curve.evaluate, frames)) for curve in curves]).T


def create(camera: Object, frame: int) -> None:
    """A first key makes the action, with whatever slots and layers this version of Blender wants."""
    for name in dict(CHANNELS):
        _owner(camera, name).keyframe_insert(name, frame=frame, group="Path")


def replace(camera: Object, old: range, table: Array, rows: Sequence[int], cuts: Sequence[int]) -> None:
    """Put keys for `rows` of `table` in place of the frames `old`. Keys after those move to make room."""
    first, last, longer = old[0], old[-1], len(table) - len(old)
    curves, slopes = of_camera(camera), keys.slopes_of(table, cuts)
    for curve in curves:
        _clear_between(curve, first, last)
    for owner in (camera, camera.data):
        for curve in compat.fcurves(owner):
            shift(curve, (longer, 0), start=max(last, first + 1))
    thirds = np.diff(rows) / 3
    for column, curve in enumerate(curves):
        points = curve.keyframe_points
        # All before any handle is set, since inserting a key changes its neighbours' handles.
        for row in rows:
            points.insert(first + row, table[row, column], options={"FAST"})
        inserted = [point for point in points if first <= point.co.x <= first + rows[-1]]
        for number, (row, point) in enumerate(zip(rows, inserted, strict=True)):
            frame, value, slope = first + row, table[row, column], slopes[row, column]
            if number > 0 or len(old) == 1:
                reach = thirds[number - 1] if number else 1
                point.handle_left_type, point.handle_left = "FREE", (frame - reach, value - reach * slope)
            if number < len(thirds) or len(old) == 1:
                reach = thirds[number] if number < len(thirds) else 1
                point.handle_right_type, point.handle_right = "FREE", (frame + reach, value + reach * slope)
                point.interpolation = "CONSTANT" if row + 1 in cuts else "BEZIER"
            if len(old) == 1 or 0 < number < len(thirds):
                point.handle_left_type = point.handle_right_type = "ALIGNED"
        curve.update()


def shift(curve: FCurve, by: tuple[float, float], *, start: float = -np.inf) -> None:
    """Add frames and a value to the keys from the frame `start` on."""
    for point in curve.keyframe_points:
        if point.co.x >= start:
            for vector in (point.co, point.handle_left, point.handle_right):
                vector.x, vector.y = vector.x + by[0], vector.y + by[1]


def _owner(camera: Object, name: str) -> Any:
    return camera.data if name.startswith("shift") else camera


def _clear_between(curve: FCurve, first: int, last: int) -> None:
    """Leave a key at each end, with its handles frozen so that the curve beyond keeps its shape."""
    points = curve.keyframe_points
    for frame in (first, last):
        if not any(point.co.x == frame for point in points):
            points.insert(frame, curve.evaluate(frame))
    for index in reversed(range(len(points))):
        if first < (point := points[index]).co.x < last:
            points.remove(point, fast=True)
        elif point.co.x in (first, last):
            point.handle_left_type = point.handle_right_type = "FREE"
