"""`narration/drafts.json`: sentences about each room, long and short, for the script to choose from."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel

from roomreel.core.progress import Progress
from roomreel.core.project import Versioned
from roomreel.narration.claims import Claim
from roomreel.narration.home import OUTDOORS, Entry, Room
from roomreel.narration.kinds import KINDS
from roomreel.narration.wording import CLOSING, ENDINGS, POINTING, VERBS, Notes, listed, pattern, stated

Write = Callable[[Notes, set[str], set[str]], list[str]]
"""From notes, words to avoid and words not to start with, to sentences."""
Propose = Callable[[Room, Notes], str]
"""A trained narrator's text about a room."""
_LEAD, _ROOM = 3, "<room>"
_INDOORS = {"in", "step into", "the room", *POINTING, *CLOSING}
_REMEMBERED = 3
"""Rooms within which no verb comes again."""


class Line(BaseModel, extra="forbid"):
    text: str
    role: Literal["lead", "given", "more"] = "lead"
    """One lead opens a room's cue. The user's facts follow, and then more of what was seen."""
    claims: list[str] = []
    photos: list[str] = []
    entry: Entry | None = None
    """It is true only if the film comes this way."""


class Drafts(Versioned, extra="forbid"):
    rooms: dict[str, list[Line]]
    """By id, with the fullest lead first. Facts about the whole home are under the empty id."""


def write_drafts(
    rooms: Sequence[Room],
    claims: Mapping[str, Sequence[Claim]],
    facts: Mapping[str, Sequence[str]],
    write: Write | None,
    propose: Propose | None,
    progress: Progress,
) -> Drafts:
    desk = _Desk(write)
    lines = {room: [Line(text=fact, role="given") for fact in own] for room, own in facts.items()}
    for room in progress.track("Writing the narration", rooms, len(rooms)):
        own = claims.get(room.id, ())
        styled = list(_styled(room, own, propose)) if propose and own else []
        plain = [line for line in desk.lines(room, own) if not styled or line.role == "lead"]
        lines[room.id] = [*styled, *plain, *lines.get(room.id, ())]
    return Drafts(rooms=lines)


def spoken_name(room: Room) -> str:
    """As it stands in a sentence."""
    name = room.name or ("room" if room.kind not in OUTDOORS else KINDS[room.kind].title)
    if name[1:].islower() and room.kind != "unknown" and "'" not in name:
        name = name.lower()
    proper = re.search(r"^the |['\N{RIGHT SINGLE QUOTATION MARK}]s\b|\d$", name, re.IGNORECASE)
    return name if proper else f"the {name}" if room.name or room.kind in OUTDOORS else "this room"


def way_to(entry: Entry | None) -> str:
    if not entry or entry.climb:
        return (entry and entry.climb) or ""
    if entry.side in ("left", "right"):
        return f"through the doorway on the {entry.side}" if entry.doorway else f"to the {entry.side}"
    return "through the doorway" if entry.doorway else "straight ahead" if entry.side else ""


@dataclass
class _Desk:
    """Remembers what it wrote of the rooms before, so as not to write it the same way again."""

    write: Write | None
    verbs: list[set[str]] = field(default_factory=list)
    patterns: set[str] = field(default_factory=set)
    said: Counter[str] = field(default_factory=Counter)
    openings: list[str] = field(default_factory=list)

    def lines(self, room: Room, claims: Sequence[Claim]) -> list[Line]:
        claims = sorted(claims, key=lambda claim: self.said[claim.phrase])
        claims = [*claims[:_LEAD], *(claim for claim in claims[_LEAD:] if self.said[claim.phrase] < 2)]
        name, way, lead = spoken_name(room), way_to(room.entry), claims[:_LEAD]
        self.said.update([way, *(claim.phrase for claim in claims)])
        if way.startswith("to the") and self.said[way] % 2 == 0:
            way = way.replace("to the", "on the")
        avoid = set(_INDOORS) if room.kind in {*OUTDOORS, "stairs"} else set()
        avoid.update(*self.verbs[-_REMEMBERED:])
        not_first = {name if opening == _ROOM else opening for opening in self.openings[-1:]}
        not_first |= {"in"} & set(self.openings[-3:])
        written: list[tuple[str, Notes, Sequence[Claim]]] = []

        def write(own: Sequence[Claim], name: str, way: str = "", *, tersely: bool = False) -> None:
            notes = Notes(tuple(claim.phrase for claim in own), name, way)
            texts = self._sentences(notes, avoid, {"in"} if tersely else not_first)
            written.append((min(texts, key=len) if tersely else texts[0], notes, own))

        if lead and way:
            write(lead, name, way)
        if lead:
            write(lead, name)
            first = written[0][0].casefold()
            self.openings.append(_ROOM if first.startswith(name.casefold()) else first.split()[0])
        if len(lead) > 2:
            shortest = sorted(claims[: _LEAD + 2], key=lambda claim: len(claim.phrase))[:_LEAD]
            write([claim for claim in claims if claim in shortest], name, tersely=True)
            write(lead[:2], name, tersely=True)
        if rest := claims[_LEAD:]:
            avoid |= _turns_in([text for text, *_ in written])
            write(rest, "")
        # The short leads are for want of time, and so seldom heard.
        self.verbs.append(
            _turns_in([text for text, notes, _ in written if notes.room == "" or len(notes.claims) == len(lead)])
        )
        self.patterns |= {pattern(text, notes) for text, notes, _ in written}
        bare = [Notes((), name, way)] * bool(way) + [Notes((), name)] if room.name else []
        written += [(listed(notes), notes, ()) for notes in bare]
        return [_line(text, own, room, notes) for text, notes, own in written]

    def _sentences(self, notes: Notes, avoid: set[str], not_first: set[str]) -> list[str]:
        """The best few that say just the notes, and are built unlike any before if that can be."""
        texts = (
            (self.write(notes, avoid, not_first) or self.write(notes, avoid & _INDOORS, set())) if self.write else []
        )
        true = [text for text in texts if sorted(stated(text, notes.phrases) or ()) == sorted(notes.phrases)]
        return ([text for text in true if pattern(text, notes) not in self.patterns] or true or [listed(notes)])[:4]


def _styled(room: Room, claims: Sequence[Claim], propose: Propose) -> Iterator[Line]:
    """The trained narrator's sentences that stay within the facts, from the first that names the room."""
    notes = Notes(tuple(claim.phrase for claim in claims), spoken_name(room))
    said: set[str] = set()
    for sentence in re.findall(r"\S[^.!?]*[.!?]", propose(room, notes)):
        found = set(stated(sentence, notes.phrases, styled=True) or ())
        own = [claim for claim in claims if claim.phrase in found - said]
        if own and (said or notes.room in found):
            yield _line(sentence, own, room, replace(notes, room="") if said else notes)
            said |= found


def _line(text: str, claims: Sequence[Claim], room: Room, notes: Notes) -> Line:
    return Line(
        text=text,
        role="lead" if notes.room else "more",
        claims=[claim.phrase for claim in claims],
        photos=list(dict.fromkeys(photo for claim in claims for photo in claim.photos)),
        entry=room.entry if notes.way else None,
    )


def _turns_in(texts: Sequence[str]) -> set[str]:
    said = " ".join(texts).casefold()
    return {verb for verb in (*VERBS, *ENDINGS) if re.search(rf"(?<!there )\b{verb}\b", said)}
