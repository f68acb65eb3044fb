"""Puts words to the time that their room is on screen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise, product

import numpy as np

from roomreel.narration.drafts import Drafts, Line
from roomreel.narration.facts import UNPLACED, WHOLE_HOME, has_contact
from roomreel.narration.home import Home, Room, Span
from roomreel.narration.script import LONGEST_TEXT, Chapter, Cue, Script

HURRY = 1.12
"""How much faster than its own pace the voice may speak to fit."""
_LEAD_IN, _LEAD_OUT = 0.3, 0.15
_STEPPING_IN = 0.8
"""Seconds from where a doorway is thought to be until the camera is surely through it."""
_LOOKING_ON = 0.2
"""The share of a walk through a room in which the camera already looks into the next."""
_BREATH, _UNHURRIED = 0.4, 7.0
"""Seconds after a cue's last word, and that a stay must have for each claim to give each a sentence of its own."""
_SHORTEST_CHAPTER = 2.0

Moments = Callable[[str], Iterable[float]]
"""From a photo to the seconds at which the film shows what it does."""


def fit_script(
    drafts: Drafts, home: Home, spans: Sequence[Span], seconds_of: Callable[[str], float], moments: Moments
) -> Script:
    """As much of each room's drafts as there is time to say: in one cue, or spread over a long stay in several."""
    general = [line for line in drafts.rooms.get(WHOLE_HOME, ()) if not has_contact(line.text)]
    cues: list[Cue] = []
    for room, index, start, end in speaking_times(home, spans):
        lines = [line for line in true_lines(drafts, room, spans[:index]) if not has_contact(line.text)]
        if not cues:  # The film opens on the facts of the home, even if less is then said of its first room.
            lines += general
        if spans[index].is_long:
            parts = _spread(lines, general, start, end, seconds_of, moments)
        else:
            parts = _at_once(lines, general, start, end, seconds_of)
        for number, (said, first, last) in enumerate(parts, 1):
            general = [line for line in general if line not in said]
            cue = Cue(
                id=room.id if number == 1 else f"{room.id}+{number}",
                start=round(first, 3),
                end=round(last, 3),
                room=room.name or room.id,
                text=text_of(said),
                photos=list(dict.fromkeys(photo for line in said for photo in line.photos)) or room.photos[:1],
            )
            cues.append(cue)
    return Script(cues=cues, chapters=chapters_of(home, spans), timed_for=list(spans)).sealed()


def unspoken(drafts: Drafts, script: Script) -> dict[str, str]:
    """The user's facts, of the home or of a known room, that are in no cue. Each has why, as the end of a sentence."""
    said, left = " ".join(cue.text for cue in script.cues), {}
    shown = {WHOLE_HOME, *(span.room for span in script.timed_for)}
    for room, lines in drafts.rooms.items():
        for fact in (line.text for line in lines if line.role == "given" and line.text not in said):
            if room in shown and has_contact(fact):
                left[fact] = "is only in the summary, as the unbranded cut has the same voice and may give no contact"
            elif room in shown:
                left[fact] = (
                    "is only in the summary, for want of time. Shorten it, or lengthen a shot in the storyboard"
                )
            elif room != UNPLACED:
                left[fact] = f"is not used, as the film does not show the room '{room}'"
    return left


def speaking_times(home: Home, spans: Sequence[Span]) -> Iterator[tuple[Room, int, float, float]]:
    """Each room with the index of the span in which it is spoken of, and the seconds that its cue must lie within."""
    rooms = {room.id: room for room in home.rooms}
    for index in _main_visits(spans):
        span, following = spans[index], rooms.get(spans[index + 1].room) if index + 1 < len(spans) else None
        if room := rooms.get(span.room):
            walks_on = following and following.entry and following.entry.after == room.id
            spare = _LOOKING_ON * (span.end - span.start) if walks_on else _LEAD_OUT
            walked_in = index and room.entry and room.entry.after == spans[index - 1].room
            yield room, index, span.start + (_STEPPING_IN if walked_in else _LEAD_IN), span.end - spare


def true_lines(drafts: Drafts, room: Room, earlier: Sequence[Span]) -> list[Line]:
    """A room's lines, without those that tell of a way by which the film does not come."""
    before, after = [None, None, *(span.room for span in earlier)][-2:]
    return [
        line
        for line in drafts.rooms.get(room.id, ())
        if not line.entry or (line.entry.after == after and (line.entry.before == before or not line.entry.side))
    ]


def fullest(lines: Sequence[Line]) -> list[Line]:
    """All that there is to say, once."""
    return _chosen(lines, (), lambda _: True)


def text_of(lines: Sequence[Line]) -> str:
    return " ".join(line.text for line in lines)


def chapters_of(home: Home, spans: Sequence[Span]) -> list[Chapter]:
    names = {room.id: room.name for room in home.rooms}
    shown = [span for span in spans if names.get(span.room) and span.end - span.start >= _SHORTEST_CHAPTER]
    starts = shown[:1] + [span for last, span in pairwise(shown) if span.room != last.room]
    return [Chapter(start=round(span.start, 3) if n else 0, title=names[span.room]) for n, span in enumerate(starts)]


def _main_visits(spans: Sequence[Span]) -> Iterator[int]:
    """For each room, its first span that is not just a glimpse beside its longest."""
    longest: dict[str, float] = {}
    for span in spans:
        longest[span.room] = max(longest.get(span.room, 0), span.end - span.start)
    for index, span in enumerate(spans):
        if span.room in longest and span.end - span.start >= 0.6 * longest[span.room]:
            del longest[span.room]
            yield index


def _at_once(
    lines: Sequence[Line], general: Sequence[Line], start: float, end: float, seconds_of: Callable[[str], float]
) -> list[tuple[list[Line], float, float]]:
    def fits(some: Sequence[Line]) -> bool:
        return len(text := text_of(some)) <= LONGEST_TEXT and seconds_of(text) <= HURRY * (end - start)

    said = _chosen(lines, general, fits)
    return [(said, start, min(end, start + seconds_of(text_of(said)) + _BREATH))] if said else []


def _spread(
    lines: Sequence[Line],
    general: Sequence[Line],
    start: float,
    end: float,
    seconds_of: Callable[[str], float],
    moments: Moments,
) -> list[tuple[list[Line], float, float]]:
    """A cue for each line. The first opens the stay, and the others come evenly, or while their things are in view."""
    length = cache(lambda text: seconds_of(text) + _BREATH)
    singles = [line for line in lines if len(line.claims) < 2]
    if _claims(singles) == _claims(lines) and end - start >= _UNHURRIED * len(_claims(lines)):
        lines = singles
    if not (said := _chosen(lines, general, lambda some: sum(length(line.text) for line in some) <= end - start)):
        return []
    places, wishes = np.linspace(start, end, len(said), endpoint=False)[1:].tolist(), {0: start}
    for number, line in enumerate(said[1:], 1):
        seen = (moment for photo in line.photos for moment in moments(photo) if start <= moment <= end)
        if pairs := list(product((moment - length(line.text) / 2 for moment in seen), places)):
            wish, place = min(pairs, key=lambda pair: abs(pair[0] - pair[1]))
            wishes[number] = max(wish, start)
            places.remove(place)
    wishes |= zip((number for number in range(len(said)) if number not in wishes), places, strict=True)
    # Each waits for the one before, and leaves time for those after.
    parts, free, needed = [], start, sum(length(line.text) for line in said)
    for number in sorted(wishes, key=wishes.__getitem__):
        first, seconds = max(free, min(wishes[number], end - needed)), length(said[number].text)
        free, needed = first + seconds, needed - seconds
        parts.append(([said[number]], first, free))
    return parts


def _claims(lines: Sequence[Line]) -> set[str]:
    return {claim for line in lines for claim in line.claims}


def _chosen(lines: Sequence[Line], general: Sequence[Line], fits: Callable[[Sequence[Line]], bool]) -> list[Line]:
    """The user's facts come before what was seen, even if the lead must shrink to the room's name for them."""
    leads, given, more = ([line for line in lines if line.role == role] for role in ("lead", "given", "more"))
    openings = [[lead] for lead in leads] + [[]]
    tries = (opening + first for first in [*([fact] for fact in given), []] for opening in openings)
    said = next((some for some in tries if some and fits(some)), [])
    for line in [*given, *general, *(more if said and said[0].role == "lead" else ())]:
        if line not in said and _claims(said).isdisjoint(line.claims) and fits([*said, line]):
            said.append(line)
    return sorted(said, key=lambda line: ("lead", "more", "given").index(line.role))
