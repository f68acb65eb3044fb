"""Run by `blender` in a Python that has bpy. It advances each step as a window's timer would, and times every turn."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from benchmarks.bpy_side import new_file, say, start

_VIEWPORT = 1280, 720


def run(addon: Any, tour: Any, step: Any) -> float:
    addon.tasks.latest = task = addon.api.Task(step.title, step.work(tour))
    turns, began = [], time.perf_counter()
    while not task.done:
        wall, processor, doing = time.perf_counter(), time.thread_time(), task.doing
        pause = task.advance()
        turns.append((time.perf_counter() - wall, time.thread_time() - processor, doing))
        time.sleep(pause)
    task.result()
    seconds, (wall, _, doing), processor = time.perf_counter() - began, max(turns), max(turn[1] for turn in turns)
    say(f"{step.title}: {seconds:.2f} s. Longest turn {wall * 1000:.0f} ms ({doing}), {processor * 1000:.0f} ms of CPU")
    return seconds


def time_import(addon: Any, project: Path, peer: str | None) -> None:
    say("A million points and 500 cameras, first with the backend to start and then with it running:")
    run(addon, new_file(addon, project), addon.api.import_project)
    ours = run(addon, new_file(addon, project), addon.api.import_project)
    assert len(bpy.data.objects["Points"].data.vertices) == 1_000_000
    if peer:
        sys.path.insert(0, peer)
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        bpy.ops.preferences.addon_enable(module="photogrammetry_importer")
        began = time.perf_counter()
        # The same result as ours: cameras with backgrounds and a mesh of coloured points, and nothing else.
        bpy.ops.import_scene.colmap_model(
            directory=f"{project}/scene/sparse/", image_dp=f"{project}/photos", add_camera_motion_as_animation=False,
            draw_points_with_gpu=False, add_points_as_mesh_oject=True, add_mesh_to_point_geometry_nodes=False,
        )  # fmt: skip
        theirs = time.perf_counter() - began
        say(f"Photogrammetry Importer: {theirs:.1f} s, {theirs / ours:.1f} times as long")


def time_preview(addon: Any, tour: Any) -> None:
    """Everything but the drawing: the playhead runs in real time for five seconds."""
    preview, scene = addon.viewport.preview, tour.scene
    addon.api.preview()
    began, pictures = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < 5:
        scene.frame_set(tour.frames[int(elapsed * tour.fps)])
        pose = addon.scene.home.pose_in_home(tour, scene.camera.matrix_world)
        projection = scene.camera.calc_matrix_camera(scene.view_layers[0].depsgraph, x=_VIEWPORT[0], y=_VIEWPORT[1])
        numbers = (tuple(np.ravel(matrix)) for matrix in (pose, projection))
        preview.want("viewport", preview.View(str(tour.project), 0, "auto", *numbers, _VIEWPORT))
        pictures += preview.advance()
        time.sleep(0.005)
    assert not preview.problem, preview.problem
    say(f"Preview: {pictures / 5:.1f} pictures a second, of the timeline's {tour.fps:g}")


def time_jobs(addon: Any, tour: Any) -> None:
    """On four seconds of the path at 1920x1080, with an object in its last frames."""
    scene = tour.scene
    run(addon, tour, addon.api.plan_stretch)
    scene.frame_preview_end = end = scene.frame_preview_start + 95
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    bpy.ops.mesh.primitive_cube_add(size=0.1)
    cube = bpy.context.object
    cube.parent = scene.camera
    for frame, cube.location in ((end - 2, (0, 0, 50)), (end - 1, (0, 0, -1))):
        cube.keyframe_insert("location", frame=frame)
    run(addon, tour, addon.api.deliver)


def main() -> None:
    addon, (scratch, peer, only) = start()
    folder = Path(scratch)
    say(f"Blender {bpy.app.version_string}")
    parts = only or ["import", "preview", "jobs"]
    if "import" in parts:
        time_import(addon, folder / "large", peer)
    if parts != ["import"]:
        say("The project:")
        run(addon, tour := new_file(addon, folder / "home"), addon.api.import_project)
        run(addon, tour, addon.api.plan_path)
        keys = len(addon.compat.fcurves(tour.scene.camera)[0].keyframe_points)
        say(f"Its camera has {keys} keys for {len(tour.frames)} frames")
    if "preview" in parts:
        time_preview(addon, tour)
    if "jobs" in parts:
        time_jobs(addon, tour)
    addon.api.stop_backend()
    # With the peer enabled, bpy 4.5 never finishes exiting.
    os._exit(0)


if __name__ == "__main__":
    main()
