"""Keeping the panels and the project's storyboard, privacy and brand files alike, whichever side is changed.

The scene remembers what its panels showed when they last agreed with the files. A setting that differs from that is
the artist's change, and is written. Any other is read, so that a change made outside Blender is not undone.
An undo takes the scene's record back too, so the values that the panels have had are also kept where none reaches.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import filepaths, tasks
from ..backend import link
from ..errors import TourError
from ..scene import privacy
from ..tour import Tour, absolute
from . import storyboard


@dataclass(frozen=True)
class _Field:
    document: str
    key: str
    read: Callable[[Tour], Any]
    """The panel's value, as the document would hold it."""
    show: Callable[[Tour, Any], None]
    default: Any
    """What `read` gives in a new scene."""

    @property
    def name(self) -> str:
        return f"{self.document}.{self.key}"

    def within(self, documents: dict[str, Any]) -> Any:
        return (documents[self.document] or {}).get(self.key, self.default)

    def can_show(self, tour: Tour) -> bool:
        """Boxes need a home to stand in."""
        return self is not _BOXES or tour.has(tour.settings.root)


def _setting(
    document: str, key: str, name: str, default: Any, out: Callable[[Any], Any] = lambda value: value,
    back: Callable[[Any], Any] = lambda value: value,
) -> _Field:  # fmt: skip
    def show(tour: Tour, value: Any) -> None:
        setattr(tour.settings, name, back(value))

    return _Field(document, key, lambda tour: out(getattr(tour.settings, name)), show, default)


def _colour(key: str, default: str) -> _Field:
    def to_hex(colour: Any) -> str:
        return "#" + bytes(round(255 * channel) for channel in colour).hex()

    return _setting("brand", key, f"brand_{key}", default, to_hex, from_hex)


def from_hex(text: str) -> list[float]:
    return [level / 255 for level in bytes.fromhex(text[1:])]


def _file(document: str, key: str, name: str, folder: str) -> _Field:
    """The backend copies the file into the project, and from then on names its copy, relative to `folder`."""

    def read(tour: Tour) -> str | None:
        if not (path := getattr(tour.settings, name)):
            return None
        file, home = absolute(path), tour.project / folder
        return file.relative_to(home).as_posix() if file.is_relative_to(home / _COPIES[document]) else str(file)

    def show(tour: Tour, value: str | None) -> None:
        if value:
            filepaths.assign(tour.settings, name, tour.project / folder / value)
        else:
            setattr(tour.settings, name, "")

    return _Field(document, key, read, show, None)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("|") if line.strip()]


COLOURS = {"colour": "#14202b", "text_colour": "#ffffff", "accent_colour": "#d8b26e"}
"""A brand kit's defaults."""
_SWITCHES = ("straighten", "match_colour", "parallax", "inbetweens", "titles", "voice")
_BOXES = _Field("privacy", "boxes", privacy.read_boxes, privacy.replace_boxes, [])
_COPIES = {"storyboard": "added", "brand": ""}
_FIELDS = (
    *(_setting("storyboard", key, key, True) for key in _SWITCHES),
    _setting("storyboard", "seconds", "film_seconds", None, lambda s: round(s, 2) or None, lambda s: s or 0),
    _setting("storyboard", "originals_url", "originals_url", ""),
    *(_file("storyboard", name, name, "") for name in ("music", "recording")),
    _Field("storyboard", "shots", storyboard.read_lines, storyboard.show_lines, []),
    _BOXES,
    *(_setting("brand", key, f"brand_{key}", "") for key in ("name", "headline", "subline")),
    _setting("brand", "contact", "brand_contact", [], _lines, " | ".join),
    *(_file("brand", key, f"brand_{key}", "brand") for key in ("logo", "font")),
    *(_colour(*pair) for pair in COLOURS.items()),
)  # fmt: skip
_past: dict[tuple[Tour, Path, str], tuple[Any, list[Any]]] = {}
"""By field: the file's latest value, and the panel's values since the file was last changed elsewhere."""


async def sync(tour: Tour) -> bool:
    """Return whether it wrote anything."""
    project = tour.project
    saved = await link.run("read_settings", project=project)
    agreed, changed, pasts = _agreed(tour), dict[str, Any](), {}
    shown = {field.name: field.read(tour) for field in _FIELDS if field.can_show(tour)}
    fields = [field for field in _FIELDS if field.name in shown]
    for field in fields:
        last, values = _past.get((tour, project, field.name), (None, []))
        past = pasts[field.name] = values if last == field.within(saved) else []
        undone = shown[field.name] in past and shown[field.name] != past[-1]
        # A project with no brand kit takes the panel's.
        if undone or shown[field.name] != (agreed[field.name] if saved[field.document] else field.default):
            changed.setdefault(field.document, dict(saved[field.document] or {}))[field.key] = shown[field.name]
    if changed:
        saved = await link.run("write_settings", project=project, **changed)
    for field in fields:
        await tasks.breathe()
        value, now = field.within(saved), shown[field.name]
        # The artist may have changed it again meanwhile.
        if value != now and field.can_show(tour) and field.read(tour) == now:
            field.show(tour, value)
            now = field.read(tour)
        agreed[field.name] = now
        _past[tour, project, field.name] = value, [*(other for other in pasts[field.name] if other != now), now]
    tour.settings.agreed = json.dumps(agreed)
    return bool(changed)


def forget_boxes(tour: Tour) -> None:
    """Have the next `sync` read the blur boxes. Those that were deleted along with the home still count."""
    tour.settings.agreed = json.dumps(_agreed(tour) | {_BOXES.name: []})
    _past.pop((tour, tour.project, _BOXES.name), None)


def _agreed(tour: Tour) -> dict[str, Any]:
    return {field.name: field.default for field in _FIELDS} | dict(json.loads(tour.settings.agreed or "{}"))


def load_kit(tour: Tour, file: Path) -> None:
    """Fill the panel from a brand.json. The backend checks it when it is next written."""
    fields = [field for field in _FIELDS if field.document == "brand"]
    before = [getattr(tour.settings, f"brand_{field.key}")[:] for field in fields]
    try:
        kit = json.loads(file.read_bytes())
        if not kit.keys() & {field.key for field in fields}:
            raise ValueError("it has no name, logo or colour")
        for field in fields:
            value = kit.get(field.key, field.default)
            if field.key in ("logo", "font"):
                setattr(tour.settings, f"brand_{field.key}", str(file.parent / value) if value else "")
            else:
                field.show(tour, value)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        for field, value in zip(fields, before, strict=True):
            setattr(tour.settings, f"brand_{field.key}", value)
        raise TourError(
            f"{file} cannot be read as a brand kit ({error}). Choose a project's brand/brand.json."
        ) from None
