"""The words that may stand between facts, and the check that a sentence says nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

PAIRING = "pairs", "combines"
OWNING = (
    *PAIRING, "has", "offers", "features", "brings together", "comes with", "includes", "adds", "opens with",
    "welcomes you with", "greets you with", "enjoys",
)  # fmt: skip
"""Verbs from a room to its facts."""
POINTING = "you'll find", "there is", "there are", "note"
CLOSING = "set the tone", "sets the tone", "stand out", "stands out"
SHAPING = (
    "complete", "completes", "define", "defines", "give character to", "gives character to", "round out", "rounds out",
)  # fmt: skip
"""Verbs from facts to a room."""
ARRIVING = "step into", "we reach", "we come to", "lies", "is"
VERBS = *OWNING, *POINTING, *CLOSING, *SHAPING, *ARRIVING
PLACES = "the room", "the space"
ENDINGS = *PLACES, "the picture", "the look"
ADDING = "and", "with", "plus", "along with", "as well as"
LINKS = *ENDINGS, *ADDING, ",", "in", "it", "also", "too", "next", "where", "which"
"""None of these says where a thing is, how large or new it is, how many there are, or whom it suits."""
_STYLE = """
    a airy also an and appealing are as at attractive be beautiful beautifully boasting boasts both brings by calm can
    character charm charming come comfortable completed continue cosy cozy create creates creating elegant enjoy enter
    feature featuring feel feels find fine first finally for fresh from gives gorgeous great handsome has have head
    here home house i inside into inviting is let let's look looks love lovely makes meet move moving nice now of
    offer offering on our pleasant pretty property really relax room s see showcases smart so space splendid step
    stunning style stylish take that the then there's these this through to together touch tour us very walk warm
    warmth we we'll welcome welcoming will wonderful you you'll your
"""
"""Words of taste and of guiding, which a trained narrator may use as well."""
_WHO = re.compile(
    r"\b(famil(y|ies)(?! (bath ?)?room)|child(ren)?|kids?|couples?(?! of)|singles|bachelors?|adults?|seniors?"
    r"|retire[de]\w*|students?|professionals|empty.nesters?|newlyweds?|christians?|muslims?|jewish|hindus?|catholics?"
    r"|ethnic|able.bodied|(perfect|ideal|suit(s|ed|able)) (for |to )?(an? |the )?"
    r"(young|mature|single|professional|first.time|wom[ae]n|m[ae]n))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Notes:
    """All that one sentence may say."""

    claims: tuple[str, ...]
    room: str = ""
    way: str = ""

    @property
    def phrases(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.way, self.room, *self.claims)))


def says_who(text: str) -> bool:
    """Whether it speaks of who should live in the home, which fair-housing law forbids."""
    return bool(_WHO.search(text))


def stated(sentence: str, phrases: Sequence[str], *, styled: bool = False) -> list[str] | None:
    """Those of `phrases` that the sentence has, or None if it has any other word that could be a claim."""
    rest, found = sentence.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"), []
    for phrase in sorted(phrases, key=len, reverse=True):
        bare = re.sub(r"^(an?|the) ", "", phrase) if styled else phrase
        rest, count = re.subn(rf"(?<!\w){re.escape(bare)}(?!\w)", " ", rest, flags=re.IGNORECASE)
        found += [phrase] * count
    allowed = {word for words in (*VERBS, *LINKS, *([_STYLE] if styled else ())) for word in words.split()}
    return found if allowed.issuperset(re.findall(r"[^\s,.!]+", rest.casefold())) else None


def pattern(sentence: str, notes: Notes) -> str:
    """The sentence without what it is about, so that two of one build compare equal."""
    for kind, phrases in (("F", notes.claims), ("R", [notes.room]), ("W", [notes.way])):
        for phrase in sorted(filter(None, phrases), key=len, reverse=True):
            sentence = re.sub(re.escape(phrase), kind, sentence, count=1, flags=re.IGNORECASE)
    return re.sub(r"F(,? (and )?F)+", "F", sentence)


def listed(notes: Notes) -> str:
    """The notes as they are, for when there is no model to write them up."""
    *others, last = notes.claims or ("",)
    claims = f"{', '.join(others)} and {last}" if others else last
    text = ": ".join(filter(None, (", ".join(filter(None, (notes.way, notes.room))), claims)))
    return f"{text[0].upper()}{text[1:]}."
