"""The scene that holds the film's strips, apart from the home so that the user's render settings stay as they are."""

import math
from pathlib import Path

import bpy
from bpy.types import Scene

from roomreel_protocol.messages import Size

from .. import compat, filepaths
from ..filepaths import OURS
from . import strips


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
    return scene


def set_format(scene: Scene, size: Size, fps: float) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y = size
    # Setting the rate makes Blender stretch every strip to keep its time, even where that is its present one.
    if abs(render.fps / render.fps_base - fps) > 1e-4:
        # 29.97 is 30 / 1.001, as in Blender's own presets.
        render.fps = math.ceil(fps - 1e-4)
        render.fps_base = render.fps / fps
