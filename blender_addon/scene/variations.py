"""Planned paths, each an animated camera and a curve that shows its way. One of them is the tour's."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from roomreel_protocol.messages import CameraPath

from .. import compat, tasks
from ..errors import TourError
from ..filepaths import OURS
from ..tour import Tour
from . import axes, curves, home, keys, stops
from .animation import CUT_MARKER, marked_cuts

CAMERA, CURVE = "tour camera", "tour path"
_RANGE, _CUTS, _HOME = "tour_range", "tour_cuts", "tour_home"
"""Custom properties of a camera: its frames and cuts while another is active, and the reconstruction it is for."""
_FRAMES_PER_POINT = 3


def current(tour: Tour) -> Object | None:
    """The active variation's camera, unless it was deleted or was planned through another reconstruction."""
    camera = tour.settings.camera
    return camera if tour.has(camera) and camera.get(_HOME) == tour.root[OURS] else None


def is_overruled(tour: Tour) -> bool:
    """Whether the active camera is a moving one of the artist's own, be it a copy of one of the add-on's."""
    if (camera := tour.scene.camera) is None or any(camera == other.camera for other in tour.settings.variations):
        return False
    carried = camera.parent and not (OURS in camera and camera.parent == tour.settings.root)
    return bool(camera.animation_data or camera.constraints or carried)


async def add(tour: Tour, path: CameraPath, photos: Sequence[str], seed: int) -> Object:
    """Add a camera that follows `path`, and make it the active one. With no stops yet, `photos` become the stops."""
    table, lens = curves.table_of(path), axes.Lens.from_pinhole(path.lens[0], path.size)
    adopting = not stops.listed(tour)
    if adopting:
        cameras = home.photo_cameras(tour)
        photos = [name for name in photos if name in cameras]
        wanted = np.array([cameras[name].matrix_basis for name in photos])
    else:
        wanted = stops.matrices(tour)
    visits = keys.nearest_in_order(wanted, curves.sights(table, lens.lens / lens.sensor_width))
    rows = await curves.choose_keys(table, path.cuts, visits)
    await tasks.breathe()
    if adopting:
        tour.settings.stops.clear()
        matrices = axes.matrix_from_pose(path.world_from_camera[visits])
        lenses = (axes.Lens.from_pinhole(pinhole, path.size) for pinhole in path.lens[visits])
        stops.adopt(tour, photos, np.array(list(map(axes.tilted, matrices, lenses))), lens.lens)
        await tasks.breathe()

    first, within = tour.scene.frame_start, home.collection(tour, "Paths")
    camera = home.add_child(tour.root, "Tour Camera", bpy.data.cameras.new("Tour Camera"), CAMERA, within)
    lens.apply(camera.data)
    camera.data.display_size, camera.data.passepartout_alpha = 0.5, 0.9
    camera[_RANGE], camera[_CUTS] = (first, first + len(table) - 1), [first + cut for cut in path.cuts]
    camera[_HOME] = tour.root[OURS]
    curves.create(camera, first)
    curves.replace(camera, range(first, first + 1), table, rows, path.cuts)
    _key_focal_lengths(camera, path, first)

    variation = tour.settings.variations.add()
    variation.camera, variation.seed = camera, seed
    variation.curve = home.add_child(tour.root, "Tour Path", bpy.data.curves.new("Tour Path", "CURVE"), CURVE, within)
    variation.curve.data.dimensions, variation.curve.hide_select, variation.curve.hide_render = "3D", True, True
    tour.settings.variation_index = len(tour.settings.variations) - 1
    return camera


async def splice(tour: Tour, path: CameraPath, number: int) -> range:
    """Take from `path` the way from the stop before listed stop `number` to the one after. Return its new frames."""
    frames, new = tour.frames, curves.table_of(path)
    old = np.empty((len(frames), len(curves.CHANNELS)))
    for start in range(0, len(frames), 200):
        old[start : start + 200] = curves.read(curves.of_camera(required(tour)), frames[start : start + 200])
        await tasks.breathe()
    wanted, lens = stops.matrices(tour), axes.Lens.of(required(tour).data)
    # The stop itself may be new, or far from where it was, so the old path is matched without it.
    others, focal = np.delete(wanted, number, axis=0), lens.lens / lens.sensor_width
    old_visits = [0, *keys.nearest_in_order(others, curves.sights(old, focal)), len(old) - 1]
    new_visits = [0, *keys.nearest_in_order(wanted, curves.sights(new, focal)), len(new) - 1]
    (a, b), (start, visit, end) = old_visits[number : number + 2], new_visits[number : number + 3]
    if b <= a or end <= start:
        raise TourError("The stops on either side are not on the path in this order. Plan the whole path instead.")

    stretch = new[start : end + 1].copy()
    turns = np.round((old[[a, b]] - stretch[[0, -1]])[:, curves.ANGLES] / (2 * np.pi)) * 2 * np.pi
    stretch[:, curves.ANGLES] += turns[0]
    # The new way may turn left where the old one turned right, which leaves the rest a whole turn away.
    arriving = old[a : b + 1].copy()
    arriving[:, curves.ANGLES] += turns[0] - turns[1]
    head, tail = (min(round(1.5 * tour.fps), max(room, round(tour.fps / 2))) for room in (visit - start, end - visit))
    # A fade must not mix two shots.
    cuts = [cut - start for cut in path.cuts if start < cut <= end]
    old_cuts = [cut - frames[a] for cut in marked_cuts(tour) if frames[a] < cut <= frames[b]]
    head = min([head, *cuts, *old_cuts])
    tail = min([tail, *(len(stretch) - cut for cut in cuts), *(len(arriving) - cut for cut in old_cuts)])
    joined = keys.spliced(
        old[a : b + 1], stretch, arriving, (head if number else 0, tail if number < len(others) else 0)
    )
    rows = await curves.choose_keys(joined, cuts, [visit - start])

    camera, replaced, longer = required(tour), frames[a : b + 1], len(joined) - (b + 1 - a)
    for curve, turn in zip(curves.of_camera(camera)[curves.ANGLES], turns[0] - turns[1], strict=True):
        curves.shift(curve, (0, turn), start=replaced[-1])
    curves.replace(camera, replaced, joined, rows, cuts)
    kept = [cut if cut <= replaced[0] else cut + longer for cut in marked_cuts(tour) if cut not in replaced[1:]]
    _show(tour, (frames[0], frames[-1] + longer), [*kept, *(replaced[0] + cut for cut in cuts)])
    return range(replaced[0], replaced[0] + len(joined))


def required(tour: Tour) -> Object:
    if (camera := current(tour)) is None:
        raise TourError("There is no path yet. Press Plan Path first.")
    return camera


def activate(tour: Tour) -> None:
    """Make the chosen variation the scene's camera, with its own length and cuts. The playhead stays."""
    settings = tour.settings
    if (variation := chosen(tour)) is None or variation.camera == settings.camera == tour.scene.camera:
        return
    if settings.camera:
        settings.camera[_RANGE], settings.camera[_CUTS] = (tour.frames[0], tour.frames[-1]), marked_cuts(tour)
    tour.scene.camera = settings.camera = camera = variation.camera
    for other in settings.variations:
        if other.camera:
            other.camera.hide_viewport = other.camera != camera
    _show(tour, camera[_RANGE], camera[_CUTS])


def chosen(tour: Tour) -> Any:
    """The list's active entry, or None."""
    variations, index = tour.settings.variations, tour.settings.variation_index
    return variations[index] if 0 <= index < len(variations) and tour.has(variations[index].camera) else None


def remove(tour: Tour, index: int) -> None:
    variations = tour.settings.variations
    if not 0 <= index < len(variations):
        raise TourError(f"There is no variation number {index}. The list has {len(variations)}, counted from 0.")
    bpy.data.batch_remove([member for member in (variations[index].camera, variations[index].curve) if member])
    variations.remove(index)
    active = tour.settings.variation_index
    tour.settings.variation_index = max(0, min(active - (index < active), len(variations) - 1))


def trace(tour: Tour) -> None:
    """Lay the active variation's curve along its camera's location keys, as they are now."""
    variation = chosen(tour)
    if not (variation and variation.curve):
        return
    location = [compat.fcurve(variation.camera, "location", axis) for axis in range(3)]
    frames, splines = tour.frames, variation.curve.data.splines
    starts = sorted({frames.start, *(cut for cut in marked_cuts(tour) if cut in frames)})
    splines.clear()
    for start, end in zip(starts, [*starts[1:], frames.stop], strict=True) if all(location) else ():
        points = curves.read(location, [*range(start, end - 1, _FRAMES_PER_POINT), end - 1])
        spline = splines.new("POLY")
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", np.column_stack([points, np.ones(len(points))]).astype(np.float32).ravel())


def _show(tour: Tour, frames: Sequence[int], cuts: Sequence[int]) -> None:
    scene = tour.scene
    for marker in [marker for marker in scene.timeline_markers if marker.name == CUT_MARKER]:
        scene.timeline_markers.remove(marker)
    for frame in cuts:
        scene.timeline_markers.new(CUT_MARKER, frame=frame)
    # The preview range, so that the scene's own render range is left alone.
    scene.use_preview_range = True
    scene.frame_preview_start, scene.frame_preview_end = frames
    trace(tour)


def _key_focal_lengths(camera: Object, path: CameraPath, first: int) -> None:
    """Parts of a home that were photographed with different lenses keep them."""
    lenses = {start: axes.Lens.from_pinhole(path.lens[start], path.size).lens for start in (0, *path.cuts)}
    if len(set(lenses.values())) > 1:
        for start, camera.data.lens in lenses.items():
            camera.data.keyframe_insert("lens", frame=first + start)
        for point in compat.fcurve(camera.data, "lens", 0).keyframe_points:
            point.interpolation = "CONSTANT"
