"""A film that was made outside this scene: taking over its camera and format, and playing its path while that holds."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from roomreel_protocol import messages as m
from roomreel_protocol.errors import RequestFailed

from .. import filepaths, tasks
from ..backend import link
from ..scene import variations
from ..tour import Tour
from ..viewport import views
from . import output, storyboard

_SOURCE = "tour_source"
"""A custom property of a camera: the name in the project of the path that it was made from."""
_FACTORY_SIZE, _FACTORY_FPS = (1920, 1080), 24
_NEAR = 0.016
"""Just over what the keys may stray by: in metres, radians, and widths of the picture."""


async def adopt(tour: Tour) -> None:
    """Give the scene the project's path as a camera, and its film's format unless the artist has chosen one."""
    name = _document(tour.project / "storyboard.json").get("path", "tour")
    path = await _read_path(tour, name) if name and tour.has(tour.settings.root) else None
    if variations.is_overruled(tour):
        return
    form: dict[str, Any] = {"size": path.size, "fps": path.fps} if path else _document(tour.project / "tour.json")
    render, before = tour.scene.render, (tour.size, tour.fps)
    if "size" in form and tour.size == _FACTORY_SIZE:
        (render.resolution_x, render.resolution_y), render.resolution_percentage = form["size"], 100
    if "fps" in form and (path or tour.fps == _FACTORY_FPS):
        output.set_rate(tour.scene, form["fps"])
    if (tour.size, tour.fps) != before:
        tasks.note(f"The scene is now {tour.size[0]} x {tour.size[1]} at {tour.fps:.4g} fps, for the project's film")
    if path:
        planned = _document(tour.project / "project.json")["stages"].get(f"path {name}", {}).get("summary") or {}
        (await variations.add(tour, path, planned.get("photos", ()), 0))[_SOURCE] = name
        views.fit_timelines(tour)


async def unchanged_path(tour: Tour, filmed: m.CameraPath) -> str | None:
    """The name of the path that the active camera was made from, if it still follows that."""
    if not ((name := tour.scene.camera.get(_SOURCE)) and (path := await _read_path(tour, name))):
        return None
    if (len(path.lens), path.cuts) != (len(filmed.lens), filmed.cuts) or abs(path.fps - filmed.fps) > 1e-3:
        return None
    old, new = (
        np.column_stack([one.world_from_camera.reshape(-1, 16), one.lens / one.size[0]]) for one in (path, filmed)
    )
    same_shape = np.isclose(np.divide(*path.size), np.divide(*filmed.size), rtol=0.01)
    return str(name) if same_shape and np.abs(old - new).max() < _NEAR else None


def keep_storyboard(tour: Tour, playing: str) -> None:
    """Keep a copy of a storyboard whose shots along another path are about to be dropped."""
    played = _document(file := tour.project / "storyboard.json").get("path", "tour")
    if played not in (None, playing) and any(line.get("path") == played for line in storyboard.read_lines(tour)):
        shutil.copyfile(file, copy := filepaths.spare_name(file))
        tasks.note(f"The film has new shots, for the camera as it is now. The earlier storyboard is in {copy.name}")


async def _read_path(tour: Tour, name: str) -> m.CameraPath | None:
    if not (tour.project / "paths" / f"{name}.json").exists():
        return None
    try:
        return await link.ask(m.ReadPath(str(tour.project), name))
    except RequestFailed as error:
        if error.kind != "input":
            raise
        tasks.note(f"The project's path is left out. {error}")
        return None


def _document(file: Path) -> dict[str, Any]:
    """Empty if it is missing or broken. The backend says what is wrong with one when it needs it."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
