"""The trained splats as an object of Blender's own, in the versions that have one."""

import bpy
from bpy.types import Object

from .. import compat
from ..errors import TourError
from ..tour import Tour
from . import home

SPLATS = "splats"


def load(tour: Tour) -> Object:
    """Add the splats under the root, or replace the data of those that are there."""
    if not compat.NATIVE_SPLATS:
        raise TourError("Blender has splats of its own from version 5.3. Use the live preview in this one.")
    if not tour.trained:
        raise TourError("The project has no splats yet. Press Build Home first.")
    root, before = tour.root, set(bpy.data.objects)
    bpy.ops.wm.ply_import(filepath=str(tour.splats))
    if not (new := set(bpy.data.objects) - before):
        raise TourError(f"Blender could not read {tour.splats}. Train the splats again.")
    data = (imported := new.pop()).data
    bpy.data.objects.remove(imported)
    if splats := home.part(tour, SPLATS):
        old, splats.data = splats.data, data
        if not old.users:
            bpy.data.pointclouds.remove(old)
    return splats or home.add_child(root, "Splats", data, SPLATS)
