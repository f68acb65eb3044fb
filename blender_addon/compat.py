"""Everything that differs between the supported versions of Blender, 4.3 and later."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Context, FCurve, Scene

VERSION: tuple[int, int, int] = bpy.app.version

Strip = Any
"""`bpy.types.Sequence` in 4.3, and `bpy.types.Strip` since."""

NATIVE_SPLATS = VERSION >= (5, 3)
RELATIVE_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if VERSION >= (4, 5) else set()
TOP_CHANNEL = 128
ORIGIN, LEFT, RIGHT = (
    ("content_start", "left_handle", "right_handle")
    if VERSION >= (5, 1)
    else ("frame_start", "frame_final_start", "frame_final_end")
)
"""A strip's names for the frame of its content's start, its first frame, and the one after its last."""


def strips(owner: Any) -> Any:
    """The strips directly within a sequence editor or a meta strip."""
    return owner.strips if VERSION >= (4, 4) else owner.sequences


def all_strips(scene: Scene) -> list[Strip]:
    """A scene's strips, including those within meta strips."""
    editor = scene.sequence_editor
    return list(editor.strips_all if VERSION >= (4, 4) else editor.sequences_all)


def new_effect(scene: Scene, name: str, kind: str, channel: int, frames: range, *inputs: Strip) -> Strip:
    """One with inputs is fitted to their overlap, whatever frames it is given."""
    length = {"length": len(frames)} if VERSION >= (5, 0) else {"frame_end": frames.stop}
    named = {f"{'input' if VERSION >= (4, 5) else 'seq'}{number}": one for number, one in enumerate(inputs, 1)}
    return strips(scene.sequence_editor).new_effect(name, kind, channel, frames.start, **length, **named)


def anchor_text_at_bottom(strip: Strip) -> None:
    if VERSION >= (4, 4):
        strip.alignment_x, strip.anchor_x, strip.anchor_y = "CENTER", "CENTER", "BOTTOM"
    else:
        strip.align_x, strip.align_y = "CENTER", "BOTTOM"


def fcurves(owner: ID) -> Any:
    """The F-curves of a data-block. Without animation, an empty list."""
    animation = owner.animation_data
    if animation is None or animation.action is None:
        return []
    if VERSION < (4, 4):
        return animation.action.fcurves
    layers, slot = animation.action.layers, animation.action_slot
    bag = layers[0].strips[0].channelbag(slot) if slot and layers and layers[0].strips else None
    return bag.fcurves if bag else []


def fcurve(owner: ID, path: str, index: int) -> FCurve:
    """None if there is none."""
    return curves.find(path, index=index) if (curves := fcurves(owner)) else None


def output_video(scene: Scene) -> None:
    if VERSION >= (5, 0):
        scene.render.image_settings.media_type = "VIDEO"
    scene.render.image_settings.file_format = "FFMPEG"


def output_images(scene: Scene, file_format: str) -> None:
    if VERSION >= (5, 0):
        scene.render.image_settings.media_type = "IMAGE"
    scene.render.image_settings.file_format = file_format


def mix_sound(scene: Scene, file: Path) -> None:
    """Write the sound of the scene's frame range as a WAV. In background mode only."""
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        bpy.ops.sound.mixdown(filepath=str(file), relative_path=False, container="WAV", codec="PCM", format="S16")


def literal_output_path(path: str) -> str:
    """From 4.5, braces in a render's path enclose variables unless they are doubled."""
    return path.replace("{", "{{").replace("}", "}}") if VERSION >= (4, 5) else path


def show_strips_of(context: Context, scene: Scene) -> None:
    """Make the window's sequencers show `scene`."""
    context.window.scene = scene
    if VERSION >= (5, 0):
        context.workspace.sequencer_scene = scene


def scene_of(context: Context) -> Scene:
    """The scene that the editor shows. From 5.0, a sequencer's is not the window's."""
    in_sequencer = VERSION >= (5, 0) and context.area and context.area.type == "SEQUENCE_EDITOR"
    return (context.sequencer_scene if in_sequencer else None) or context.scene


def is_trimmed(strip: Strip) -> bool:
    if VERSION >= (5, 1):
        return bool(strip.left_handle_offset or strip.right_handle_offset)
    return bool(strip.frame_offset_start or strip.frame_offset_end)


def let_shader_write_depth(info: Any) -> None:
    """Older versions find that out from the shader's source."""
    if hasattr(info, "depth_write"):
        info.depth_write("ANY")
