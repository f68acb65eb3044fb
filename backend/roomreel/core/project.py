"""The project folder, and the record that lets finished stages be skipped."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, JsonValue, field_validator

from roomreel.core.errors import RoomreelError
from roomreel.core.files import Document, content_hash, read_document, set_aside, value_hash, write_document
from roomreel.core.inspection import inspect_folder
from roomreel.core.progress import Progress, is_first

FORMAT = 1
MANIFEST = "project.json"
_OWN_NAMES = (
    *("photos", "album", "scene", "splats", "paths", "shots", "narration", "edit", "brand", "delivery", "cache"),
    *("storyboard.json", "tour.json", "tour.mp4", "tour-originals", "added"),
)
_INSPECTED = (*_OWN_NAMES, MANIFEST, "privacy.json", ".delivered.json", ".lock", ".manifest.lock")


class Versioned(BaseModel, allow_inf_nan=False):
    """A JSON file of the project."""

    format: int = FORMAT

    @field_validator("format")
    @classmethod
    def _known(cls, version: int) -> int:
        if version > FORMAT:
            raise ValueError(f"version {version} needs a newer Roomreel; this one reads up to {FORMAT}")
        return version


class NoSummary(BaseModel):
    """The result of a stage that has only its files to show."""


class _Finished(BaseModel):
    settings: dict[str, JsonValue]
    inputs: str
    scene: str | None = None
    """The hash of `scene/sparse`, if the stage read it."""
    outputs: dict[str, str]
    """Content hash by relative path, as the stage wrote them."""
    summary: JsonValue


class _Manifest(Versioned):
    stages: dict[str, _Finished]


@dataclass(frozen=True)
class Project:
    """Where each part of a project lives."""

    root: Path

    @classmethod
    def open(cls, root: Path) -> Self:
        project = cls(root.absolute())
        if not (root / MANIFEST).is_file():
            cause = f"has no {MANIFEST}" if root.is_dir() else "is not a folder" if root.exists() else "does not exist"
            if near := next(chain(root.glob(f"*/{MANIFEST}"), root.absolute().parent.glob(MANIFEST)), None):
                raise RoomreelError(f"{root} {cause}. Name one project's folder, such as {near.parent}.")
            raise RoomreelError(f"{root} {cause}. Name a project's folder, or make a project from your photos first.")
        inspect_folder(project.root, _INSPECTED, deep=False)
        project._manifest()
        return project

    @classmethod
    def create(cls, root: Path) -> Self:
        """Open the project in `root`, or start one there if that can overwrite nothing."""
        if not (root / MANIFEST).exists():
            if root.is_file():
                raise RoomreelError(f"{root} is a file. Name a folder for the project.")
            if taken := [name for name in _OWN_NAMES if (root / name).exists()]:
                raise RoomreelError(
                    f"{root} is not a project, and one would overwrite its '{taken[0]}'. Choose another folder."
                )
            write_document(root / MANIFEST, _Manifest(stages={}))
        return cls.open(root)

    @property
    def photos(self) -> Path:
        return self.root / "photos"

    @property
    def album(self) -> Path:
        return self.root / "album"

    @property
    def edit(self) -> Path:
        return self.root / "edit"

    @property
    def scene(self) -> Path:
        return self.root / "scene"

    @property
    def sparse(self) -> Path:
        return self.scene / "sparse"

    @property
    def splats(self) -> Path:
        return self.root / "splats" / "scene.ply"

    @property
    def timeline(self) -> Path:
        return self.root / "tour.json"

    @property
    def film(self) -> Path:
        return self.root / "tour.mp4"

    @property
    def cache(self) -> Path:
        """Unfinished work, kept so that a job can resume. Safe to delete."""
        return self.root / "cache"

    def path(self, name: str) -> Path:
        return self.root / "paths" / f"{name}.json"

    def shot(self, name: str) -> Path:
        return self.root / "shots" / name

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def owns(self, path: Path) -> bool:
        """Whether `path` is, or lies in, something that the project writes or has set aside."""
        path, root, names = path.resolve(), self.root.resolve(), (MANIFEST, *_OWN_NAMES)
        if path != root and path.is_relative_to(root):
            return re.sub(r"\.edited-\d+", "", path.relative_to(root).parts[0]) in names
        return any(path.is_relative_to((root / name).resolve()) for name in names)

    def folder(self, path: Path) -> Path:
        """Make a folder of the project's, in which files will be replaced and deleted. A link could lead elsewhere."""
        if not path.resolve().is_relative_to(self.root.resolve()):
            raise RoomreelError(f"{path} leads out of the project, through a link. Remove the link.")
        path.mkdir(parents=True, exist_ok=True)
        return path

    def record(self, stage: str, path: Path) -> None:
        """Note that `stage` has just written `path`."""
        outputs = {self.relative(path): content_hash(path)}
        with self._changing_manifest() as manifest:
            manifest.stages[stage] = _Finished(settings={}, inputs="", outputs=outputs, summary=None)

    def is_as_made(self, stage: str, path: Path) -> bool:
        """Whether `path` is what `stage` last wrote there."""
        last = self._manifest().stages.get(stage)
        return bool(last and path.exists() and last.outputs.get(self.relative(path)) == content_hash(path))

    def require(self, path: Path, command: str) -> Path:
        """Return `path`, or tell the user which command makes it."""
        if not path.exists():
            raise RoomreelError(f"{path} does not exist yet. Run 'roomreel {command}' first.")
        return path

    def require_current(self, path: Path, command: str) -> Path:
        """As `require`, but also refuse a file that was made for an earlier scene. One of the user's own is trusted."""
        self.require(path, command)
        for stage in self._manifest().stages.values():
            made = stage.outputs.get(self.relative(path))
            outdated = made and stage.scene and self.sparse.exists() and stage.scene != content_hash(self.sparse)
            if outdated and made == content_hash(path):
                raise RoomreelError(f"{path} was made for an earlier reconstruction. Run 'roomreel {command}' again.")
        return path

    def last_settings(self, stage: str) -> dict[str, JsonValue] | None:
        last = self._manifest().stages.get(stage)
        return last.settings if last else None

    def last_summary(self, stage: str, kind: type[Document]) -> Document | None:
        last = self._manifest().stages.get(stage)
        return kind.model_validate(last.summary) if last else None

    def forget(self, stage: str) -> None:
        """Have `stage` run again when it is next asked to, and treat what it finds in its place as the user's."""
        with self._changing_manifest() as manifest:
            manifest.stages.pop(stage, None)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other jobs out of the project. One thread may nest this."""
        lock = FileLock(self.root / ".lock", is_singleton=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise RoomreelError(f"Another job is working on {self.root}. Wait for it, or cancel it.") from None
        try:
            if lock.lock_counter == 1:
                inspect_folder(self.root, _INSPECTED, deep=True)
            yield
        finally:
            lock.release()

    def run_stage(
        self,
        name: str,
        work: Callable[[str], Document],
        summary: type[Document],
        *,
        settings: dict[str, JsonValue],
        inputs: Sequence[Path],
        outputs: Sequence[Path],
        progress: Progress,
    ) -> Document:
        """Run `work`, unless it has finished before with the same settings and input contents.

        `work` receives the hash of both, to label its checkpoints with. An output that the user has edited stays in
        use while the stage is skipped, and is set aside under another name if the stage makes a new one.
        """
        # A project of imported splats alone has no scene, and what was made for it is outdated once it gets one.
        hashes = {path: content_hash(path) if path != self.sparse or path.exists() else "none" for path in inputs}
        key = value_hash([settings, list(hashes.values())])
        last, first = self._manifest().stages.get(name), is_first((self.root, name))
        if last and last.inputs == key and all(path.exists() for path in outputs):
            if first:  # A job may ask again for what it has just made.
                progress.note(f"Up to date: {', '.join(map(self.relative, outputs))}", routine=True)
            return summary.model_validate(last.summary)
        ours = last.outputs if last else {}
        edited = [path for path in outputs if path.exists() and content_hash(path) != ours.get(self.relative(path))]
        kept = {path: set_aside(path) for path in edited}
        try:
            result = work(key)
        finally:
            for path, copy in kept.items():
                if path.exists():
                    progress.note(f"Kept your edited {self.relative(path)} as {self.relative(copy)}")
                else:
                    copy.rename(path)
        written = ours | {self.relative(path): content_hash(path) for path in outputs}
        with self._changing_manifest() as manifest:
            manifest.stages[name] = _Finished(
                settings=settings,
                inputs=key,
                scene=hashes.get(self.sparse),
                outputs=written,
                summary=result.model_dump(mode="json"),
            )
        return result

    @contextmanager
    def _changing_manifest(self) -> Iterator[_Manifest]:
        with FileLock(self.root / ".manifest.lock"):
            yield (manifest := self._manifest())
            write_document(self.root / MANIFEST, manifest)

    def _manifest(self) -> _Manifest:
        return read_document(self.root / MANIFEST, _Manifest)


def is_owned(path: Path) -> bool:
    """Whether it is among the own files of any project."""
    return any(Project(folder).owns(path) for folder in path.resolve().parents if (folder / MANIFEST).exists())


def require_free(output: Path) -> None:
    """Refuse to write a user's file over a folder, or among a project's own files."""
    if output.is_dir() or is_owned(output):
        raise RoomreelError(f"{output} is a folder, or in the place of a project's own files. Write somewhere else.")
