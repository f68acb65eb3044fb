"""The reconstruction's points as a mesh of coloured vertices. The viewport package draws them."""

import uuid
from collections.abc import Callable

import numpy as np
from bpy.types import Mesh, Object

from roomreel_protocol import messages as m

from .. import tasks
from ..filepaths import OURS

COLOUR, FACING = "Color", "facing"
"""Attributes of the mesh. The second points to the side that the photos saw, where that is known."""

_LEVELS = np.arange(256) / 255
LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
"""The light of each 8-bit sRGB level."""
_BATCH = 100_000


def prepare(cloud: Object) -> None:
    """Blender would draw bare vertices as black dots over the coloured ones."""
    cloud.display_type, cloud.hide_render, cloud.hide_select = "BOUNDS", True, True


async def fill(mesh: Callable[[], Mesh], home: m.Scene) -> None:
    """Replace the vertices of the mesh, which is looked up anew after each pause."""
    tasks.report("Adding the points")
    rgba = np.empty((len(home.points), 4), np.float32)
    for start in range(0, len(rgba), _BATCH):
        rgba[start : start + _BATCH, :3] = LINEAR[home.colours[start : start + _BATCH]]
        rgba[start : start + _BATCH, 3] = 1
        await tasks.breathe()
    mesh()[OURS] = ""
    mesh().clear_geometry()
    mesh().vertices.add(len(rgba))
    # Bytes would take less room than floats, but Blender converts those one colour at a time.
    for name, kind, field, values in (
        ("position", "FLOAT_VECTOR", "vector", home.points),
        (COLOUR, "FLOAT_COLOR", "color", rgba),
        (FACING, "FLOAT_VECTOR", "vector", home.normals),
    ):
        await tasks.breathe()
        attributes = mesh().attributes
        if values is not None and len(mesh().vertices) == len(values):
            attribute = attributes.get(name) or attributes.new(name, kind, "POINT")
            attribute.data.foreach_set(field, values.astype(np.float32, copy=False).ravel())
    mesh()[OURS] = uuid.uuid4().hex
    mesh().update()
