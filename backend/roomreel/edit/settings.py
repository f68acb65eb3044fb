"""Changing a project's storyboard, privacy file and brand kit, and bringing in the files that they name."""

import shutil
from pathlib import Path

from pydantic import BaseModel, Field

from roomreel.capture import photos
from roomreel.capture.album import ADDED, Album
from roomreel.capture.frames import write_frame
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, content_hash, set_aside, write_document
from roomreel.core.limits import LONGEST_KEPT
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.graphics.brand import Brand, brand_file
from roomreel.edit.material import Material
from roomreel.edit.privacy.wishes import Privacy, privacy_file
from roomreel.edit.sound import read_sound
from roomreel.edit.story.board import Options, Storyboard
from roomreel.edit.typed import read_typed


class Settings(BaseModel):
    storyboard: Storyboard
    privacy: Privacy
    brand: Brand | None

    @classmethod
    def from_project(cls, project: Project) -> "Settings":
        return cls(
            storyboard=Storyboard.from_project(project),
            privacy=Privacy.from_project(project),
            brand=Brand.from_project(project),
        )


class Wishes(Options):
    """Changes to the settings. What is not given stays as it is, and a file given as None is taken off."""

    recording: Path | None = None
    music: Path | None = None
    brand: Path | None = None
    """A brand kit's JSON file."""
    leave_out: list[str] = Field(default=[])
    """Added to those that are left out already."""

    def check(self) -> None:
        """Refuse now what would otherwise fail after a long wait."""
        for file in filter(None, (self.recording, self.music)):
            read_sound(file, 1)
        if self.brand:
            if self.brand.suffix.lower() not in (".json", ".txt"):
                raise RoomreelError(
                    f"{self.brand} is not a brand kit. Name a JSON file that holds, for example, "
                    '{"name": "Elm Homes", "logo": "logo.png"}.'
                )
            read_typed(self.brand, Brand).check(self.brand.parent)

    def save(self, project: Project, progress: Progress) -> None:
        self.check()
        if self.leave_out:
            material = Material(project, progress)
            material.privacy.leave_out = list(dict.fromkeys([*material.privacy.leave_out, *self.leave_out]))
            if material.left_out:  # Refuses a wrong name before it is saved.
                write_document(privacy_file(project), material.privacy)
        if given := self.model_dump(exclude_unset=True, exclude={"brand", "leave_out"}):
            given |= {key: str(file.absolute()) for key, file in given.items() if isinstance(file, Path)}
            save_storyboard(project, Storyboard.from_project(project).model_copy(update=given))
        if self.brand:
            save_brand(project, read_typed(self.brand, Brand), self.brand.parent)
        elif "brand" in self.model_fields_set and (kit := brand_file(project)).exists():
            progress.note(f"Took the brand kit off, and kept it as {project.relative(set_aside(kit))}")


def choose_path(project: Project, name: str | None) -> None:
    if (board := Storyboard.from_project(project)).path != name:
        board.model_copy(update={"path": name}).write(project)


def save_storyboard(project: Project, board: Storyboard) -> None:
    """Sounds and photos that it names by absolute paths are copied in."""

    def sound(name: str | None) -> str | None:
        if not (name and (file := Path(name)).is_absolute()):
            return name
        read_sound(file, 1)
        return project.relative(_copy(file, project.folder(project.root / ADDED)))

    board.music, board.recording = sound(board.music), sound(board.recording)
    for line in board.shots:
        line.photo = line.photo and _photo(project, line.photo)
        line.light = line.light and _photo(project, line.light)
        line.between = line.between and [_photo(project, name) for name in line.between]
    board.write(project)


def save_brand(project: Project, brand: Brand, folder: Path) -> None:
    """Its logo and font, named from `folder`, are copied in."""
    brand.check(folder)
    own = project.folder(brand_file(project).parent)
    copies = {key: _copy(folder / name, own).name for key in ("logo", "font") if (name := getattr(brand, key))}
    saved, file = brand.model_copy(update=copies), brand_file(project)
    if file.exists() and not project.is_as_made("brand", file) and folder.resolve() != own.resolve():
        set_aside(file)
    write_document(file, saved)
    project.record("brand", file)


def _copy(file: Path, folder: Path) -> Path:
    """Under its own name, or beside another file of that name."""
    if (target := folder / file.name).exists() and content_hash(target) != content_hash(file):
        target = target.with_stem(f"{file.stem}-{content_hash(file)[:8]}")
    if not target.exists():
        with atomic(target) as draft:
            shutil.copyfile(file, draft)
    return target


def _photo(project: Project, name: str) -> str:
    if not (file := Path(name)).is_absolute():
        return name
    for picture in Album.from_project(project).pictures:
        if file.resolve() in ((project.root / picture.file).resolve(), (project.photos / picture.name).resolve()):
            return picture.name
    try:
        pixels = photos.read_photo(file, LONGEST_KEPT)
    except photos.UNREADABLE as error:
        raise RoomreelError(f"{file} {photos.unreadable(name, file, error).reason}. Choose another photo.") from None
    write_frame(target := project.folder(project.root / ADDED) / f"{file.stem}-{content_hash(file)[:8]}.jpg", pixels)
    return project.relative(target)
