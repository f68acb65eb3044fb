"""Renders one cut of the sequencer at one size, as numbered pictures that the backend takes away as they come."""

import time
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from .. import compat, filepaths
from ..film import output, strips

SOUND, READY = "sound.wav", "ready"
"""In the scratch folder. The second is made, holding the number of frames, once the sound is whole."""
_AHEAD = 6
"""Pictures that may wait for the encoder."""


def run(scene: Scene, scratch: Path, *, size: list[int], files: dict[str, str], branded: bool, captions: bool) -> int:
    """`files` has, by strip name, the media made for this size. Return the number of frames."""
    for strip in compat.all_strips(scene):
        if strip.name in files:
            strips.set_file(strip, Path(files[strip.name]))
        output.fit(strip, scene, size, made_for_size=strip.name in files)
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
    filepaths.write_whole(scratch / READY, str(count))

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


def _fade_music(scene: Scene) -> None:
    """Its own fade lies under the contact card, which this cut ends before."""
    for strip in strips.with_role(scene, "music"):
        if not strips.curves_of(scene, strip, "volume"):
            strip.keyframe_insert("volume", frame=scene.frame_end - 2 * scene.render.fps)
            strip.volume = 0
            strip.keyframe_insert("volume", frame=scene.frame_end)


def _raise_labels(scene: Scene) -> None:
    """Disclosure is not the artist's to cover up."""
    for strip in compat.strips(scene.sequence_editor):
        if strips.role(strip) == "label":
            strip.channel, strip.mute = compat.TOP_CHANNEL, False
