"""`narration/drafts.json`: sentences about each room, long and short, for the script to choose from."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from pydantic import BaseModel

from roomreel.core.progress import Progress
from roomreel.core.project import Versioned
from roomreel.narration.claims import Claim
from roomreel.narration.home import OUTDOORS, Entry, Room
from roomreel.narration.kinds import KINDS
from roomreel.narration.wording import CLOSING, ENDINGS, POINTING, SHAPING, VERBS, Notes, listed, pattern, stated

Write = Callable[[Notes, set[str], set[str]], list[str]]
"""From notes, words to avoid and words not to start with, to sentences."""
Propose = Callable[[Room, Notes], str]
"""A trained narrator's text about a room."""
_TASK = "Writing the narration"
_LEAD, _ROOM = 3, "<room>"
_INDOORS = {"in", "step into", "the room", *POINTING, *CLOSING}
_REMEMBERED = 3
"""Rooms, or sentences of a long stay, within which no verb comes again."""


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
    long_stays: Collection[str] = (),
) -> Drafts:
    """The rooms of `long_stays` also get a sentence for each claim alone."""
    desk = _Desk(write)
    lines = {room: [Line(text=fact, role="given") for fact in own] for room, own in facts.items()}
    for done, room in enumerate(progress.track(_TASK, rooms, len(rooms))):
        report = partial(progress.update, _TASK, done / len(rooms))
        own = claims.get(room.id, ())
        styled = list(_styled(room, own, propose)) if propose and own else []
        plain = [
            line for line in desk.lines(room, own, room.id in long_stays, report) if not styled or line.role == "lead"
        ]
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

    def lines(self, room: Room, claims: Sequence[Claim], long_stay: bool, report: Callable[[], None]) -> list[Line]:
        """`report` is called before each sentence, which is where a job can stop."""
        claims, name, way = self._fresh(claims), self._name(room), self._way(room.entry)
        ways, avoid = [way, ""] if way else [""], set(_INDOORS) if room.kind in {*OUTDOORS, "stairs"} else set()
        stale = avoid.union(*self.verbs[-_REMEMBERED:])
        not_first = {name if opening == _ROOM else opening for opening in self.openings[-1:]}
        not_first |= {"in"} & set(self.openings[-3:])

        def write(own: Sequence[Claim], name: str, way: str, avoid: set[str], *, tersely: bool = False) -> Line:
            report()
            notes = Notes(tuple(claim.phrase for claim in own), name, way)
            texts = self._sentences(notes, avoid, {"in"} if tersely else not_first)
            return _line(min(texts, key=len) if tersely else texts[0], own, room, notes)

        full = [write(claims[:_LEAD], name, one, stale) for one in ways if claims]
        short = [write(some, name, "", stale, tersely=True) for some in _abridged(claims)]
        more: list[Line] = []
        for some in (claims[n : n + _LEAD] for n in range(_LEAD, len(claims), _LEAD)):
            if len(some) > 1 or not long_stay:
                more.append(write(some, "", "", stale | _turns_in(full + short + more)))
        singles: list[Line] = []
        if long_stay and len(claims) > 1:
            short[-1:] = [write(claims[:1], name, one, avoid) for one in ways]
            for claim in claims[1:]:  # None of these is a last word.
                recent = _turns_in([short[-1], *singles][-_REMEMBERED:])
                singles.append(write([claim], "", "", {*avoid, *recent, *SHAPING, *CLOSING}))
        self._remember(full, more, Notes(tuple(claim.phrase for claim in claims), name, way))
        bare = [_line(listed(notes := Notes((), name, one)), (), room, notes) for one in ways if room.name]
        return [*full, *short, *more, *singles, *bare]

    def _fresh(self, claims: Sequence[Claim]) -> list[Claim]:
        """What has been said least comes first, and what has been said twice only opens a room."""
        claims = sorted(claims, key=lambda claim: self.said[claim.phrase])
        claims = [*claims[:_LEAD], *(claim for claim in claims[_LEAD:] if self.said[claim.phrase] < 2)]
        self.said.update(claim.phrase for claim in claims)
        return claims

    def _name(self, room: Room) -> str:
        """A second "the bedroom" would sound like the first again, and "another" would count rooms."""
        self.said[name := spoken_name(room)] += 1
        return name if self.said[name] == 1 or room.entry else re.sub("^the ", "this ", name)

    def _way(self, entry: Entry | None) -> str:
        self.said[way := way_to(entry)] += 1
        return way if self.said[way] % 2 else way.replace("to the", "on the")

    def _remember(self, full: Sequence[Line], more: Sequence[Line], notes: Notes) -> None:
        """Not the other lines, which are seldom heard."""
        for first in (line.text.casefold() for line in full[:1]):
            self.openings.append(_ROOM if first.startswith(notes.room.casefold()) else first.split()[0])
        self.verbs.append(_turns_in([*full, *more]))
        self.patterns |= {pattern(line.text, notes) for line in (*full, *more)}

    def _sentences(self, notes: Notes, avoid: set[str], not_first: set[str]) -> list[str]:
        """The best few that say just the notes, and are built unlike any before if that can be."""
        texts = (
            (self.write(notes, avoid, not_first) or self.write(notes, avoid & _INDOORS, set())) if self.write else []
        )
        true = [text for text in texts if sorted(stated(text, notes.phrases) or ()) == sorted(notes.phrases)]
        return ([text for text in true if pattern(text, notes) not in self.patterns] or true or [listed(notes)])[:4]


def _abridged(claims: Sequence[Claim]) -> list[Sequence[Claim]]:
    """Ever less for a lead to say. The first claim is the most telling, and is always kept."""
    shortest = sorted(claims[1 : _LEAD + 2], key=lambda claim: len(claim.phrase))[: _LEAD - 1]
    briefest = [*claims[:1], *(claim for claim in claims if claim in shortest)]
    return [briefest, claims[:2], claims[:1]] if len(claims) > 2 else [claims[:1]] if len(claims) == 2 else []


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


def _turns_in(lines: Sequence[Line]) -> set[str]:
    said = " ".join(line.text for line in lines).casefold()
    return {verb for verb in (*VERBS, *ENDINGS) if re.search(rf"(?<!there )\b{verb}\b", said)}
