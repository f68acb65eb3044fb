"""The storyboard's lines as a list in the sidebar, and adding photos and in-betweens to it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bpy.types import Object

from ..compat import Strip
from ..errors import TourError
from ..scene import home
from ..tour import Tour
from . import shots, strips

_SOURCES = {"photo": "PHOTO", "clip": "CLIP", "path": "PATH", "between": "BETWEEN"}


def read_lines(tour: Tour) -> list[dict[str, Any]]:
    """Each line as it was read, with what the artist has changed."""
    lines = []
    for entry in tour.settings.lines:
        line = json.loads(entry.saved)
        shown = {"seconds": round(entry.seconds, 3) or None, "title": entry.title, "drop": not entry.use}
        shown |= {"move": None if entry.move == "auto" else entry.move, "lock": entry.lock}
        lines.append(line | {key: value for key, value in shown.items() if value != _as_shown(line)[key]})
    return lines


def show_lines(tour: Tour, lines: Sequence[dict[str, Any]]) -> None:
    settings = tour.settings
    settings.lines.clear()
    for line in lines:
        _fill(settings.lines.add(), line)
    settings.line_index = max(0, min(settings.line_index, len(lines) - 1))


def add_line(tour: Tour, line: dict[str, Any], after: str | None = None) -> None:
    """Put it after the line of the photo `after`, or else after the active one."""
    settings = tour.settings
    places = [
        index for index, entry in enumerate(settings.lines) if after and json.loads(entry.saved).get("photo") == after
    ]
    _fill(settings.lines.add(), line)
    move(tour, len(settings.lines) - 1, (places[0] if places else settings.line_index) + 1)


def move(tour: Tour, index: int, to: int) -> None:
    lines = tour.settings.lines
    if not 0 <= index < len(lines):
        raise TourError(f"There is no line number {index}. The storyboard has {len(lines)}, counted from 0.")
    lines.move(index, to := max(0, min(to, len(lines) - 1)))
    tour.settings.line_index = to


def photo_of(source: Object | Strip | Path | str) -> str:
    """A photo's name in the project, or the whole path of a picture from elsewhere."""
    if isinstance(source, Path | str):
        return str(source)
    if isinstance(source, Object):
        if name := home.photo_name(source):
            return name
    elif source.type == "IMAGE" and not strips.role(source):
        return str(strips.files_of(source)[0])
    elif len(photos := source.get(shots.PHOTOS, "").splitlines()) == 1:
        return str(photos[0])
    raise TourError(f"'{source.name}' is not a photo. Select the cameras of photos, photo shots, or image strips.")


def _as_shown(line: dict[str, Any]) -> dict[str, Any]:
    shown = {"seconds": round(line.get("seconds") or 0, 3) or None, "title": line.get("title") or ""}
    return shown | {"move": line.get("move"), "drop": bool(line.get("drop")), "lock": bool(line.get("lock"))}


def _fill(entry: Any, line: dict[str, Any]) -> None:
    source, shown = next(key for key in _SOURCES if line.get(key)), _as_shown(line)
    names = line[source] if source == "between" else [line[source]]
    entry.saved, entry.kind = json.dumps(line), _SOURCES[source]
    entry.name = "3D walk" if source == "path" else " > ".join(Path(name).stem for name in names)
    entry.seconds, entry.title, entry.move = shown["seconds"] or 0, shown["title"], shown["move"] or "auto"
    entry.use, entry.lock = not shown["drop"], shown["lock"]
