"""The scene that holds the film's strips, apart from the home so that the user's render settings stay as they are."""

import math
from collections.abc import Sequence
from pathlib import Path

import bpy
from bpy.types import Scene

from roomreel_protocol.messages import Size

from .. import compat, filepaths
from ..compat import Strip
from ..filepaths import OURS
from ..tour import rate_of
from . import strips, touches


def new_scene(project: Path) -> Scene:
    scene = bpy.data.scenes.new("Roomreel Film")
    scene[OURS], scene.sync_mode = "{}", "AUDIO_SYNC"
    editor = scene.sequence_editor_create()
    for number, name in enumerate(strips.CHANNEL_NAMES, 1):
        editor.channels[number].name = name
    # The shots are finished sRGB pictures. AgX, the default, would tone-map them a second time.
    scene.view_settings.view_transform = "Standard"
    scene.render.dither_intensity, scene.render.resolution_percentage = 0, 100

    # For Blender's own Render Animation. Deliver uses none of these.
    compat.output_video(scene)
    encoder = scene.render.ffmpeg
    encoder.format, encoder.codec, encoder.constant_rate_factor = "MPEG4", "H264", "PERC_LOSSLESS"
    encoder.audio_codec = "AAC"
    filepaths.assign(scene.render, "filepath", project / "blender.mp4")
    scene.render.filepath = compat.literal_output_path(scene.render.filepath)
    touches.stamp(scene)
    return scene


def set_format(scene: Scene, size: Size, fps: float) -> None:
    render = scene.render
    same_shape = math.isclose(size[0] / size[1], render.resolution_x / render.resolution_y, rel_tol=0.02)
    for strip in compat.all_strips(scene):
        # Fitting a picture to another shape and back would not give it its old size.
        if same_shape or OURS in strip:
            fit(strip, scene, size, made_for_size=OURS in strip)
    render.resolution_x, render.resolution_y = size
    set_rate(scene, fps)


def set_rate(scene: Scene, fps: float) -> None:
    render = scene.render
    # Setting the rate makes Blender stretch every strip to keep its time, even where that is its present one.
    if abs(rate_of(scene) - fps) > 1e-4:
        # 29.97 is 30 / 1.001, as in Blender's own presets.
        render.fps = math.ceil(fps - 1e-4)
        render.fps_base = render.fps / fps


def fit(strip: Strip, scene: Scene, size: Sequence[int], *, made_for_size: bool) -> None:
    """Places, crops and letters are in pixels. Keep each strip as large, and where it was in the frame."""
    old = scene.render.resolution_x, scene.render.resolution_y
    if strip.type == "SOUND" or tuple(size) == old:
        return
    across, down, by_short_side = size[0] / old[0], size[1] / old[1], min(size) / min(old)
    factors = {"transform.offset_x": across, "transform.offset_y": down}
    if strip.type == "TEXT":
        factors["font_size"] = by_short_side
    if made_for_size or strip.type not in ("IMAGE", "MOVIE"):
        factors |= {"crop.min_x": across, "crop.max_x": across, "crop.min_y": down, "crop.max_y": down}
    else:
        picture, transform = strip.elements[0], strip.transform
        shown = picture.orig_width * abs(transform.scale_x), picture.orig_height * abs(transform.scale_y)
        fills = shown[0] > old[0] - 2 and shown[1] > old[1] - 2
        scale = max(across, down) if fills else min(by_short_side, size[0] / max(shown[0], 1))
        factors |= {"transform.scale_x": scale, "transform.scale_y": scale}
    for path, factor in factors.items():
        owner, _, name = path.rpartition(".")
        data = strip.path_resolve(owner) if owner else strip
        value = getattr(data, name)
        # A place between two pixels would soften the picture.
        setattr(data, name, round(value * factor) if isinstance(value, int) or "offset" in name else value * factor)
        for point in getattr(compat.fcurve(scene, f"{strip.path_from_id()}.{path}", 0), "keyframe_points", ()):
            for vector in (point.co, point.handle_left, point.handle_right):
                vector.y *= factor
