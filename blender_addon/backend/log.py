"""One file for what the installer, the backend and the add-on's tasks have to say."""

import os
from pathlib import Path

import bpy

PACKAGE = __name__.removesuffix(".backend.log")
"""The extension's name to Blender."""
_MOST_BYTES = 2_000_000


def user_folder() -> Path:
    """Blender keeps it when the extension is updated, and deletes it when the extension is removed."""
    return Path(bpy.utils.extension_path_user(PACKAGE, create=True))


def file() -> Path:
    return user_folder() / "roomreel.log"


def write(text: str) -> None:
    overgrown = file().exists() and file().stat().st_size > _MOST_BYTES
    with file().open("w" if overgrown else "a", encoding="utf-8", errors="replace") as stream:
        print(text, file=stream)


def last_lines(path: Path, after: int = 0) -> list[str]:
    """The lines at the end of a file, from byte `after` at the earliest, leaving out empty ones."""
    if not path.exists():
        return []
    with path.open("rb") as stream:
        stream.seek(max(after, stream.seek(0, os.SEEK_END) - 4000))
        return [line.strip() for line in stream.read().decode(errors="replace").splitlines() if line.strip()]
