"""Looking into the folders in which users keep their tours and texts."""

import unicodedata
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_text

_MOST_BYTES = 200_000
TEXT_SUFFIXES = frozenset({".txt", ".md"})


def visible(folder: Path) -> list[Path]:
    """Without what file managers, archivers and open editors leave."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "@eaDir", "__MACOSX")))


def read_words(file: Path) -> str:
    if file.stat().st_size > _MOST_BYTES:
        raise RoomreelError(
            f"{file} is over the limit of {_MOST_BYTES // 1000} kB. Give only the words about one home."
        )
    return unicodedata.normalize("NFC", read_text(file)).strip()


def only_one(paths: list[Path]) -> Path | None:
    if len(paths) > 1:
        raise RoomreelError(f"{paths[0]} and {paths[1].name} are both for one home. Keep only one of them there.")
    return paths[0] if paths else None
