"""A folder of deliveries. It never replaces a file of the user's, or keeps one that shows what is now hidden."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from roomreel.core.files import atomic, content_hash, read_document, remove, set_aside, value_hash, write_document
from roomreel.edit.material import Material


class _Record(BaseModel):
    written: dict[str, tuple[str, str, str]] = {}
    """By name: hashes of the content, of the photos that it was made from, and of their privacy file."""


class Shelf:
    def __init__(self, folder: Path, material: Material) -> None:
        self.folder, self._file, self._progress = folder, folder / ".delivered.json", material.progress
        self._record = read_document(self._file, _Record) if self._file.exists() else _Record()
        # In a folder that several projects share, another home's film is not ours to replace.
        within = folder.resolve().is_relative_to(material.project.root.resolve())
        self._made_from = "" if within else material.album.source, value_hash(material.privacy.model_dump(mode="json"))
        for path in sorted(folder.iterdir()) if self._record.written else ():
            _, source, privacy = self._record.written.get(path.name, ("", *self._made_from))
            if source == self._made_from[0] and privacy != self._made_from[1] and self._is_ours(path):
                remove(path)
                self._progress.note(f"Removed {path}, which was made before privacy.json changed")

    @contextmanager
    def put(self, name: str) -> Iterator[Path]:
        """Yield the place for a file or folder that is to get this name."""
        with atomic(target := self.folder / name) as draft:
            yield draft
            if target.exists() and not self._is_ours(target):
                self._progress.note(f"Kept your {name} as {set_aside(target).name}")
        self._record.written[name] = (content_hash(target), *self._made_from)
        write_document(self._file, self._record)

    def withdraw(self, name: str) -> None:
        if (path := self.folder / name).exists() and self._is_ours(path):
            remove(path)

    def _is_ours(self, path: Path) -> bool:
        written = self._record.written.get(path.name)
        return bool(written and written[:2] == (content_hash(path), self._made_from[0]))
