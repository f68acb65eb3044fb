"""A hash of all that decides how Blender data renders, by which unchanged frames are known."""

import hashlib
from collections.abc import Set
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Image, Object, Scene

_IDLE = {
    *("rna_type", "original", "preview", "session_uid", "users", "tag", "deep_hash", "is_evaluated", "id_data"),
    *("select", "select_control_point", "select_left_handle", "select_right_handle", "is_active", "active"),
    *("dimensions", "bound_box", "execution_time", "mode", "bindcode", "has_data", "pixels", "hide_viewport"),
    *("texture_paint_images", "texture_paint_slots", "total_vert_sel", "total_edge_sel", "total_face_sel"),
    *("matrix_world", "matrix_local", "hide_select"),
}
"""Properties that change while the picture does not, or that Blender works out from others at times of its own."""
_IN_ATTRIBUTES = {
    *("vertices", "edges", "loops", "polygons", "loop_triangles", "loop_triangle_polygons", "vertex_normals"),
    *("polygon_normals", "corner_normals", "uv_layers", "vertex_colors", "color_attributes", "uv_layer_clone"),
    *("uv_layer_stencil", "curves", "position_data", "curve_offset_data", "normals", "skin_vertices"),
}
"""Slow views of what a geometry's attributes hold."""
_BULK = 16
"""From this length on, a collection's numbers are read in one call each."""
_DTYPES = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": np.bool_}


class Fingerprint:
    """Follows pointers to all data but objects and scenes, which count only if they are added themselves."""

    def __init__(self, ignored: Set[str] = frozenset()) -> None:
        """`ignored` has the names of properties that do not count."""
        self._ignored = _IDLE | ignored
        self._hash = hashlib.sha256()
        self._seen: set[tuple[str, int]] = set()
        self.objects: list[Object] = []
        """Those that the added data points to."""

    def __str__(self) -> str:
        return self._hash.hexdigest()[:32]

    def add(self, data: Any) -> None:
        if data is None or (identity := (data.bl_rna.identifier, data.as_pointer())) in self._seen:
            return
        self._seen.add(identity)
        if isinstance(data, Image) and (file := Path(bpy.path.abspath(data.filepath, library=data.library))).is_file():
            self.note(file.stat().st_mtime_ns)
        if isinstance(data, ID | bpy.types.NodesModifier):
            self._add_custom(data)
        geometry = isinstance(data, ID) and hasattr(data, "attributes")
        for described in data.bl_rna.properties:
            name = described.identifier
            # A deprecated property has a successor, and warns when it is read.
            idle = name in self._ignored or getattr(described, "is_deprecated", False)
            if not idle and not (geometry and name in (*_IN_ATTRIBUTES, "points")):
                self._add_property(described.type, getattr(data, name, None))

    def _add_property(self, kind: str, value: Any) -> None:
        if kind == "POINTER":
            self._follow(value)
        elif kind != "COLLECTION":
            self.note(value)
        elif value is not None and len(value) >= _BULK and self._add_numbers(value):
            return
        else:
            for item in value or ():
                self._follow(item)

    def _follow(self, data: Any) -> None:
        if isinstance(data, Object):
            self.note(data.name)
            self.objects.append(data)
        elif not isinstance(data, Scene) and not getattr(data, "name", "").startswith((".select", ".uv_select")):
            self.add(data)

    def _add_numbers(self, items: Any) -> bool:
        """Whether the items hold nothing but numbers, which have then been added."""
        described = [one for one in items[0].bl_rna.properties if one.identifier not in self._ignored]
        if not all(one.type in _DTYPES for one in described):
            return False
        for one in described:
            # The second is worked out from the first, slowly.
            if one.identifier != "color_srgb":
                values: Any = np.empty(len(items) * max(one.array_length, 1), _DTYPES[one.type])
                items.foreach_get(one.identifier, values)
                self._hash.update(values.tobytes())
        return True

    def _add_custom(self, data: Any) -> None:
        """Geometry nodes keep their inputs here, and drivers read others."""
        for name, value in custom_properties(data).items():
            self.note(name)
            if isinstance(value, ID):
                self._follow(value)
            else:
                self.note(value.to_dict() if hasattr(value, "to_dict") else value)

    def note(self, value: Any) -> None:
        if isinstance(value, set):
            value = sorted(value)
        elif hasattr(value, "__len__") and not isinstance(value, str | bytes | dict):
            value = np.array(value).tolist()
        self._hash.update(ascii(value).encode())


def custom_properties(data: Any) -> dict[str, Any]:
    try:
        return dict(data.items())
    except TypeError:
        return {}
