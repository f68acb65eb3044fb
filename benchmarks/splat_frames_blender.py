"""Run by `splat_frames` in a Python that has bpy: renders a splat file in Cycles, and prints how long that took."""

import json
import sys
import time

import bpy
import numpy as np


def main() -> None:
    file, picture, samples, world_from_camera, (focal, _, cx, cy), (width, height) = json.loads(sys.argv[1])
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.ply_import(filepath=file)
    bpy.ops.object.camera_add()
    scene = bpy.context.scene
    scene.camera = camera = bpy.context.object
    camera.matrix_world = (world_from_camera @ np.diag([1, -1, -1, 1])).T.tolist()
    camera.data.lens = focal / width * camera.data.sensor_width
    camera.data.shift_x, camera.data.shift_y = (width / 2 - cx) / width, (cy - height / 2) / width
    scene.render.engine, scene.render.filepath, scene.view_settings.view_transform = "CYCLES", picture, "Standard"
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.cycles.samples, scene.cycles.use_denoising = samples, False
    began = time.perf_counter()
    bpy.ops.render.render(write_still=True)
    print(f"Blender {bpy.app.version_string}, {samples} samples: {time.perf_counter() - began:.1f} s a frame")


if __name__ == "__main__":
    main()
