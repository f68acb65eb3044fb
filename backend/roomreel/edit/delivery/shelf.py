"""A folder of deliveries. It never replaces a file of the user's, or keeps one that shows what is now hidden."""

import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from roomreel.capture.delivered import DELIVERED, Delivered, Origin
from roomreel.core.errors import RoomreelError
from roomreel.core.files import content_hash, numbered, remove, set_aside, value_hash, write_document
from roomreel.edit.material import Material
from roomreel.edit.story.board import Storyboard

_SAMPLE = 16


def recall_outdated(material: Material) -> None:
    """From the project's own folders. Any other is seen to when it is next delivered to."""
    root = material.project.root
    for record in (*root.glob(DELIVERED), *(root / "delivery").rglob(DELIVERED)):
        Shelf(material.project.folder(record.parent), material)


class Shelf:
    """Opening one moves its outdated files to the project's `cache/recalled/`. Some took hours to render."""

    def __init__(self, folder: Path, material: Material) -> None:
        self.folder, self._material, self._record = folder, material, Delivered.from_folder(folder)
        self._within = folder.resolve().is_relative_to(material.project.root.resolve())
        self._origin = _origin_of(material)
        self._recall()

    def require_unshared(self) -> None:
        """Every home's films have the same names, and a client could be sent one with another's photos."""
        others = self._record.files.keys() - self._of_this_home().keys()
        if theirs := min((name for name in others if (self.folder / name).exists()), default=None):
            raise RoomreelError(f"{self.folder} holds another home's {theirs}. Give each home a folder of its own.")

    def folder_name(self, name: str) -> str:
        """`name`, or a numbered one if that folder is the user's or another home's."""

        def usable(own: str) -> bool:
            ours = self._within or any(file.startswith(f"{own}/") for file in self._of_this_home())
            path = self.folder / own
            return not (path.is_file() or path.is_symlink()) and (ours or not any(path.glob("[!.]*")))

        return next(filter(usable, numbered(name)))

    @contextmanager
    def put(self, name: str) -> Iterator[Path]:
        """Yield the place for a file or folder that is to get this name."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=self.folder) as drafts:
            yield Path(drafts, name)
            made = {file.relative_to(drafts).as_posix(): file for file in Path(drafts).rglob("*") if file.is_file()}
            self.withdraw(name, but=made)
            for own, file in made.items():
                self._make_room(own, content_hash(file))
                file.replace(self.folder / own)
        self.adopt(made)

    def provide(self, name: str, version: str, write: Callable[[Path], object]) -> None:
        """Have `write` make that file or folder, unless what is there is what it made for this `version`."""

        def receipt() -> Path:
            return self._material.cached("delivered", [version, content_hash(self.folder / name)], "")

        recorded = any(name == own.partition("/")[0] for own in self._of_this_home())
        if recorded and (self.folder / name).exists() and receipt().exists():
            self._material.progress.note(f"Up to date: {name}", routine=True)
            return
        with self.put(name) as draft:
            write(draft)
        receipt().touch()

    def left_behind(self, films: Collection[str], edit: str) -> list[str]:
        """Note that `films` are of this `edit`, and give those beside them that are not known to be."""
        receipts = {
            name: self._material.cached("delivered", [edit, self._record.files[name][0]], "")
            for name in self._of_this_home()
            if re.fullmatch(r"tour-\d+x\d+-\w+\.(mp4|mov)", name) and (self.folder / name).exists()
        }
        for name in films:
            receipts[name].touch()
        return sorted(name for name, receipt in receipts.items() if not receipt.exists())

    def adopt(self, names: Collection[str]) -> None:
        """Answer for files that have just been written."""
        self._record.origins[key := value_hash(self._origin.model_dump())] = self._origin
        self._record.files |= {name: (content_hash(self.folder / name), key) for name in names}
        self._save()

    def withdraw(self, name: str, but: Collection[str] = ()) -> None:
        """Delete that file, or those in that folder, if they are as we wrote them."""
        for own in self._of_this_home():
            if name in (own, own.partition("/")[0]) and own not in but and self._is_ours(own):
                remove(self.folder / own)
                self._forget(own)

    def _recall(self) -> None:
        project, note, moved = self._material.project, self._material.progress.note, []
        for name, origin in self._of_this_home().items():
            if set(self._origin.hidden) <= set(origin.hidden):
                continue
            if self._is_ours(name):
                project.folder((target := project.cache / "recalled" / name).parent)
                remove(target)
                shutil.move(self.folder / name, target)
                moved.append(name.partition("/")[0])
            elif (self.folder / name).exists():
                note(f"{self.folder / name} may show what is now hidden. It stays, since you have changed it")
            self._forget(name)
        if moved:
            note(
                f"Moved {', '.join(dict.fromkeys(moved))} from {self.folder} to {project.cache / 'recalled'}: more is "
                "now hidden or labelled. Replace any copies that you have sent or exported elsewhere"
            )

    def _make_room(self, name: str, content: str) -> None:
        (target := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        if self._within:
            self._material.project.folder(target.parent)
        if target.exists() and not self._is_ours(name) and content_hash(target) != content:
            kept = set_aside(target).relative_to(self.folder).as_posix()
            self._material.progress.note(f"Kept your {name} as {kept}")
            if name in self._record.files:
                self._record.files[kept] = self._record.files.pop(name)

    def _of_this_home(self) -> dict[str, Origin]:
        """In a folder that several projects share, another home's film is not ours to replace."""
        origins = {key: one for key, one in self._record.origins.items() if self._is_of_this_home(one)}
        return {name: origins[key] for name, (_, key) in self._record.files.items() if key in origins}

    def _is_of_this_home(self, origin: Origin) -> bool:
        return self._within or origin == self._origin or origin.is_home_of(self._origin)

    def _is_ours(self, name: str) -> bool:
        there = (file := self.folder / name).is_file() and file.resolve().is_relative_to(self.folder.resolve())
        return there and name in self._of_this_home() and content_hash(file) == self._record.files[name][0]

    def _forget(self, name: str) -> None:
        del self._record.files[name]
        for parent in (self.folder / own for own in Path(name).parents[:-1]):
            if parent.is_dir() and not parent.is_symlink() and not any(parent.iterdir()):
                parent.rmdir()
        self._save()

    def _save(self) -> None:
        used = {key for _, key in self._record.files.values()}
        self._record.origins = {key: origin for key, origin in self._record.origins.items() if key in used}
        write_document(self.folder / DELIVERED, self._record)


def _origin_of(material: Material) -> Origin:
    marks = [
        mark.model_dump(mode="json", exclude={"id"}) for mark in (*material.privacy.regions, *material.privacy.boxes)
    ]
    staged = [["staged", name] for name in Storyboard.from_project(material.project).staged]
    return Origin(
        source=material.album.source,
        sample=sorted(map(material.version, material.album.by_name))[:_SAMPLE],
        hidden=sorted(value_hash(one)[:12] for one in (*material.left_out, *marks, *staged)),
    )
