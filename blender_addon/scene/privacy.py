"""Blur boxes: empties that the artist moves, turns and scales over whatever must not be seen."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Quaternion

from ..tour import Tour
from . import home

BOX = "blur box"


def add_box(tour: Tour, name: str, centre: Any, size: Any, wxyz: Any = (1, 0, 0, 0)) -> Object:
    """In the home's coordinates, with whole sides in metres."""
    box = home.add_child(tour.root, name, None, BOX, home.collection(tour, "Blur Boxes"))
    box.empty_display_type, box.empty_display_size, box.show_name = "CUBE", 0.5, True
    box.matrix_basis = Matrix.LocRotScale(centre, Quaternion(wxyz), size)
    return box


def read_boxes(tour: Tour) -> list[dict[str, Any]]:
    """As privacy.json has them. A box counts whether or not it is hidden."""
    boxes = []
    for number, box in enumerate(sorted(home.parts(tour, BOX), key=lambda box: box.name), 1):
        centre, turn, scale = home.matrix_in_home(tour, box).decompose()
        size = np.maximum(np.abs(scale) * 2 * box.empty_display_size, 0.001)
        values = {"centre": centre, "size": size, "wxyz": turn}
        boxes.append({"id": f"box-{number}"} | {key: [round(float(n), 4) for n in v] for key, v in values.items()})
    return boxes


def replace_boxes(tour: Tour, boxes: list[dict[str, Any]]) -> None:
    """Unless they are the same already, since the artist may be at work on one."""
    old, new = (
        sorted([*box["centre"], *box["size"], *box["wxyz"]] for box in side) for side in (read_boxes(tour), boxes)
    )
    if len(old) == len(new) and np.allclose(old, new, rtol=0, atol=2e-4):
        return
    bpy.data.batch_remove(home.parts(tour, BOX))
    for box in boxes:
        add_box(tour, f"Blur {box['id']}", box["centre"], box["size"], box["wxyz"])
