"""Keeps the cues of an edited script with their rooms when the edit changes."""

from collections.abc import Sequence

from roomreel.narration.home import Home, Span
from roomreel.narration.script import Cue, Script, Unused
from roomreel.narration.timing import chapters_of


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


def _placed(cue: Cue, spans: Sequence[Span]) -> Unused:
    index = max(range(len(spans)), key=lambda n: min(spans[n].end, cue.end) - max(spans[n].start, cue.start))
    return Unused(cue=cue, span=spans[index], visit=sum(span.room == spans[index].room for span in spans[:index]))


def _moved(cue: Cue, old: Span, new: Span) -> Cue:
    scale = min(1, (new.end - new.start) / max(old.end - old.start, 1e-3))
    start = max(0, new.start + (cue.start - old.start) * scale)
    end = max(new.start + (cue.end - old.start) * scale, start + 0.01)
    return cue.model_copy(update={"start": round(start, 3), "end": round(end, 3)})
