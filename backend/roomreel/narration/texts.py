"""The narration's files for reading: captions, chapter marks and the listing's summary. Users' text stays text."""

import html
import re
import textwrap
from collections.abc import Callable, Sequence

import numpy as np
import pysubs2

from roomreel.narration.drafts import Drafts
from roomreel.narration.facts import UNPLACED, WHOLE_HOME
from roomreel.narration.home import Home, Span
from roomreel.narration.script import Chapter, Cue
from roomreel.narration.timing import fullest, text_of, true_lines

_LINE = 42
"""Characters in a caption's line, of which it has two."""
_JOINER = "\N{WORD JOINER}"


def srt(cues: Sequence[Cue]) -> str:
    """SRT has no escapes, so an invisible character keeps players from reading a tag."""
    return _captions(cues, "srt", lambda text: re.sub(r"([<{\\]|--(?=>))", rf"\1{_JOINER}", text))


def vtt(cues: Sequence[Cue]) -> str:
    return _captions(cues, "vtt", lambda text: html.escape(text, quote=False).replace("\\", f"\\{_JOINER}"))


def chapter_list(chapters: Sequence[Chapter]) -> str:
    """As video sites read them from a description."""
    return "".join(
        f"{int(one.start) // 60}:{int(one.start) % 60:02} {' '.join(one.title.split())}\n" for one in chapters
    )


def summary(drafts: Drafts, home: Home, spans: Sequence[Span]) -> str:
    """The user's facts about the home, then a paragraph for each room of the film, in its order."""
    paragraphs = [text_of([*drafts.rooms.get(WHOLE_HOME, ()), *drafts.rooms.get(UNPLACED, ())])]
    rooms = {room.id: room for room in home.rooms}
    for index, span in enumerate(spans):
        if room := rooms.pop(span.room, None):
            paragraphs.append(text_of(fullest(true_lines(drafts, room, spans[:index]))))
    escaped = (re.sub(r"([][\\`*_<>~|]|&(?=\S+;)|^[#+-])", r"\\\1", text) for text in paragraphs if text)
    return "\n".join(f"{text}\n" for text in escaped)


def _captions(cues: Sequence[Cue], kind: str, escape: Callable[[str], str]) -> str:
    captions = pysubs2.SSAFile()
    for cue in cues:
        pieces = [piece for sentence in re.split(r"(?<=\w{3}[.!?])\s+", cue.text) for piece in _screens(sentence)]
        shares = np.cumsum([0, *map(len, pieces)]) / max(sum(map(len, pieces)), 1)
        times = np.round(1000 * (cue.start + shares * (cue.end - cue.start))).astype(int).tolist()
        for piece, start, end in zip(pieces, times, times[1:], strict=False):
            captions.append(pysubs2.SSAEvent(start, end, text=escape(piece)))
    return captions.to_string(kind, keep_ssa_tags=True)


def _screens(sentence: str) -> list[str]:
    """Pairs of lines, evenly filled."""
    text = " ".join(sentence.split())
    narrowest = min(max(map(len, text.split()), default=1), _LINE)
    lines = min((textwrap.wrap(text, width) for width in range(narrowest, _LINE + 1)), key=len)
    return ["\n".join(lines[first : first + 2]) for first in range(0, len(lines), 2)]
