"""Puts words to the time that their room is on screen."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from roomreel.narration.drafts import Drafts, Line
from roomreel.narration.facts import WHOLE_HOME, has_contact
from roomreel.narration.home import Home, Room, Span
from roomreel.narration.script import Chapter, Cue, Script, Unused

HURRY = 1.12
"""How much faster than its own pace the voice may speak to fit."""
_LEAD_IN, _LEAD_OUT = 0.3, 0.15
_STEPPING_IN = 0.8
"""Seconds from where a doorway is thought to be until the camera is surely through it."""
_LOOKING_ON = 0.2
"""The share of a walk through a room in which the camera already looks into the next."""
_SHORTEST_CHAPTER = 2.0


def fit_script(drafts: Drafts, home: Home, spans: Sequence[Span], seconds_of: Callable[[str], float]) -> Script:
    """A cue for each room, with as much of its drafts as there is time to say."""
    general, cues = [line for line in drafts.rooms.get(WHOLE_HOME, ()) if not has_contact(line.text)], []
    for room, index, start, end in speaking_times(home, spans):

        def fits(lines: Sequence[Line], time: float = end - start) -> bool:
            return seconds_of(text_of(lines)) <= HURRY * time

        lines = [line for line in true_lines(drafts, room, spans[:index]) if not has_contact(line.text)]
        if said := _chosen(lines, general, fits):
            general = [line for line in general if line not in said]
            photos = list(dict.fromkeys(photo for line in said for photo in line.photos)) or room.photos[:1]
            text, name = text_of(said), room.name or room.id
            end = min(end, start + seconds_of(text) + 0.4)
            cues.append(Cue(id=room.id, start=round(start, 3), end=round(end, 3), room=name, text=text, photos=photos))
    return Script(cues=cues, chapters=chapters_of(home, spans), timed_for=list(spans)).sealed()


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


def moved_script(script: Script, home: Home, spans: Sequence[Span]) -> Script:
    """The user's own cues, each moved with its room. Those of rooms no longer shown are kept among `unused`."""
    if not script.timed_for:
        return script.model_copy(update={"timed_for": list(spans)})
    cues: list[Cue] = []
    unused = []
    for old in [*(_placed(cue, script.timed_for) for cue in script.cues), *script.unused]:
        visits = [span for span in spans if span.room == old.span.room]
        moved = visits and _moved(old.cue, old.span, visits[min(old.visit, len(visits) - 1)])
        if moved and all(moved.end <= other.start + 1e-3 or other.end <= moved.start + 1e-3 for other in cues):
            cues.append(moved)
        else:
            unused.append(old)
    return Script(cues=cues, chapters=chapters_of(home, spans), timed_for=list(spans), unused=unused)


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


def _chosen(lines: Sequence[Line], general: Sequence[Line], fits: Callable[[Sequence[Line]], bool]) -> list[Line]:
    """The user's facts come before what was seen, even if the lead must shrink to the room's name for them."""
    leads, given, more = ([line for line in lines if line.role == role] for role in ("lead", "given", "more"))
    openings = [[lead] for lead in leads] + [[]]
    tries = (opening + first for first in [*([fact] for fact in given), []] for opening in openings)
    said = next((some for some in tries if some and fits(some)), [])
    for line in [*given, *general, *(more if said and said[0].role == "lead" else ())]:
        known = {claim for one in said for claim in one.claims}
        if line not in said and known.isdisjoint(line.claims) and fits([*said, line]):
            said.append(line)
    return sorted(said, key=lambda line: ("lead", "more", "given").index(line.role))


def _placed(cue: Cue, spans: Sequence[Span]) -> Unused:
    index = max(range(len(spans)), key=lambda n: min(spans[n].end, cue.end) - max(spans[n].start, cue.start))
    return Unused(cue=cue, span=spans[index], visit=sum(span.room == spans[index].room for span in spans[:index]))


def _moved(cue: Cue, old: Span, new: Span) -> Cue:
    scale = min(1, (new.end - new.start) / max(old.end - old.start, 1e-3))
    start = max(0, new.start + (cue.start - old.start) * scale)
    end = max(new.start + (cue.end - old.start) * scale, start + 0.01)
    return cue.model_copy(update={"start": round(start, 3), "end": round(end, 3)})
