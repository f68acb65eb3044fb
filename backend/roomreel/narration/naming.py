"""The room names and facts that users put in file and folder names."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from roomreel.narration.home import Kind
from roomreel.narration.kinds import KINDS

_STREET = r"st|street|rd|road|lane|ln|ave|avenue|drive|dr|way|court|ct|close|place|crescent|terrace|blvd"
_KEYFRAME = re.compile(r"\.\w{3,4}-\d{4}$")
_HASH = re.compile(r"[\da-f]{8,}(-[\da-f]{4,})*(?![a-z])", re.IGNORECASE)
"""It may spell "bed" by chance."""
_NO_ROOM = re.compile(
    r"\W*((\d+\w*|dcim|img|dsc|cam(era)?|photos?|pictures?|pics|images?|videos?|clips?|frames|raw|jpe?g|hdr|mls|web|print"
    r"|(hi|high|low)|res|edit(ed|s)?|exports?|final|originals?|selects?|new|old|folder|untitled|day|shoot|set|part|take"
    r"|drone|i?phone|interiors?|inside|outside|misc|other|(up|down)stairs|ground|first|second|top|floor|level|\w)\b\W*)+"
)
"""A folder's name that says how photos were sorted, and not where they were taken."""
_QUALIFIERS = re.compile(
    r"(master|main|primary|principal|guest|spare|second|third|small|large|front|back|rear|upper|lower|upstairs"
    r"|downstairs|formal|half|full|open|roof|walk in|family|attic|basement|loft)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Label:
    name: str
    kind: Kind | None
    one_room: bool
    """False for `bedroom-3.jpg`, whose number may count photos or bedrooms."""
    facts: tuple[str, ...] = ()


def labels_of(photos: Collection[str]) -> dict[str, Label]:
    """For the photos whose path names a room. The deepest folder that does so counts before the file."""
    paths = {photo: PurePosixPath(unicodedata.normalize("NFC", photo)) for photo in photos}
    shared = set.intersection(*(set(path.parent.parts) for path in paths.values())) if paths else set()
    labels = {}
    for photo, path in paths.items():
        own = _from_file(_HASH.sub("", _KEYFRAME.sub("", path.stem)))
        folders = [label for part in path.parent.parts[::-1] if (label := _from_folder(part, part in shared))]
        if folder := next((label for label in folders if label.kind or not own), None):
            labels[photo] = Label(folder.name, folder.kind, True, folder.facts + (own.facts if own else ()))
        elif own:
            labels[photo] = own
    return labels


def kind_called(text: str) -> Kind | None:
    return next((kind for kind in KINDS if _mention(kind, text)), None)


def clip_of(photo: str) -> str | None:
    """The video that a keyframe came from."""
    stem = photo.removesuffix(".jpg")
    return stem[:-5] if _KEYFRAME.search(stem) else None


def _mention(kind: Kind, text: str) -> re.Match[str] | None:
    """Not in an address, such as 12 Garden Street, nor in a count, such as "3 bed house"."""
    other = rf"{_STREET}|house|home|flat|apartment"
    return re.search(rf"(?<![^\W\d])({KINDS[kind].called})(?![^\W\d])(?! ({other})\b)", text, re.IGNORECASE)


def _split(text: str) -> tuple[str, tuple[str, ...]]:
    """`Kitchen - new oven, gas hob` as its name and its facts. What comes before the name is often an address."""
    parts = [part.strip() for part in re.split(r" [-\N{EN DASH}] |[,;]| with ", text.replace("_", " "))]
    first = next((index for index, part in enumerate(parts) if kind_called(part)), 0)
    facts = (re.sub(r"( \(\d+\)| \d\d?)$", "", part) for part in parts[first + 1 :])
    return parts[first], tuple(fact for fact in facts if _is_fact(fact))


def _is_fact(text: str) -> bool:
    remark = re.search(rf"\b({_STREET}|copy|photo(graphy)? by)\b", text, re.IGNORECASE)
    return bool(re.search(r"[^\W\d]{3}", text)) and not remark and not _NO_ROOM.fullmatch(text.casefold())


def _from_folder(part: str, holds_all: bool) -> Label | None:
    name, facts = _split(part)
    kind = kind_called(name)
    if not kind and (holds_all or _NO_ROOM.fullmatch(name.casefold()) or re.search(rf"\b({_STREET})\b", name, re.I)):
        return None
    name = re.sub(r"^\d+[ .)-]+", "", name)
    return Label(_titled(name), kind, True, facts) if name else None


def _from_file(stem: str) -> Label | None:
    text, facts = _split(stem)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", text)
    mentions = [match for kind in KINDS if (match := _mention(kind, text))]
    if not mentions:
        return None
    start, end = min(match.start() for match in mentions), max(match.end() for match in mentions)
    while before := _QUALIFIERS.search(text[:start].rstrip()):
        start = before.start()
    # Of two numbers, the first counts rooms.
    number = re.match(r" ?(\d)\D+\d", text[end:])
    name = text[start:end] + (f" {number[1]}" if number else "")
    if name.casefold() == "frontal":
        name = KINDS["front"].title
    return Label(_titled(name), kind_called(text), bool(number or start < min(m.start() for m in mentions)), facts)


def _titled(name: str) -> str:
    return (name[0].upper() + name[1:])[:80]
