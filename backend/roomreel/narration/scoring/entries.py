"""Reads what is to be scored: for each home, a text and perhaps a camera path."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.project import MANIFEST
from roomreel.narration.spatial.folders import TEXT_SUFFIXES, only_one, read_words, visible

_POSES = ".poses.txt"


@dataclass(frozen=True)
class Entry:
    text: str
    poses: Path | None
    """A pose text file."""


def read_entries(source: Path) -> dict[str, Entry]:
    """By home. A folder holds NAME.txt, NAME.md or a project NAME for each. A file or a project is one home, ""."""
    if not source.exists():
        raise RoomreelError(f"{source} does not exist. Name a folder of texts, one for each home.")
    if source.is_file() or (source / MANIFEST).exists():
        return {"": _entry(source)}
    homes: dict[str, list[Path]] = {}
    for path in visible(source):
        is_text = path.is_file() and path.suffix.lower() in TEXT_SUFFIXES and not path.name.lower().endswith(_POSES)
        if is_text or (path / MANIFEST).exists():
            homes.setdefault(unicodedata.normalize("NFC", _home(path)).casefold(), []).append(path)
    if not homes:
        raise RoomreelError(f"{source} holds no texts. Give NAME.txt, NAME.md or a project NAME for each home.")
    return {home: _entry(only) for home, paths in homes.items() if (only := only_one(paths))}


def _home(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _entry(path: Path) -> Entry:
    poses = path.parent / f"{_home(path)}{_POSES}"
    return Entry(
        read_words(path / "narration" / "summary.md" if path.is_dir() else path), poses if poses.exists() else None
    )
