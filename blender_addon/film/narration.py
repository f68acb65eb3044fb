"""The narration in Blender: captions as strips to edit, chapters as markers, and the summary as a text block."""

import json
from typing import Any

import bpy

from .. import compat, filepaths, tasks
from ..compat import Strip
from ..errors import TourError
from ..filepaths import OURS
from ..tour import Tour, rate_of
from . import layers, strips
from .strips import FIRST_FRAME


def read_script(tour: Tour) -> dict[str, Any]:
    """The backend has checked the file by the time that this is called."""
    file = tour.project / "narration" / "script.json"
    script = json.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    return {"cues": [], "chapters": [], "unused": []} | script


def captions(tour: Tour) -> list[Strip]:
    """The add-on's, and any text strip that the artist has put on their channel. In the order of time."""
    if not tour.settings.film:
        return []
    texts = [strip for strip in compat.all_strips(tour.film) if strip.type == "TEXT"]
    found = [one for one in texts if strips.role(one) == "caption" or one.channel == strips.channel("caption")]
    return sorted(found, key=lambda strip: strips.frames(strip).start)


def changes(tour: Tour) -> set[str]:
    """What the artist has done to the captions since they were spoken: changed their "words" or their "times"."""
    if not tour.settings.film:
        return set()
    laid, found = _laid(tour), captions(tour)
    marks = [strip.get(OURS) for strip in found]
    changed = {"times"} if len(marks) != len(laid) or set(marks) != set(laid) else set()
    for strip in found:
        if before := laid.get(strip.get(OURS)):
            changed |= set() if layers.has_text_as_laid(strip, before["text"]) else {"words"}
            changed |= set() if strips.frames(strip) == range(*before["frames"]) else {"times"}
    return changed


def edited_cues(tour: Tour) -> list[dict[str, Any]]:
    """The captions as cues. Those that the artist added, copied or split off get ids of their own."""
    laid, cues, fps = _laid(tour), list[dict[str, Any]](), rate_of(tour.film)
    taken = {mark.partition(":")[2] for mark in laid} | set(map(strips.identifier, captions(tour)))
    for strip in captions(tour):
        before, name = laid.get(strip.get(OURS)), strips.identifier(strip)
        text = before["text"] if before and layers.has_text_as_laid(strip, before["text"]) else strip.text
        if not name or any(cue["id"] == name for cue in cues):
            taken.add(name := next(f"added-{n}" for n in range(1, len(taken) + 2) if f"added-{n}" not in taken))
        start, end = (
            max(0, frame - FIRST_FRAME) / fps for frame in (strips.frames(strip)[0], strips.frames(strip).stop)
        )
        cues.append({"id": name, "start": start, "end": end, "text": text, "strip": strip.name})
    return cues


def mark_spoken(tour: Tour, cues: list[dict[str, Any]]) -> None:
    """Take the captions that made `cues` for the add-on's own from now on."""
    film, fps = tour.film, rate_of(tour.film)
    laid = {mark: one for mark, one in strips.memory(film).get("layers", {}).items() if mark not in _laid(tour)}
    for cue in cues:
        start, end = (FIRST_FRAME + round(cue[name] * fps) for name in ("start", "end"))
        layer = layers.Layer("caption", cue["id"], range(start, end), text=cue["text"])
        if strip := strips.named(film, cue["strip"]):
            strip[OURS], laid[layer.mark] = layer.mark, layer.record
    strips.remember(film, layers=laid)


def tell_of_unused(tour: Tour, script: dict[str, Any]) -> None:
    """Call it while the strips of those captions are still there."""
    laid = _laid(tour)
    for cue in (one["cue"] for one in script["unused"]):
        if f"caption:{cue.get('id')}" in laid:
            tasks.note(f"Your caption '{cue['text']}' is set aside until its room has time for it in the film again")


def mark_chapters(tour: Tour, chapters: list[tuple[str, int]]) -> None:
    """`chapters` are titles with frames of the film. Markers that the artist added, moved or renamed stay."""
    film = tour.film
    laid, now = strips.memory(film).get("markers", []), [[name, FIRST_FRAME + frame] for name, frame in chapters]
    for marker in [marker for marker in film.timeline_markers if [marker.name, marker.frame] in laid]:
        if [marker.name, marker.frame] not in now:
            film.timeline_markers.remove(marker)
    for name, frame in now:
        if [name, frame] not in laid:
            film.timeline_markers.new(name, frame=frame).select = False
    strips.remember(film, markers=now)


def sync_summary(tour: Tour) -> None:
    """Write the artist's changes to the text block into summary.md, or else read the file into the text block."""
    file, text = tour.writable("narration") / "summary.md", tour.settings.summary
    try:
        saved = file.read_text(encoding="utf-8-sig") if file.exists() else None
    except UnicodeDecodeError:
        raise TourError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    if text and text.as_string() != text.get(OURS) and saved is not None:
        if saved not in (text.get(OURS), text.as_string()):
            file.rename(filepaths.spare_name(file))
        filepaths.write_whole(file, text.as_string())
    elif saved is not None and (not text or saved != text.as_string()):
        text = tour.settings.summary = text or bpy.data.texts.new("Listing Summary")
        text.from_string(saved)
        text.cursor_set(0)
    if text and saved is not None:
        text[OURS] = text.as_string()


def _laid(tour: Tour) -> dict[str, Any]:
    return {
        mark: one for mark, one in strips.memory(tour.film).get("layers", {}).items() if mark.startswith("caption:")
    }
