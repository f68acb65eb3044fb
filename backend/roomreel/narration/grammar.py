"""What may follow what in a sentence. It rules out a small model's slips, and links that would make a claim."""

from collections.abc import Sequence

from roomreel.narration.wording import CLOSING, ENDINGS, OWNING, PAIRING, PLACES, VERBS, Notes

_ADDING = "and", "with", "plus", "along with", "as well as"
_ARRIVING = "is", "lies", "step into", "we reach", "we come to"


def may_follow(words: Sequence[str], word: str, notes: Notes) -> bool:
    last, run = words[-1] if words else ",", _list_so_far(words, notes)
    if last in OWNING:
        return word in notes.claims and (last[:6] != "there " or _is_plural([word]) == (last == "there are"))
    if last == "in":
        return word in (notes.room, *PLACES)
    if word in ("it", "also", "too", *PLACES) and notes.room:
        return False
    if word in notes.claims:
        if last == "," and run:
            return set(run).isdisjoint(_ADDING)
        return last in (",", *_ADDING) or not words
    if last in _ADDING:
        return False
    if last in notes.claims:
        return _may_follow_fact(words, word, run, notes)
    if word == ".":
        return last in (notes.room, notes.way, *ENDINGS, *CLOSING)
    if run:  # After a fact and a comma.
        return (
            _may_follow_fact(words, word, run, notes) if word in _ADDING else words[0] == "with" and word == notes.room
        )
    return word != last and (word not in PAIRING or len(notes.claims) > 1)


def _may_follow_fact(words: Sequence[str], word: str, run: Sequence[str], notes: Notes) -> bool:
    if word == ",":
        return True
    if word == "and":
        return word not in run
    if word == "with":  # "A vanity with twin sinks" is a claim of its own.
        return word not in run and not set(PAIRING).isdisjoint(words)
    if len(run) > 2 and run[-2] == ",":  # The list lacks its "and".
        return False
    if word in _ADDING:
        return set(run).isdisjoint(_ADDING[2:])
    if word in VERBS:
        facts, verb = [one for one in run if one in notes.claims], word.split()[0]
        subject = not any(one in VERBS for one in words)
        return subject and word not in (*OWNING, *_ARRIVING) and verb.endswith("s") != _is_plural(facts)
    return word in (".", "in", "too", "here") and any(one in VERBS for one in words)


def _list_so_far(words: Sequence[str], notes: Notes) -> Sequence[str]:
    """The facts at the end of `words`, with the links between and after them."""
    start = len(words)
    while start and words[start - 1] in (",", *_ADDING, *notes.claims):
        start -= 1
    return words[next((n for n in range(start, len(words)) if words[n] in notes.claims), len(words)) :]


def _is_plural(facts: Sequence[str]) -> bool:
    return len(facts) > 1 or (facts[0].endswith("s") and facts[0].split()[0] not in ("a", "an", "space"))
