"""BLEU, ROUGE-L, METEOR and CIDEr: how much wording a method's texts share with the references."""

import io
import os
import re
import unicodedata
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from roomreel.core.errors import RoomreelError

try:
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader
    from nltk.translate.meteor_score import single_meteor_score
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge
except ImportError as error:
    raise RoomreelError(f"Scoring needs {error.name}. Install it with: pip install 'roomreel[eval]'") from None

_DEBIAN_WORDNET = "/usr/share/wordnet"


def overlap_scores(texts: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """From 0 to 1, and CIDEr to 10. CIDEr weighs words by their rarity among the homes, so one home has none."""
    ours, theirs = ([_words(text) for text in side] for side in (texts, references))
    given = [{home: [" ".join(words)] for home, words in enumerate(side)} for side in (theirs, ours)]
    scores = {f"bleu_{n}": bleu for n, bleu in enumerate(Bleu(4).compute_score(*given, verbose=0)[0], start=1)}
    scores["rouge_l"] = Rouge().compute_score(*given)[0]
    scores["meteor"] = fmean(single_meteor_score(a, b, wordnet=_wordnet()) for a, b in zip(theirs, ours, strict=True))
    if len(references) > 1:
        scores["cider"] = Cider().compute_score(*given)[0]
    return {name: float(score) for name, score in scores.items()}


def _words(text: str) -> list[str]:
    """In lower case, without punctuation or Markdown's marks."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


class _PlainWordNet(WordNetCorpusReader):  # type: ignore[misc]
    """WordNet as Princeton and Debian pack it, which lacks two things that NLTK reads and METEOR does not use."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{number} topic{number} 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        """Only other languages are mapped."""


@cache
def _wordnet() -> Any:
    folder = Path(os.environ.get("WNSEARCHDIR", _DEBIAN_WORDNET))
    with warnings.catch_warnings(action="ignore"):  # That it has no other languages.
        if (folder / "data.noun").is_file():
            nltk.data.path.append(str(folder))  # NLTK reads only below these.
            return _PlainWordNet(str(folder), None)
        try:
            return _PlainWordNet(nltk.data.find("corpora/wordnet.zip/wordnet/"), None)
        except LookupError:
            raise RoomreelError(
                "METEOR needs WordNet. Run 'python -m nltk.downloader wordnet', install Debian's wordnet-base, or "
                "name a folder of WordNet's database in WNSEARCHDIR."
            ) from None
