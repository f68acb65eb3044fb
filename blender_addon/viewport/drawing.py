"""Drawing the live preview, the coloured points and the paths into each 3D viewport."""

from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import Context, Depsgraph, Mesh, Object, Scene
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from .. import tasks
from ..backend import link
from ..errors import TourError
from ..filepaths import OURS
from ..scene import home, points, privacy, splats, staging, stops, variations
from ..tour import Tour, preferences
from . import preview, shaders, views

_POINT_METRES = 0.03
_ACTIVE_PATH, _OTHER_PATH = (1.0, 0.25, 0.02, 1.0), (0.1, 0.45, 1.0, 1.0)
_STOP, _SELECTED_STOP = (1.0, 1.0, 1.0, 1.0), (1.0, 0.8, 0.0, 1.0)

_handle: object = None
_clouds: dict[int, tuple[tuple[str, int], Any]] = {}
"""By mesh: what it held, and its batch."""


def register() -> None:
    global _handle
    _handle = bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW")


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handle, "WINDOW")
    for timer in (_tick, _retrace):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)
    forget()


def forget(*_: object) -> None:
    preview.forget()
    _clouds.clear()


def after_change(scene: Scene, depsgraph: Depsgraph) -> None:
    """A path's curve follows the artist's edits to its keys."""
    if not bpy.app.background and depsgraph.id_type_updated("ACTION") and not bpy.app.timers.is_registered(_retrace):
        bpy.app.timers.register(_retrace, first_interval=0.2)


def draw_picture(feed: preview.Feed, projection: Matrix, scale: float) -> None:
    """`scale` is Blender's units to a metre of the home."""
    assert feed.planes is not None
    if feed.texture is None:
        data = gpu.types.Buffer("FLOAT", feed.planes.size, feed.planes.ravel())
        feed.texture = gpu.types.GPUTexture(feed.planes.shape[1::-1], format="RGBA32F", data=data)
    shader = shaders.picture()
    shader.bind()
    shader.uniform_sampler("planes", feed.texture)
    shader.uniform_float("depthTerms", (-projection[2][2], projection[2][3] / scale))
    batch_for_shader(shader, "TRI_STRIP", {"corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)]}).draw(shader)


def draw_points(cloud: Object, view: Matrix, projection: Matrix, width: int) -> None:
    if not (batch := _batch(cloud.data)):
        return
    view_from_home, perspective = view @ cloud.matrix_world, projection[3][3] == 0
    eye = view_from_home.inverted_safe() @ Vector((0, 0, 0, 1) if perspective else (0, 0, 1, 0))
    size = _POINT_METRES * cloud.matrix_world.median_scale * projection[0][0] * width / 2
    _draw_dots(batch, projection @ view_from_home, eye, size)


def _draw_dots(batch: Any, clip_from_home: Matrix, eye: Vector, size: float) -> None:
    shader = shaders.points()
    shader.bind()
    shader.uniform_float("clipFromHome", clip_from_home)
    shader.uniform_float("eye", eye)
    shader.uniform_float("size", size)
    gpu.state.program_point_size_set(True)
    batch.draw(shader)
    gpu.state.program_point_size_set(False)


def _draw() -> None:
    context = bpy.context
    tour, view = Tour(context.scene.session_uid), context.region_data
    if not tour.has(tour.settings.root):
        return
    camera = context.space_data.camera if view.view_perspective == "CAMERA" else None
    if home.photo_name(camera):
        return
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    if (feed := _feed(context, tour, through_camera=camera is not None)) and feed.planes is not None:
        if camera and not (staging.members(tour) or home.parts(tour, privacy.BOX)):
            # With nothing of the artist's to show in it, the picture may as well cover the stops and paths.
            gpu.state.depth_test_set("ALWAYS")
        margin = tour.root.matrix_world.median_scale * (1 + staging.SLACK)
        draw_picture(feed, view.window_matrix, margin)
    elif not any(member.visible_get() for member in home.parts(tour, splats.SPLATS)):
        for cloud in home.parts(tour, home.POINTS):
            if cloud.visible_get() and cloud.mode == "OBJECT":
                draw_points(cloud, view.view_matrix, view.window_matrix, context.region.width)
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")
    if camera is None and context.space_data.overlay.show_overlays:
        _draw_paths(context, tour)
        _draw_stops(context, tour)


def _feed(context: Context, tour: Tour, *, through_camera: bool) -> preview.Feed | None:
    view, region, mode = context.region_data, context.region, tour.settings.preview
    if not (view.is_perspective and (mode == "ALWAYS" or (mode == "CAMERA" and through_camera))):
        return None
    if not (tour.trained and link.available()):
        return None
    try:
        pose = home.pose_in_home(tour, view.view_matrix.inverted())
    except TourError as error:
        preview.problem = str(error)
        return None
    numbers = (tuple(np.round(matrix, 5).ravel().tolist()) for matrix in (pose, np.array(view.window_matrix)))
    version, size = tour.splats.stat().st_mtime_ns, (region.width, region.height)
    wanted = preview.View(str(tour.project), version, preferences().device, next(numbers), next(numbers), size)
    feed = preview.want(view.as_pointer(), wanted)
    if not preview.idle() and not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick)
    return feed


def _tick() -> float | None:
    was = preview.problem
    if preview.advance():
        for _, area in views.areas("VIEW_3D"):
            views.region_of(area, "WINDOW").tag_redraw()
    if preview.problem != was:
        tasks.redraw()
    return None if preview.idle() else 0.5 if preview.problem else 0.005


def _retrace() -> None:
    variations.trace(Tour.from_scene(bpy.context.scene))


def _batch(mesh: Mesh) -> Any:
    held = mesh.get(OURS), len(mesh.vertices)
    if not all(held) or points.COLOUR not in mesh.attributes:
        return None
    if _clouds.get(mesh.session_uid, [None])[0] != held:
        columns = {}
        for name, attribute, field, width in (
            ("position", "position", "vector", 3),
            ("colour", points.COLOUR, "color", 4),
            ("facing", points.FACING, "vector", 3),
        ):
            columns[name] = np.zeros((len(mesh.vertices), width), np.float32)
            if attribute in mesh.attributes:
                mesh.attributes[attribute].data.foreach_get(field, columns[name].ravel())
        _clouds[mesh.session_uid] = held, batch_for_shader(shaders.points(), "POINTS", columns)
    return _clouds[mesh.session_uid][1]


def _draw_paths(context: Context, tour: Tour) -> None:
    """A curve's own wire is thin and black, and so lost among the points."""
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("viewportSize", (context.region.width, context.region.height))
    gpu.state.blend_set("ALPHA")
    for variation in sorted(tour.settings.variations, key=lambda one: one.camera == tour.settings.camera):
        if not (tour.has(variation.camera) and tour.has(curve := variation.curve) and curve.visible_get()):
            continue
        active = variation.camera == tour.settings.camera
        shader.uniform_float("color", _ACTIVE_PATH if active else _OTHER_PATH)
        shader.uniform_float("lineWidth", (3 if active else 2) * context.preferences.system.pixel_size)
        for spline in curve.data.splines:
            places = np.empty((len(spline.points), 4), np.float32)
            spline.points.foreach_get("co", places.ravel())
            places = np.ascontiguousarray((places @ np.array(curve.matrix_world, np.float32).T)[:, :3])
            batch_for_shader(shader, "LINE_STRIP", {"pos": places}).draw(shader)
    gpu.state.blend_set("NONE")


def _draw_stops(context: Context, tour: Tour) -> None:
    if shown := [stop.camera for stop in stops.listed(tour) if stop.camera.visible_get()]:
        columns = {
            "position": [camera.matrix_world.translation[:] for camera in shown],
            "colour": [_SELECTED_STOP if camera.select_get() else _STOP for camera in shown],
            "facing": [(0.0, 0.0, 0.0)] * len(shown),
        }
        batch = batch_for_shader(shaders.points(), "POINTS", columns)
        _draw_dots(batch, context.region_data.perspective_matrix, Vector((0, 0, 0, 1)), 1e6)
