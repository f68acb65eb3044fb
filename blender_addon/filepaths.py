"""Keeping the tour's paths relative to the .blend file, so that the file can move along with its project."""

import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Image, Scene

from . import compat
from .tour import Tour, absolute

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


def spare_name(file: Path) -> Path:
    """The first free `NAME.edited-N` beside `file`, as the backend names what it sets aside."""
    names = (file.with_stem(f"{file.stem}.edited-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def write_whole(file: Path, text: str) -> None:
    """No reader finds a part of it, and a link in its place is replaced and not followed."""
    (draft := file.with_name(f".partial-{file.name}")).unlink(missing_ok=True)
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)


def find_again(tour: Tour) -> None:
    """Point the tour's photos, strips and settings whose files are gone at those of the project where it is now."""
    project, scenes = tour.project, filter(None, (tour.scene, tour.settings.film))
    cameras = (member.data for member in tour.scene.objects if member.type == "CAMERA")
    images = [shown.image for camera in cameras for shown in camera.background_images if shown.image]
    for owner, name, _ in _properties(scenes, images):
        if (path := getattr(owner, name)) and not (old := absolute(path)).exists():
            # A file of the project lies in one of its folders, so a name alone is no match.
            places = (project / old.relative_to(folder) for folder in reversed(old.parents[1:]))
            if name not in ("project", "source") and (new := next(filter(Path.exists, places), None)):
                assign(owner, name, new)
                if isinstance(owner, Image):
                    owner.reload()


def is_saving() -> bool:
    """Meanwhile, a relative path may be for the new file and not the open one."""
    return bool(_saving)


def before_save(new_file: str, *_: object) -> None:
    """Blender leaves absolute paths as they are, and rebases only some of the relative ones on Save As."""
    _saving.clear()
    for owner, name, rebased_by_blender in _properties(bpy.data.scenes, bpy.data.images):
        if path := getattr(owner, name):
            target = absolute(path)
            _saving.append((owner, name, target))
            assign(owner, name, target, bpy.data.filepath if rebased_by_blender and bpy.data.filepath else new_file)


def after_save(*_: object) -> None:
    """After Save Copy, or a save that failed, the open file is still the old one."""
    try:
        for arguments in _saving:
            assign(*arguments)
    finally:
        _saving.clear()


def _properties(scenes: Iterable[Scene], images: Iterable[Image]) -> Iterator[tuple[Any, str, bool]]:
    for scene in scenes:
        if scene.library:
            continue
        for described in scene.roomreel.bl_rna.properties:
            if described.subtype in ("DIR_PATH", "FILE_PATH"):
                yield scene.roomreel, described.identifier, False
        if OURS in scene:
            # Without its slash, a folder would become the start of a file's name.
            if not scene.render.filepath.endswith(("/", "\\")):
                yield scene.render, "filepath", False
            for strip in compat.all_strips(scene):
                if OURS in strip and strip.type == "IMAGE":
                    yield strip, "directory", True
                elif OURS in strip and strip.type in ("MOVIE", "SOUND"):
                    yield getattr(strip, "sound", strip), "filepath", True
    for image in images:
        if OURS in image and not image.library:
            yield image, "filepath_raw", True
