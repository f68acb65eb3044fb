"""The reconstructed home as objects: one root, with the points and a camera per photo under it."""

import zlib
from pathlib import Path

import bpy
import numpy as np
from bpy.types import ID, Collection, LayerCollection, Object
from mathutils import Matrix

from roomreel_protocol import messages as m

from .. import filepaths, tasks
from ..errors import TourError
from ..filepaths import OURS
from ..tour import Tour
from . import axes, points

POINTS, _PHOTO = "points", "photo:"
ORDER = "photo_order"
"""A custom property of a photo's camera: its place in the order of capture."""


async def import_home(tour: Tour, home: m.Scene) -> None:
    """Add the home to the scene, or bring it up to date. The root stays wherever the user put it."""
    if not tour.has(tour.settings.root):
        _add_root(tour)
    fingerprint = zlib.crc32(np.array([view.camera.world_from_camera for view in home.views]).round(4).tobytes())
    tour.root[OURS] = f"{fingerprint:08x}"

    if not part(tour, POINTS):
        points.prepare(add_child(tour.root, "Points", bpy.data.meshes.new("Points"), POINTS))
    await points.fill(lambda: _required(part(tour, POINTS)).data, home)

    waiting = list(reversed(home.views))
    while waiting:
        tasks.report("Adding the photos' cameras", 1 - len(waiting) / len(home.views))
        await tasks.breathe()
        root, folder, photos = tour.root, tour.project, collection(tour, "Photos")
        cameras, frame_aspect = photo_cameras(tour), float(np.divide(*np.multiply(tour.size, tour.pixel_aspect)))
        for count in range(len(waiting)):
            if count > 10 and tasks.overdue():
                break
            name = (view := waiting.pop()).name
            camera = cameras.get(name) or add_child(root, name, bpy.data.cameras.new(name), _PHOTO + name, photos)
            camera[ORDER] = len(home.views) - len(waiting)
            _place_photo(camera, view, folder, frame_aspect)
    names = {view.name for view in home.views}
    if gone := [camera for name, camera in photo_cameras(tour).items() if name not in names]:
        bpy.data.batch_remove(gone)


def add_child(root: Object, name: str, data: ID | None, role: str, within: Collection | None = None) -> Object:
    """A new object whose own transform is in the backend's coordinates."""
    child = bpy.data.objects.new(name, data)
    (within or root.users_collection[0]).objects.link(child)
    child.parent, child[OURS] = root, role
    return child


def parts(tour: Tour, role: str) -> list[Object]:
    """The scene's objects that the add-on made for a role, with the user's copies of them."""
    return [member for member in tour.scene.objects if member.get(OURS) == role]


def part(tour: Tour, role: str) -> Object | None:
    return next(iter(parts(tour, role)), None)


def find_collection(tour: Tour, name: str) -> Collection | None:
    return next((child for child in tour.scene.collection.children_recursive if child.get(OURS) == name), None)


def find_layer(layer: LayerCollection, name: str) -> LayerCollection | None:
    """As `find_collection`, but its entry in a view layer."""
    if layer.collection.get(OURS) == name:
        return layer
    return next(filter(None, (find_layer(child, name) for child in layer.children)), None)


def collection(tour: Tour, name: str) -> Collection:
    """The add-on's collection that was first called `name`, made beside the root if there is none."""
    if (found := find_collection(tour, name)) is None:
        found = bpy.data.collections.new(name)
        found[OURS] = name
        tour.root.users_collection[0].children.link(found)
    return found


def pose_in_home(tour: Tour, matrix_world: Matrix) -> m.Array:
    """The backend's pose for a camera with this world matrix."""
    return axes.pose_from_matrix(np.array(matrix_world, float), np.array(tour.root.matrix_world, float))


def matrix_in_home(tour: Tour, member: Object) -> Matrix:
    """An object's matrix relative to the root."""
    # Blender does not keep the world matrix of a disabled object up to date.
    if member.parent == tour.root and not member.constraints:
        return member.matrix_parent_inverse @ member.matrix_basis
    tour.scene.view_layers[0].update()
    return tour.root.matrix_world.inverted_safe() @ member.matrix_world


def photo_name(camera: Object | None) -> str | None:
    """The name within the project's `photos/`, if this is a photo's camera."""
    role = str(camera.get(OURS)) if camera else ""
    return role.removeprefix(_PHOTO) if role.startswith(_PHOTO) else None


def photo_cameras(tour: Tour) -> dict[str, Object]:
    return {name: member for member in tour.scene.objects if (name := photo_name(member))}


def match_photo(tour: Tour, camera: Object | None) -> None:
    """Make a photo's camera the active one, and give the scene that photo's size and pixel shape."""
    if camera is None or not photo_name(camera):
        raise TourError("Select the camera of one of the photos first.")
    tour.scene.camera, render = camera, tour.scene.render
    render.resolution_x, render.resolution_y = camera["photo_size"]
    render.pixel_aspect_x, render.pixel_aspect_y = camera["photo_pixel_aspect"]
    render.resolution_percentage = 100
    camera.data.background_images[0].frame_method = "STRETCH"


def _required(member: Object | None) -> Object:
    if member is None:
        raise TourError("The home was taken out of the scene while it was being imported. Import the project again.")
    return member


def _add_root(tour: Tour) -> None:
    """Or put back one that was deleted, above whatever is left of its children."""
    if (top := find_collection(tour, "Roomreel")) is None:
        top = bpy.data.collections.new("Roomreel")
        top[OURS] = "Roomreel"
        tour.scene.collection.children.link(top)
    if (root := tour.settings.root) is None or root.users_scene:
        root = tour.settings.root = bpy.data.objects.new("Home", None)
        root.empty_display_type = "ARROWS"
    for member in tour.scene.objects:
        if OURS in member and member.parent is None:
            member.parent = root
    top.objects.link(root)


def _place_photo(camera: Object, view: m.View, project: Path, frame_aspect: float) -> None:
    pinhole, size, data = view.camera.lens, view.camera.size, camera.data
    aspect = axes.pixel_aspect(pinhole)
    camera["photo_size"], camera["photo_pixel_aspect"] = size, aspect
    camera.matrix_basis = Matrix(axes.matrix_from_pose(view.camera.world_from_camera).tolist())
    axes.Lens.from_pinhole(pinhole, size).apply(data)
    data.display_size, data.show_background_images = 0.1, True

    backgrounds = data.background_images
    background = backgrounds[0] if backgrounds else backgrounds.new()
    if (image := background.image) is None or OURS not in image:
        background.image = image = bpy.data.images.new(view.name, 1, 1)
        image.source, image[OURS], background.alpha = "FILE", True, 1.0
    filepaths.assign(image, "filepath_raw", project / view.file)
    image.buffers_free()
    image.display_aspect = aspect
    # The sensor fits the frame's width, so the photo must too.
    background.frame_method = "CROP" if size[0] * aspect[0] < frame_aspect * size[1] * aspect[1] else "FIT"
