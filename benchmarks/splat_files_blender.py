"""Run by `splat_files` in a Python that has bpy: imports splat files, and saves what Blender holds as FILE.npz."""

import sys

import bpy
import numpy as np

_LAYOUTS = {"FLOAT_VECTOR": ("vector", 3), "FLOAT4": ("vector", 4), "QUATERNION": ("value", 4)}


def main() -> None:
    for file in sys.argv[1:]:
        try:
            (bpy.ops.wm.spz_import if file.endswith(".spz") else bpy.ops.wm.ply_import)(filepath=file)
        except RuntimeError:  # Blender has printed why, and the missing result says so.
            continue
        arrays = {}
        for attribute in bpy.context.object.data.attributes:
            field, width = _LAYOUTS[attribute.data_type]
            arrays[attribute.name] = np.empty((len(attribute.data), width), np.float32)
            attribute.data.foreach_get(field, arrays[attribute.name].ravel())
        np.savez(f"{file}.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
