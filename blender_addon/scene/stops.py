"""The stops: cameras to drag about, listed in the order in which the path visits them."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from roomreel_protocol.messages import Array

from .. import tasks
from ..errors import TourError
from ..tour import Tour
from . import axes, home

STOP = "stop"
_PHOTO, _PLACED, _EXACT = "stop_photo", "stop_placed", "stop_exact"
"""Custom properties of a stop that stands for a photo, for as long as it stays where it was placed."""
_LENS = 20.0


def listed(tour: Tour) -> list[Any]:
    """The list's entries, apart from those whose object was deleted."""
    return [stop for stop in tour.settings.stops if tour.has(stop.camera)]


def add_view(tour: Tour, matrix_world: Matrix) -> Object:
    """Add a stop after the active one, looking down the matrix's -Z as a camera does."""
    tour.scene.view_layers[0].update()
    return _add(tour, "Stop", axes.matrix_from_pose(home.pose_in_home(tour, matrix_world)), _LENS)


def add_photo(tour: Tour, photo: Object) -> Object:
    if not (name := home.photo_name(photo)):
        raise TourError(f"'{photo.name}' is not the camera of a photo. Select one of those in the Photos collection.")
    return _add_for_photo(tour, name, np.array(photo.matrix_basis), photo.data.lens, exact=True)


def adopt(tour: Tour, photos: Sequence[str], matrices: Array, lens: float) -> None:
    """List the photos that the planner chose, each where the path passes it."""
    for name, matrix in zip(photos, matrices, strict=True):
        _add_for_photo(tour, name, matrix, lens, exact=False)
    tour.settings.stop_index = 0


def remove(tour: Tour, index: int) -> None:
    settings = tour.settings
    if camera := entry(tour, index).camera:
        bpy.data.objects.remove(camera)
    settings.stops.remove(index)
    settings.stop_index = max(0, min(index, len(settings.stops) - 1))


def forget_chosen(tour: Tour) -> None:
    """After a new reconstruction: clear the list if it is all the planner's own, so that it chooses again."""
    if all(stop.get("exact") is False and not stop["hold"] for stop in for_planner(tour)):
        for index in reversed(range(len(tour.settings.stops))):
            remove(tour, index)
    else:
        tasks.note("The home has been reconstructed anew. Check that your stops are still in their places.")


def move(tour: Tour, index: int, to: int) -> None:
    entry(tour, index)
    to = max(0, min(to, len(tour.settings.stops) - 1))
    tour.settings.stops.move(index, to)
    tour.settings.stop_index = to


def entry(tour: Tour, index: int) -> Any:
    if not 0 <= index < len(tour.settings.stops):
        raise TourError(f"There is no stop number {index}. The list has {len(tour.settings.stops)}, counted from 0.")
    return tour.settings.stops[index]


def matrices(tour: Tour) -> Array:
    """Of the listed stops, relative to the root."""
    placed = (home.matrix_in_home(tour, stop.camera).decompose() for stop in listed(tour))
    return np.array([Matrix.LocRotScale(location, rotation, None) for location, rotation, _ in placed])


def for_planner(tour: Tour) -> list[dict[str, object]]:
    requests: list[dict[str, object]] = []
    photos = home.photo_cameras(tour)
    for stop, matrix in zip(listed(tour), matrices(tour), strict=True):
        camera = stop.camera
        if camera.get(_PHOTO) in photos and np.allclose(matrix.ravel(), camera[_PLACED], atol=1e-3):
            requests.append({"photo": camera[_PHOTO], "exact": bool(camera[_EXACT]), "hold": stop.hold})
        else:
            # The flip between the two sets of axes is its own inverse.
            requests.append({"world_from_camera": axes.matrix_from_pose(matrix).tolist(), "hold": stop.hold})
    return requests


def _add_for_photo(tour: Tour, name: str, matrix: Array, lens: float, *, exact: bool) -> Object:
    camera = _add(tour, f"Stop {name.rpartition('.')[0]}", matrix, lens)
    camera[_PHOTO], camera[_PLACED], camera[_EXACT] = name, matrix.ravel().tolist(), exact
    return camera


def _add(tour: Tour, name: str, matrix: Array, lens: float) -> Object:
    camera = home.add_child(tour.root, name, bpy.data.cameras.new(name), STOP, home.collection(tour, "Stops"))
    camera.matrix_basis, camera.lock_scale = Matrix(matrix.tolist()), (True, True, True)
    camera.data.lens, camera.data.display_size = lens, 0.3
    settings = tour.settings
    index = min(settings.stop_index + 1, len(settings.stops))
    settings.stops.add().camera = camera
    move(tour, len(settings.stops) - 1, index)
    return camera
