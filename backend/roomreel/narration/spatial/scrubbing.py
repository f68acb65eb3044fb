"""Takes names, addresses, phone numbers and e-mail addresses out of English text, so that no model learns them."""

import re
from collections.abc import Iterator
from functools import cached_property
from string import capwords
from typing import Any

from roomreel.core.models import load_named, named_model

_DIGIT = "zero|oh|o|nought|one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_SPOKEN = rf"(?:{_DIGIT}|{_TEENS}|{_TENS}|hundred|double|triple)"
_NUMBER, _PAUSE = rf"(?:\d+|\b{_SPOKEN}\b)", r"(?:[\s,.()/\u2010-\u2015-]{1,3}| dash )"
_NUMBERS = re.compile(f"{_NUMBER}(?:{_PAUSE}{_NUMBER})*", re.IGNORECASE)
_RANGE = re.compile(r"(1[6-9]|20)\d\d\W+(1[6-9]|20)\d\d|\d\d?\.\d\d?[^\w.]+\d\d?\.\d\d?")
"""Of years or of lengths, which are not for dialling."""
_PHONE_DIGITS = 7
_ROADS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|court|ct|place|pl|terrace|way|close|crescent|circle|"
    "trail|parkway|highway|gardens|grove|mews|row|square"
)
_NOT_A_NAME = (
    r"(?!(?:the|a|an|to|on|in|of|with|and|or|from|by|for|all|is|are|that|at|cars?|minutes?|min|hours?|miles?|f[eo]+t|"
    r"ft|met(?:er|re)s?|bed\w*|bath\w*|rooms?|private|roof|tennis|more|hundred|thousand)\b)"
)
_PRIVATE = re.compile(
    "|".join(
        [
            r"@\w|\b1-8\d\d-\w|\bhttps?://|\bwww\b|\w\.(?:com|net|org|co|io|realty|realtor|homes)\b",
            r"\bdot[ -](?:com|net|org|co)\b|\be-?mail\b|\bp\.? ?o\.? box\b|\b(?:post|zip|postal) ?code\b",
            rf"\b(?:\d+[a-z]?|{_SPOKEN}),? (?:{_NOT_A_NAME}[\w'.]+ ){{1,3}}(?:{_ROADS})\b(?! (?:f[eo]+t|ft|met))",
            r"\b(?:apartment|apt|unit|flat|suite)\.? (?:number |no\.? |#)?\d+[a-z]?(?=[.,]| at | on | in )",
            r"\bmy name\b|\b(?:call|text|contact|phone|ring|reach) (?:me|us)\b|\b(?:mr|mrs|ms)\b",
            r"\b(?:hi|hello|hey)\b[\w ,]{0,20}\b(?:i'm|i am|this is|it's) (?!(?:the|a|an|our)\b)",
            # American ZIP codes, and British and Canadian postcodes.
            r"(?-i:\b[A-Z]{2},? \d{5}\b|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b)",
        ]
    ),
    re.IGNORECASE,
)
_TRADE_TERMS = re.compile(
    r"\b(?:juliet(?:te)?(?= balc)|jack[- ](?:and|&)[- ]jill|murphy(?= bed)|belfast(?= sink)|carrara|calacatta|shaker|"
    r"velux|jacuzzi)\b",
    re.IGNORECASE,
)
_ROOMS = re.compile(
    r"\b(?:living|dining|family|great|powder|laundry|utility|sitting|master|primary|guest|kitchen|foyer|pantry|garage|"
    r"basement|patio|(?:bed|bath|sun|mud)?room|suite)s?\b",
    re.IGNORECASE,
)
"""With capitals, the tagger takes these words and the trade's for people and places."""
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)\s+|\s*\n\s*")
_PIECE = re.compile(r"(?:\S+\s*){1,60}")
"""Speech can come with no full stops. It is then judged this many words at a time."""


class Scrubber:
    """Whole sentences go, since a model would learn to write a placeholder, or a sentence with a hole in it."""

    def scrub(self, text: str) -> tuple[str, int]:
        """What is left of `text`, and how many sentences were taken out."""
        pieces = list(_sentences(text))
        private = [match.span() for match in _PRIVATE.finditer(text)]
        private += [match.span() for match in _NUMBERS.finditer(text) if _is_phone_number(match[0])]
        kept = [
            text[start:end]
            for start, end in pieces
            if not any(a < end and start < b for a, b in private) and not self._has_name(text[start:end])
        ]
        return "".join(kept).strip(), len(pieces) - len(kept)

    def _has_name(self, sentence: str) -> bool:
        """Of a person, a place or a firm."""
        plain = _ROOMS.sub(lambda room: room[0].lower(), _TRADE_TERMS.sub("fine", sentence))
        # The tagger goes by capitals, which a transcript can lack. With one on each word, it is right only on people.
        return bool(self._kinds(plain) & {"PER", "LOC", "ORG"}) or (
            sentence.islower() and "PER" in self._kinds(capwords(plain))
        )

    def _kinds(self, sentence: str) -> set[str]:
        return {entity["entity_group"] for entity in self._tagger(sentence)}

    @cached_property
    def _tagger(self) -> Any:
        def load(transformers: Any, name: str) -> Any:
            return transformers.pipeline("token-classification", name, aggregation_strategy="simple", device="cpu")

        return load_named(named_model("ROOMREEL_NAMES_MODEL", "dslim/bert-base-NER"), load)


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]:
        yield from (piece.span() for piece in _PIECE.finditer(text, start, end))
        start = end


def _is_phone_number(numbers: str) -> bool:
    words = re.findall(r"\d|[a-z]+", numbers.lower())
    digits = sum(2 if re.fullmatch(f"{_TEENS}|{_TENS}|hundred|triple", word) else 1 for word in words)
    return digits >= _PHONE_DIGITS and not _RANGE.fullmatch(numbers)
