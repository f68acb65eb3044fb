"""Keeping the tour's paths relative to the .blend file, so that the file can move along with its project."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from . import compat
from .tour import absolute

OURS = "roomreel_id"
"""The custom property that marks what the add-on made."""

_saving: list[tuple[Any, str, Path]] = []


def relative(target: Path, blend_file: str | None = None) -> str:
    """`target` relative to `blend_file` or else the open file, if there is one."""
    blend_file = bpy.data.filepath if blend_file is None else blend_file
    # Windows has no relative path from one drive to another.
    if blend_file and absolute(blend_file).anchor == target.anchor:
        return str(bpy.path.relpath(str(target), start=str(absolute(blend_file).parent)))
    return str(target)


def assign(owner: Any, name: str, target: Path, blend_file: str | None = None) -> None:
    """Point a path property at `target`, as `relative` gives it."""
    path = relative(target, blend_file) + ("/" if name == "directory" else "")
    if getattr(owner, name) != path:
        setattr(owner, name, path)


def before_save(new_file: str, *_: object) -> None:
    """Blender leaves absolute paths as they are, and rebases only some of the relative ones on Save As."""
    _saving.clear()
    for owner, name, rebased_by_blender in _properties():
        if path := getattr(owner, name):
            target = absolute(path)
            _saving.append((owner, name, target))
            assign(owner, name, target, bpy.data.filepath if rebased_by_blender and bpy.data.filepath else new_file)


def after_save(*_: object) -> None:
    """After Save Copy, or a save that failed, the open file is still the old one."""
    while _saving:
        assign(*_saving.pop())


def _properties() -> Iterator[tuple[Any, str, bool]]:
    for scene in bpy.data.scenes:
        if scene.library:
            continue
        for described in scene.roomreel.bl_rna.properties:
            if described.subtype in ("DIR_PATH", "FILE_PATH"):
                yield scene.roomreel, described.identifier, False
        if OURS in scene:
            yield scene.render, "filepath", False
            for strip in compat.all_strips(scene):
                if OURS in strip and strip.type == "IMAGE":
                    yield strip, "directory", True
                elif OURS in strip and strip.type in ("MOVIE", "SOUND"):
                    yield getattr(strip, "sound", strip), "filepath", True
    for image in bpy.data.images:
        if OURS in image and not image.library:
            yield image, "filepath_raw", True
