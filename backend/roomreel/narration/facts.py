"""What the user says of the home, in `facts.txt` and in file names. It is used as given, and outranks what is seen."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_text
from roomreel.core.progress import Progress
from roomreel.narration.claims import Claim
from roomreel.narration.home import Home, Room
from roomreel.narration.naming import kind_called, labels_of
from roomreel.narration.wording import says_who

WHOLE_HOME, UNPLACED = "", "?"
"""In place of a room's id. Facts of a room that cannot be told would be false over another, so they are not spoken."""
_MOST_BYTES, _LONGEST_FACT = 100_000, 1000
_CONTACT = re.compile(r"\S@\w|https?:|www\.|\.com\b|(\d[ ().-]{0,2}){9}", re.IGNORECASE)
_EVERYWHERE = re.compile(r"\b(throughout|every(where)?|each|all|no)\b", re.IGNORECASE)
_OTHER_ROOMS = re.compile(r"room\b|\b(annexe?|conservatory|office|orangery|sauna|shed|studio|suite|workshop)\b", re.I)
_ALSO_CALLED = {
    "floor": "floor|carpet|laminate|vinyl|parquet|hardwood",
    "countertops": "counter|worktop",
    "cabinets": "cabinet|cupboard|vanity|units",
    "bath": "bath(?! ?room)|tub",
    "fireplace": "fire|stove",
}
"""By topic, where its own name is not enough."""


def read_facts(file: Path) -> list[str]:
    """One fact a line. Bullets, blank lines and lines that start with "# " are passed over."""
    if not file.is_file():
        raise RoomreelError(f"{file} is not a file. Name a text file with one fact a line.")
    if file.stat().st_size > _MOST_BYTES:
        raise RoomreelError(f"{file} is over {_MOST_BYTES // 1000} kB. Give a text file with one short fact a line.")
    text = read_text(file)
    if "\0" in text:
        raise RoomreelError(f"{file} is not plain UTF-8 text. Save it as that.")
    lines = [re.sub(r"^[-*\N{BULLET}] ", "", " ".join(line.split())) for line in text.splitlines()]
    if long := next((number for number, line in enumerate(lines, 1) if len(line) > _LONGEST_FACT), None):
        raise RoomreelError(f"Line {long} of {file} is over {_LONGEST_FACT} characters. Put one fact on each line.")
    return [line for line in lines if line and not line.startswith("# ")]


def facts_by_room(lines: Sequence[str], home: Home, shown: Collection[str], progress: Progress) -> dict[str, list[str]]:
    """Sentences by room id, with those of no room under `WHOLE_HOME`. A line starts with its room and a colon."""
    given = []
    for line in lines:
        head, _, rest = (part.strip() for part in line.partition(":"))
        rooms = _rooms_called(head, home) if rest else []
        if len(rooms) == 1:
            given.append((rooms[0].id, rest))
        elif rooms or (rest and _is_of_a_room(head)):
            known = ", ".join(f"{room.id} ({room.photos[0]})" for room in rooms or home.rooms)
            cause = "may be several rooms" if rooms else "is no room's name"
            progress.note(f"'{line}' is in the summary but not spoken: '{head}' {cause}. Start it with one of {known}")
            given.append((UNPLACED, line))
        else:
            given.append((WHOLE_HOME, line))
    room_of = home.room_of()
    labels = {photo: label for photo, label in labels_of(room_of).items() if photo in shown}
    given += [(room_of[photo].id, fact) for photo, label in labels.items() for fact in label.facts]
    facts: dict[str, list[str]] = {}
    for room, fact in dict.fromkeys(given):
        if says_who(fact):
            progress.note(f"Left out '{fact}': a listing describes the home, and never who should live in it")
        else:
            facts.setdefault(room, []).append(_sentence(fact))
    return facts


def has_contact(fact: str) -> bool:
    """The unbranded cut has the same voice, so these stay in the summary."""
    return bool(_CONTACT.search(fact))


def unopposed(claims: Sequence[Claim], facts: Mapping[str, Sequence[str]], room: str) -> list[Claim]:
    """A room's claims on the topics that the user has not spoken of, for it or for every room."""
    said = " ".join([*facts.get(room, ()), *filter(_EVERYWHERE.search, facts.get(WHOLE_HOME, ()))]).casefold()

    def covered(claim: Claim) -> bool:
        thing = re.escape(claim.phrase.casefold().split()[-1].removesuffix("s"))
        return bool(re.search(rf"\b({_ALSO_CALLED.get(claim.topic, thing)}|{thing})", said))

    return [claim for claim in claims if not covered(claim)]


def _rooms_called(name: str, home: Home) -> list[Room]:
    exact = [room for room in home.rooms if name.casefold() in (room.id.casefold(), room.name.casefold())]
    alone = len(name.split()) == 1 and not name.endswith("s")  # Not "Bedrooms: 3", nor "Kitchen size: 4 m".
    return exact or [room for room in home.rooms if alone and room.kind == kind_called(name)]


def _is_of_a_room(head: str) -> bool:
    """As "Master bedroom" is, and "Bedrooms" or a sentence that has a colon is not."""
    return len(head.split()) <= 4 and bool(kind_called(head) or _OTHER_ROOMS.search(head))


def _sentence(fact: str) -> str:
    first = fact.split()[0]
    text = fact[0].upper() + fact[1:] if first.isalpha() and first.islower() else fact
    return text if text[-1] in ".!?\N{IDEOGRAPHIC FULL STOP}" else f"{text}."
