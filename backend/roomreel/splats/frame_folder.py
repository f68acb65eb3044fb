"""A folder of numbered frames, which knows the ones that are up to date and the ones that the user has painted."""

import time
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from roomreel.core.files import atomic, bytes_hash, content_hash, read_document, set_aside, write_document
from roomreel.core.progress import Progress

_SECONDS_BETWEEN_SAVES = 5


class _Index(BaseModel):
    frames: dict[int, tuple[str, str]] = {}
    """For each frame, a hash of its camera and splats, and a hash of the file as it was written."""


class FrameFolder:
    """A frame that the user painted over stays while it is up to date, and is set aside when it is not."""

    def __init__(self, folder: Path, suffix: str, keys: Mapping[int, str], length: int, progress: Progress) -> None:
        """`keys` has the hash of each wanted frame's camera and splats. Frames that have another one now, or lie
        beyond the path's `length`, are removed, or renamed if another frame now has their hash.
        """
        self._folder, self._suffix, self._keys, self._progress = folder, suffix, keys, progress
        self._index_file = folder / ".frames.json"
        self._made = read_document(self._index_file, _Index).frames if self._index_file.exists() else {}
        self._changed, self._saved_at = False, time.monotonic()
        stale = {f: made for f, made in self._made.items() if f >= length or keys.get(f, made[0]) != made[0]}
        # A path that grows or shrinks in the middle moves the frames after that, and changes none of them.
        lacking = {key: frame for frame, key in keys.items() if frame in stale or frame not in self._made}
        moving: dict[int, tuple[Path, tuple[str, str]]] = {}
        for frame, (key, written) in stale.items():
            self._keep_unless(frame, written)
            if key in lacking and self.file(frame).exists():
                moving[lacking.pop(key)] = self.file(frame).replace(folder / f".moving-{frame}"), (key, written)
            self.file(frame).unlink(missing_ok=True)
            del self._made[frame]
        self._changed = bool(stale)
        self.save_index()
        for frame, (file, made) in moving.items():
            self._keep_unless(frame, made[1])
            file.replace(self.file(frame))
            self._made[frame], self._changed = made, True
        self.save_index()
        self.missing = {frame for frame in keys if frame not in self._made or not self.file(frame).exists()}
        """The wanted frames that had no up-to-date file when the folder was opened."""

    def file(self, frame: int) -> Path:
        return self._folder / f"{frame:05d}{self._suffix}"

    def version(self, frame: int) -> str:
        """A hash that stands for a frame's picture, painted or not, and is known before it is rendered."""
        if frame not in self.missing and (found := content_hash(self.file(frame))) != self._made[frame][1]:
            return found
        return self._keys[frame]

    def write(self, frame: int, encoded: bytes) -> None:
        """Several threads may call this, each for another frame."""
        self._keep_unless(frame, written := bytes_hash(encoded))  # One that the index did not know of.
        with atomic(self.file(frame)) as draft:
            draft.write_bytes(encoded)
        self._made[frame] = self._keys[frame], written
        self._changed = True

    def save_index(self, *, only_if_due: bool = False) -> None:
        if self._changed and not (only_if_due and time.monotonic() - self._saved_at < _SECONDS_BETWEEN_SAVES):
            self._changed = False
            write_document(self._index_file, _Index(frames=self._made.copy()))
            self._saved_at = time.monotonic()

    def _keep_unless(self, frame: int, ours: str) -> None:
        if (file := self.file(frame)).exists() and content_hash(file) != ours:
            self._progress.note(f"Kept your edited frame as {set_aside(file)}")
