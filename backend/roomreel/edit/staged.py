"""Which photos are virtually staged, and what each was made from."""

import re
from pathlib import PurePosixPath

from roomreel.edit.material import Material
from roomreel.edit.story.board import Storyboard, storyboard_file

_STAGED = re.compile(r"(?<!\bun )(?<!\bnot )(?<!\bpre )(?<!\bbefore )\b(virtual(ly)? ?)?stag(ed|ing)\b")
_PLAIN = re.compile(r"\b((un|not|pre|before) ?stag(ed|ing)|originals?|before|after|empty|vacant)\b")


def staged_photos(material: Material, board: Storyboard) -> dict[str, str | None]:
    """Each with its original: the one that the storyboard names, or else the one photo of the same name."""
    file = storyboard_file(material.project)
    words = {picture.name: _words(picture.video or picture.origin) for picture in material.album.pictures}
    found: dict[str, str | None] = {name: None for name, own in words.items() if _STAGED.search(own)}
    for name, plain in board.staged.items():
        original = material.picture(plain, file).name if plain else None
        found |= dict.fromkeys(material.pictures_called(name, file), original)
    for name in [name for name, original in found.items() if not original]:
        alike = [other for other in words if other not in found and _bare(words[other]) == _bare(words[name])]
        found[name] = alike[0] if len(alike) == 1 else None
    return found


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(PurePosixPath(name).with_suffix("")))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def _bare(words: str) -> list[str]:
    return _STAGED.sub("", _PLAIN.sub("", words)).split()
