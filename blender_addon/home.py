"""The reconstructed home as objects: one root, with the points and a camera per photo under it."""

import zlib
from dataclasses import asdict

import bpy
import numpy as np
from bpy.types import ID, Collection, Object
from mathutils import Matrix

from roomreel_protocol import messages as m

from . import axes, filepaths, points
from .errors import TourError
from .filepaths import OURS
from .tour import Tour

_POINTS, _PHOTO = "points", "photo:"


def import_home(tour: Tour, home: m.Scene) -> None:
    """Add the home to the scene, or bring it up to date. The root stays wherever the user put it."""
    if not tour.has(tour.settings.root):
        _add_root(tour)
    root = tour.root
    fingerprint = f"{zlib.crc32(home.points.tobytes()):08x}"
    if root[OURS] != fingerprint:
        # A path through another reconstruction means nothing in this one.
        root[OURS], tour.settings.camera = fingerprint, None
    old = {child[OURS]: child for child in root.children if OURS in child and tour.has(child)}

    cloud = old.pop(_POINTS, None)
    if cloud is None:
        cloud = add_child(root, "Points", bpy.data.meshes.new("Points"))
        cloud[OURS] = _POINTS
        points.display_as_points(cloud)
    points.fill(cloud.data, home.points, home.colours)

    photos = _photo_collection(root)
    for view in home.views:
        camera = old.pop(_PHOTO + view.name, None) or add_child(
            root, view.name, bpy.data.cameras.new(view.name), photos
        )
        _place_photo(tour, camera, view)
    for gone in old.values():
        bpy.data.objects.remove(gone)


def add_child(root: Object, name: str, data: ID, collection: Collection | None = None) -> Object:
    """A new object whose own transform is in the backend's coordinates."""
    child = bpy.data.objects.new(name, data)
    (collection or root.users_collection[0]).objects.link(child)
    child.parent = root
    return child


def set_lens(camera: Object, lens: axes.Lens) -> None:
    for name, value in asdict(lens).items():
        setattr(camera.data, name, value)


def is_photo(camera: Object | None) -> bool:
    return camera is not None and str(camera.get(OURS)).startswith(_PHOTO)


def match_photo(tour: Tour, camera: Object | None) -> None:
    """Make a photo's camera the active one, and give the scene that photo's size and pixel shape."""
    if camera is None or not is_photo(camera):
        raise TourError("Select the camera of one of the photos first.")
    tour.scene.camera, render = camera, tour.scene.render
    render.resolution_x, render.resolution_y = camera["photo_size"]
    render.pixel_aspect_x, render.pixel_aspect_y = camera["photo_pixel_aspect"]
    render.resolution_percentage = 100
    camera.data.background_images[0].frame_method = "STRETCH"


def _add_root(tour: Tour) -> None:
    collection = bpy.data.collections.new("Roomreel")
    tour.scene.collection.children.link(collection)
    root = tour.settings.root = bpy.data.objects.new("Home", None)
    root[OURS] = ""
    root.empty_display_type = "ARROWS"
    collection.objects.link(root)


def _photo_collection(root: Object) -> Collection:
    parent = root.users_collection[0]
    photos = next((child for child in parent.children if OURS in child), None)
    if photos is None:
        photos = bpy.data.collections.new("Photos")
        photos[OURS] = True
        parent.children.link(photos)
    return photos


def _place_photo(tour: Tour, camera: Object, view: m.View) -> None:
    pinhole, size = view.camera.lens, view.camera.size
    aspect = axes.pixel_aspect(pinhole)
    camera[OURS], camera["photo_size"], camera["photo_pixel_aspect"] = _PHOTO + view.name, size, aspect
    camera.matrix_basis = Matrix(axes.matrix_from_pose(view.camera.world_from_camera).tolist())
    set_lens(camera, axes.Lens.from_pinhole(pinhole, size))
    camera.data.display_size = 0.1
    camera.data.show_background_images = True

    backgrounds = camera.data.background_images
    background = backgrounds[0] if backgrounds else backgrounds.new()
    if background.image is None or OURS not in background.image:
        background.image = bpy.data.images.new(view.name, 1, 1)
        background.image.source, background.image[OURS] = "FILE", True
    filepaths.assign(background.image, "filepath_raw", tour.project / view.file)
    background.image.buffers_free()
    background.image.display_aspect = aspect
    # The sensor fits the frame's width, so the photo must too.
    is_taller = np.divide(*np.multiply(size, aspect)) < np.divide(*np.multiply(tour.size, tour.pixel_aspect))
    background.frame_method = "CROP" if is_taller else "FIT"
