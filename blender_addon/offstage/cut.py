"""Renders one cut of the sequencer at one size, as numbered pictures that the backend takes away as they come."""

import time
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from .. import compat
from ..compat import Strip
from ..filepaths import OURS
from ..film import strips

SOUND, READY = "sound.wav", "ready"
"""In the scratch folder. The second is made, holding the number of frames, once the sound is whole."""
_AHEAD = 6
"""Pictures that may wait for the encoder."""


def run(scene: Scene, scratch: Path, *, size: list[int], files: dict[str, str], branded: bool, captions: bool) -> int:
    """`files` has, by strip name, the media made for this size. Return the number of frames."""
    for strip in compat.all_strips(scene):
        if strip.name in files:
            strips.set_file(strip, Path(files[strip.name]))
        _fit(strip, scene, size, made_for_size=strip.name in files)
        role = strips.role(strip)
        strip.mute |= (role == "caption" and not captions) or (bool(strip.get(strips.BRANDED)) and not branded)
    _raise_labels(scene)
    render = scene.render
    (render.resolution_x, render.resolution_y), render.resolution_percentage = size, 100
    if (last := strips.last_frame(scene)) < scene.frame_end:
        scene.frame_end = last
        _fade_music(scene)
    scene.frame_step = 1
    count: int = scene.frame_end - scene.frame_start + 1

    if any(strip.type == "SOUND" and not strip.mute for strip in compat.all_strips(scene)):
        render.ffmpeg.audio_channels, render.ffmpeg.audio_mixrate = "STEREO", 48000
        compat.mix_sound(scene, scratch / SOUND)
    (scratch / "partial").write_text(str(count))
    (scratch / "partial").rename(scratch / READY)

    def hand_over(scene: Scene, *_: Any) -> None:
        number = scene.frame_current - scene.frame_start
        Path(render.frame_path(frame=scene.frame_current)).rename(scratch / f"{number:06d}.tif")
        while (scratch / f"{number - _AHEAD:06d}.tif").exists():
            time.sleep(0.005)

    compat.output_images(scene, "TIFF")
    # Dropping the alpha takes Blender longer than all the rest of a frame, so the backend does that.
    image, render.use_sequencer = render.image_settings, True
    image.color_mode, image.color_depth, image.tiff_codec = "RGBA", "8", "NONE"
    render.use_placeholder, render.use_file_extension = False, True
    render.filepath = compat.literal_output_path(str(scratch / "partial-######"))
    bpy.app.handlers.render_write.append(hand_over)
    bpy.ops.render.render(animation=True, scene=scene.name)
    return count


def _fit(strip: Strip, scene: Scene, size: list[int], *, made_for_size: bool) -> None:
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


def _fade_music(scene: Scene) -> None:
    """Its own fade lies under the contact card, which this cut ends before."""
    for strip in strips.with_role(scene, "music"):
        if not compat.fcurve(scene, f"{strip.path_from_id()}.volume", 0):
            strip.keyframe_insert("volume", frame=scene.frame_end - 2 * scene.render.fps)
            strip.volume = 0
            strip.keyframe_insert("volume", frame=scene.frame_end)


def _raise_labels(scene: Scene) -> None:
    """Disclosure is not the artist's to cover up."""
    for strip in compat.strips(scene.sequence_editor):
        if OURS in strip and strips.role(strip) == "label":
            strip.channel, strip.mute = compat.TOP_CHANNEL, False
