"""What is checked and cleared in a project's folders before a job writes there."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.files import remove

_ABANDONED_SECONDS = 60
"""Planning a path takes no lock, so a younger draft may be in use."""


def inspect_folder(root: Path, names: Iterable[str], *, deep: bool) -> None:
    """Refuse a link out of the project, a pipe or a device under one of `names`. With `deep`, look inside those too,
    and delete the drafts that a killed job left.
    """
    own, folders, inside = set(names), [root], root.resolve()
    while folders:
        with suppress(FileNotFoundError), os.scandir(folder := folders.pop()) as entries:
            for entry in entries:
                if entry.name.startswith(".partial-"):
                    with suppress(OSError):
                        if deep and time.time() - entry.stat(follow_symlinks=False).st_mtime > _ABANDONED_SECONDS:
                            remove(Path(entry))
                elif not entry.is_file(follow_symlinks=False) and (folder != root or entry.name.casefold() in own):
                    _require_plain(Path(entry), inside)
                    folders += [Path(entry)] if deep and entry.is_dir(follow_symlinks=False) else []


def _require_plain(path: Path, inside: Path) -> None:
    target = Path(os.path.realpath(path))
    # A link to a folder within would lead past this check to whatever the user keeps there.
    if not target.is_relative_to(inside) or (path.is_symlink() and not target.is_file()):
        raise RoomreelError(f"{path} may lead out of the project, through a link. Put a copy in the link's place.")
    if target.exists() and not (target.is_dir() or target.is_file()):
        raise RoomreelError(f"{path} is neither a file nor a folder. Remove it.")
