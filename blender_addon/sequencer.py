"""Laying the edit into the sequencer of a scene of its own, so that the user's render settings stay as they are."""

import math
from pathlib import Path

import bpy
from bpy.types import Scene

from . import compat, filepaths, film
from .compat import Strip
from .errors import TourError
from .filepaths import OURS
from .timeline import Shot, Timeline
from .tour import Tour

_CHANNELS = ("Shots A", "Shots B", "Dissolves")
"""From channel 1 up. Shots take turns on two, so that they can overlap."""


def play(tour: Tour, timeline: Timeline) -> Scene:
    """Make the film's strips match `timeline`.

    A strip whose shot has not changed stays as the user left it, trims included, and so do the user's own strips.
    """
    folders = [_frames_folder(tour.project, shot) for shot in timeline.shots]
    scene = tour.settings.film = tour.settings.film or _new_scene(tour.project)
    _set_format(scene, tour, timeline)

    starts, end = [], 1
    for index, shot in enumerate(timeline.shots):
        starts.append(end - shot.dissolve if index else end)
        end = starts[-1] + len(shot.frames)
    labels = [f"{shot} at {start}" for shot, start in zip(timeline.shots, starts, strict=True)]
    _remove_shots_except(scene, labels)

    previous = None
    for index, (shot, folder, label) in enumerate(zip(timeline.shots, folders, labels, strict=True)):
        pieces = _labelled(scene, label) or [_add_shot(scene, shot, folder, label, 1 + index % 2, starts[index])]
        for piece in pieces:
            filepaths.assign(piece, "directory", folder)
            piece.invalidate_cache("RAW")
        if previous and shot.dissolve and not _labelled(scene, f"into {label}"):
            compat.new_cross(scene, f"Into {shot.id}", 3, previous, pieces[0])[OURS] = f"into {label}"
        previous = pieces[-1]

    if scene[OURS] != end:
        scene[OURS], scene.frame_start, scene.frame_end = end, 1, end - 1
    return scene


def _frames_folder(project: Path, shot: Shot) -> Path:
    folder = project / "shots" / shot.path
    present = {file.name for file in folder.glob("*.png")}
    if missing := [name for name in shot.files if name not in present]:
        raise TourError(f"{folder / missing[0]} has not been rendered. Render the shots first.")
    return folder


def _new_scene(project: Path) -> Scene:
    scene = bpy.data.scenes.new("Roomreel Film")
    scene[OURS] = 0
    editor = scene.sequence_editor_create()
    for number, name in enumerate(_CHANNELS, 1):
        editor.channels[number].name = name
    film.set_output(scene, project)
    return scene


def _set_format(scene: Scene, tour: Tour, timeline: Timeline) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y = timeline.size
    if timeline.size == tour.size:
        render.pixel_aspect_x, render.pixel_aspect_y = tour.pixel_aspect
    # 29.97 is 30 / 1.001, as in Blender's own presets.
    render.fps = math.ceil(timeline.fps - 1e-4)
    render.fps_base = render.fps / timeline.fps


def _labelled(scene: Scene, label: str) -> list[Strip]:
    """Splitting a strip copies its label, so one shot may be several strips."""
    return [strip for strip in compat.all_strips(scene) if strip.get(OURS) == label]


def _remove_shots_except(scene: Scene, labels: list[str]) -> None:
    """Blender removes a dissolve along with either of its inputs."""
    for strip in [strip for strip in compat.all_strips(scene) if strip.type == "IMAGE" and OURS in strip]:
        if strip[OURS] not in labels:
            compat.strips(strip.parent_meta() or scene.sequence_editor).remove(strip)


def _add_shot(scene: Scene, shot: Shot, folder: Path, label: str, channel: int, start: int) -> Strip:
    first, *rest = shot.files
    strip = compat.strips(scene.sequence_editor).new_image(shot.id, str(folder / first), channel, start)
    for name in rest:
        strip.elements.append(name)
    strip[OURS] = label
    return strip
