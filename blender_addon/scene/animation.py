"""What the scene's camera sees at each frame, as a path for the backend."""

import numpy as np
from bpy.types import Object

from roomreel_protocol.messages import Array, CameraPath

from .. import tasks
from ..errors import TourError
from ..tour import Tour
from . import axes

CUT_MARKER = "Tour Cut"
"""A new shot starts at each timeline marker of this name."""
_FACTORY_PLACE = 7.3589, -6.9258, 4.9583


def marked_cuts(tour: Tour) -> list[int]:
    return sorted({marker.frame for marker in tour.scene.timeline_markers if marker.name == CUT_MARKER})


async def evaluate_camera(tour: Tour) -> CameraPath:
    """The active camera at each frame that the timeline plays, in the coordinates of the home."""
    frames, size, aspect = tour.frames, tour.size, tour.pixel_aspect
    samples: list[tuple[str, Array, Array]] = []
    while len(samples) < len(frames):
        tasks.report("Following the camera", len(samples) / len(frames))
        await tasks.breathe()
        playhead = tour.scene.frame_current
        try:
            for frame in frames[len(samples) :]:
                tour.scene.frame_set(frame)
                name, pose, lens = current_view(tour)
                samples.append((name, pose, lens.pinhole(size, aspect)))
                if tasks.overdue():
                    break
        finally:
            tour.scene.frame_set(playhead)
    names, poses, lenses = zip(*samples, strict=True)
    marked = marked_cuts(tour)
    cuts = [index for index in range(1, len(frames)) if frames[index] in marked or names[index] != names[index - 1]]
    return CameraPath(tour.fps, size, np.array(poses), np.array(lenses), cuts)


def is_untouched(camera: Object | None) -> bool:
    """Whether it stands where a new file has its camera, which has nothing to do with the home."""
    return camera is not None and np.allclose(camera.location, _FACTORY_PLACE, atol=1e-3)


def current_view(tour: Tour) -> tuple[str, Array, axes.Lens]:
    """The active camera's name, pose and lens, as last evaluated."""
    scene = tour.scene
    if scene.camera is None or scene.camera.type != "CAMERA":
        raise TourError("The scene has no active camera. Plan a path, or choose a camera of your own.")
    if scene.camera.hide_viewport:
        raise TourError(f"'{scene.camera.name}' is disabled in viewports, so Blender does not move it. Enable it.")
    depsgraph = scene.view_layers[0].depsgraph
    camera, root = scene.camera.evaluated_get(depsgraph), tour.root.evaluated_get(depsgraph)
    if camera.data.type != "PERSP":
        raise TourError(f"'{camera.name}' is not a perspective camera. Set its type to Perspective.")
    pose = axes.pose_from_matrix(np.array(camera.matrix_world, float), np.array(root.matrix_world, float))
    return camera.name, pose, axes.Lens.of(camera.data)
