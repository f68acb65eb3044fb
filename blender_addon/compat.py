"""Everything that differs between the supported versions of Blender, 4.3 and later."""

from typing import Any

import bpy
from bpy.types import ID, Context, Material, Scene

VERSION: tuple[int, int, int] = bpy.app.version

Strip = Any
"""`bpy.types.Sequence` in 4.3, and `bpy.types.Strip` since."""

RELATIVE_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if VERSION >= (4, 5) else set()


def strips(owner: Any) -> Any:
    """The strips directly within a sequence editor or a meta strip."""
    return owner.strips if VERSION >= (4, 4) else owner.sequences


def all_strips(scene: Scene) -> list[Strip]:
    """A scene's strips, including those within meta strips."""
    editor = scene.sequence_editor
    return list(editor.strips_all if VERSION >= (4, 4) else editor.sequences_all)


def new_cross(scene: Scene, name: str, channel: int, first: Strip, second: Strip) -> Strip:
    """A dissolve. Blender fits it to the overlap of its inputs, whatever frames it is given."""
    new = strips(scene.sequence_editor).new_effect
    if VERSION >= (5, 0):
        return new(name, "CROSS", channel, 1, length=1, input1=first, input2=second)
    if VERSION >= (4, 5):
        return new(name, "CROSS", channel, 1, frame_end=2, input1=first, input2=second)
    return new(name, "CROSS", channel, 1, frame_end=2, seq1=first, seq2=second)


def fcurves(owner: ID) -> Any:
    """The F-curves of an animated data-block."""
    animation = owner.animation_data
    if VERSION >= (4, 4):
        return animation.action.layers[0].strips[0].channelbag(animation.action_slot).fcurves
    return animation.action.fcurves


def new_node_material(name: str) -> Material:
    material = bpy.data.materials.new(name)
    if VERSION < (5, 0):
        material.use_nodes = True
    return material


def output_video(scene: Scene) -> None:
    if VERSION >= (5, 0):
        scene.render.image_settings.media_type = "VIDEO"
    scene.render.image_settings.file_format = "FFMPEG"


def literal_output_path(path: str) -> str:
    """From 4.5, braces in a render's path enclose variables unless they are doubled."""
    return path.replace("{", "{{").replace("}", "}}") if VERSION >= (4, 5) else path


def show_strips_of(context: Context, scene: Scene) -> None:
    """Make the window's sequencers show `scene`."""
    context.window.scene = scene
    if VERSION >= (5, 0):
        context.workspace.sequencer_scene = scene
