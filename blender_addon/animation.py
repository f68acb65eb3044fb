"""A camera path as an animated camera, and the animated camera as a path again."""

import time
from dataclasses import fields

import bpy
import numpy as np
from bpy.types import ID, Object
from mathutils import Matrix

from roomreel_protocol.messages import Array, CameraPath

from . import axes, compat, home, tasks
from .errors import TourError
from .tour import Tour

CUT_MARKER = "Tour Cut"
"""A new shot starts at each timeline marker of this name."""

_SLICE_SECONDS = 0.025
_LINEAR = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value


def add_camera(tour: Tour, path: CameraPath) -> Object:
    """Add a camera that follows `path`, and make it the active one. Earlier cameras stay as they are."""
    scene = tour.scene
    camera = home.add_child(tour.root, "Tour Camera", bpy.data.cameras.new("Tour Camera"))
    frames = np.arange(len(path.lens)) + scene.frame_start

    matrices = axes.matrix_from_pose(path.world_from_camera)
    rotations = np.array([Matrix(matrix[:3, :3].tolist()).to_quaternion() for matrix in matrices])
    # q and -q are one rotation, but a curve from one to the other passes through every other.
    rotations[1:] *= np.cumprod(np.where((rotations[1:] * rotations[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    camera.rotation_mode = "QUATERNION"
    _key(camera, "location", frames, matrices[:, :3, 3])
    _key(camera, "rotation_quaternion", frames, rotations)

    lenses = [axes.Lens.from_pinhole(pinhole, path.size) for pinhole in path.lens]
    home.set_lens(camera, lenses[0])
    camera.data.display_size = 0.4
    for name in ("lens", "shift_x", "shift_y"):
        values = np.array([[getattr(lens, name)] for lens in lenses])
        if np.ptp(values) > 1e-6:
            _key(camera.data, name, frames, values)

    _mark_cuts(tour, frames[path.cuts].tolist())
    # The preview range, so that the scene's own render range is left alone.
    scene.use_preview_range = True
    scene.frame_preview_start, scene.frame_preview_end = int(frames[0]), int(frames[-1])
    scene.camera = tour.settings.camera = camera
    scene.frame_set(int(frames[0]))
    return camera


async def evaluate_camera(tour: Tour) -> CameraPath:
    """What the active camera sees at each frame that the timeline plays, in the coordinates of the home."""
    frames, size, aspect = tour.frames, tour.size, tour.pixel_aspect
    samples: list[tuple[str, Array, axes.Lens]] = []
    while len(samples) < len(frames):
        tasks.report("Following the camera", len(samples) / len(frames))
        await tasks.pause()
        scene, deadline = tour.scene, time.monotonic() + _SLICE_SECONDS
        playhead = scene.frame_current
        try:
            for frame in frames[len(samples) :]:
                samples.append(_sample(tour, frame))
                if not bpy.app.background and time.monotonic() > deadline:
                    break
        finally:
            scene.frame_set(playhead)
    names, poses, lenses = zip(*samples, strict=True)
    marked = {marker.frame for marker in tour.scene.timeline_markers if marker.name == CUT_MARKER}
    cuts = [index for index in range(1, len(frames)) if frames[index] in marked or names[index] != names[index - 1]]
    return CameraPath(tour.fps, size, np.array(poses), np.array([lens.pinhole(size, aspect) for lens in lenses]), cuts)


def _sample(tour: Tour, frame: int) -> tuple[str, Array, axes.Lens]:
    scene = tour.scene
    scene.frame_set(frame)
    if scene.camera is None or scene.camera.type != "CAMERA":
        raise TourError("The scene has no active camera. Plan a path, or choose a camera of your own.")
    depsgraph = scene.view_layers[0].depsgraph
    camera, root = scene.camera.evaluated_get(depsgraph), tour.root.evaluated_get(depsgraph)
    if camera.data.type != "PERSP":
        raise TourError(f"'{camera.name}' is not a perspective camera. Set its type to Perspective.")
    lens = axes.Lens(*(getattr(camera.data, field.name) for field in fields(axes.Lens)))
    pose = axes.pose_from_matrix(np.array(camera.matrix_world, float), np.array(root.matrix_world, float))
    return camera.name, pose, lens


def _key(owner: ID, name: str, frames: Array, values: Array) -> None:
    """Key the property `name` with `values` (frames, components)."""
    # The first key makes the action, with whatever slots and layers this version of Blender wants.
    owner.keyframe_insert(name, frame=int(frames[0]))
    for component, column in enumerate(values.T):
        curve = compat.fcurves(owner).find(name, index=component)
        curve.keyframe_points.add(len(frames) - 1)
        curve.keyframe_points.foreach_set("co", np.column_stack([frames, column]).astype(np.float32).ravel())
        curve.keyframe_points.foreach_set("interpolation", [_LINEAR] * len(frames))
        curve.update()


def _mark_cuts(tour: Tour, cuts: list[int]) -> None:
    markers = tour.scene.timeline_markers
    for marker in [marker for marker in markers if marker.name == CUT_MARKER]:
        markers.remove(marker)
    for frame in cuts:
        markers.new(CUT_MARKER, frame=frame)
