"""What may follow what in a sentence. It rules out a small model's slips, and links that would make a claim."""

from collections.abc import Sequence

from roomreel.narration.wording import (
    ADDING,
    ARRIVING,
    CLOSING,
    ENDINGS,
    OWNING,
    PAIRING,
    PLACES,
    POINTING,
    SHAPING,
    VERBS,
    Notes,
)


def followers(words: Sequence[str], notes: Notes) -> list[str]:
    """The phrases that can come next, with "." for the end."""
    facts = [fact for fact in notes.claims if fact not in words]
    room, way = ([phrase] if phrase and phrase not in words else [] for phrase in (notes.room, notes.way))
    end = [] if facts or room or way else ["."]
    last, run = words[-1] if words else "", _list_so_far(words, notes)
    owning = [verb for verb in OWNING if verb not in PAIRING or len(facts) > 1]
    subject = room or (["it", *PLACES] if not notes.room else [])
    has_verb = any(word in VERBS for word in words)

    if not words:
        return way or [*facts, *subject, *POINTING, *(["in", "next", *ARRIVING[:3]] if room else [])]
    if last in (notes.way, "next"):
        return [",", "is", "lies"] if room else [","]
    if last in ("there is", "there are"):
        agreeing = [fact for fact in facts if _is_plural([fact]) == (last == "there are")]
        return agreeing + ["also"] * bool(agreeing and not notes.room)
    if last == "also" and words[-2] in ("there is", "there are"):
        return followers(words[:-1], notes)[:-1]
    if last in (*OWNING, *POINTING, *ADDING) or (last == "also" and has_verb):
        return facts
    if last in ("in", *ARRIVING):
        return room
    if last in SHAPING:
        return room or list(ENDINGS)
    if last in CLOSING:
        return ["in"] if room else end
    if last in ("it", "also", "which") or (last in (notes.room, *PLACES) and not has_verb and "in" not in words):
        return owning + ["also"] * (last != "also" and not notes.room)
    if last == "where":
        return list(POINTING)
    if last in (notes.room, *ENDINGS, "too"):
        return [","] if facts else end
    if run:
        if facts or not _is_whole(run):
            return _after_facts(words, run, facts)
        if not has_verb:
            return _agreeing(run, notes)
        return ["in"] if room else end + ["too"] * (not notes.room and "also" not in words)
    if has_verb:  # "We reach the hall,"
        return ["with", "which", "where"]
    return [*POINTING] if not room else [*room, *facts, *POINTING, *ARRIVING[:3]]


def _after_facts(words: Sequence[str], run: Sequence[str], facts: Sequence[str]) -> list[str]:
    """Links that go on with a list."""
    if not facts:
        return []
    joined, extended = "and" in run, not set(run).isdisjoint(ADDING[2:])
    if run[-1] == ",":
        closing = [] if extended or not _is_whole(run[:-1]) or not any(word in VERBS for word in words) else ADDING[2:]
        more = facts if set(run).isdisjoint(ADDING) and len(facts) > 1 else ()
        return [*closing, *more, *(["and"] if len(facts) == 1 and not joined and len(run) > 2 else ())]
    # Elsewhere, "a vanity with twin sinks" would be a claim of its own.
    if len(run) == 1 and not set(PAIRING).isdisjoint(words):
        return ["with"]
    return [",", *(() if joined else ["and"])]


def _is_whole(run: Sequence[str]) -> bool:
    """Whether a list has its "and"."""
    return len(run) < 3 or run[-2] != ","


def _agreeing(run: Sequence[str], notes: Notes) -> list[str]:
    plural = _is_plural([word for word in run if word in notes.claims])
    return [verb for verb in (*SHAPING, *CLOSING) if verb.split()[0].endswith("s") != plural]


def _list_so_far(words: Sequence[str], notes: Notes) -> Sequence[str]:
    """The facts at the end of `words`, with the links between and after them."""
    start = len(words)
    while start and words[start - 1] in (",", *ADDING, *notes.claims):
        start -= 1
    return words[next((n for n in range(start, len(words)) if words[n] in notes.claims), len(words)) :]


def _is_plural(facts: Sequence[str]) -> bool:
    return len(facts) > 1 or (facts[0].endswith("s") and facts[0].split()[0] not in ("a", "an", "space"))
