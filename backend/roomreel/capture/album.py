"""`album/album.json`: every usable picture and video of a project, placed or not."""

import unicodedata
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from roomreel.capture.frames import LeftOut, Video
from roomreel.capture.listing import natural_key
from roomreel.core.files import read_document
from roomreel.core.limits import Inner
from roomreel.core.project import Project, Versioned

RECORD, CLIPS = "album.json", "clips"
ADDED = "added"
"""The project's folder for single files that were brought in for the edit."""
WARP_GRID = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), axis=-1).reshape(-1, 2)
"""(25, 2) in shares of a picture."""


class Picture(BaseModel):
    name: Inner
    """As in `photos/`."""
    origin: str
    """What the user knows it as."""
    file: Inner
    """Within the project: an upright sRGB JPEG with no tags, and with its lens's distortion."""
    focal: float | None = None
    """As a share of the longest side."""
    video: str | None = None
    time: float = 0
    warp: Annotated[list[tuple[float, float]], Field(min_length=25, max_length=25)] | None = None
    """Where `WARP_GRID` lies in the undistorted copy of a placed picture."""


class Clip(Video):
    file: Inner


class Album(Versioned):
    source: str = ""
    """A hash of the names and sizes of the user's files."""
    pictures: list[Picture] = Field(default=[])
    """In capture order."""
    clips: list[Clip] = Field(default=[])
    left_out: list[LeftOut] = Field(default=[])

    @classmethod
    def from_project(cls, project: Project) -> Self:
        """A project that was put together by other means has just what is in its `photos/`."""
        file = project.album / RECORD
        album = (
            read_document(file, cls) if file.exists() else cls(pictures=_loose(project, project.photos, project.photos))
        )
        album.pictures += _loose(project, project.root / ADDED, project.root)
        return album

    @cached_property
    def by_name(self) -> dict[str, Picture]:
        return {picture.name: picture for picture in self.pictures}

    def files(self, project: Project) -> dict[str, Path]:
        return {picture.name: project.root / picture.file for picture in self.pictures}

    def find(self, name: str) -> Picture | None:
        """By the user's name for it or by ours, and failing that if it is the only one that `is_alike`."""
        name = PureWindowsPath(name).as_posix()
        if found := next((picture for picture in self.pictures if picture.origin == name), self.by_name.get(name)):
            return found
        alike = [picture for picture in self.pictures if is_alike(name, picture.origin)]
        return alike[0] if len(alike) == 1 else None

    def clip(self, name: str) -> Clip | None:
        alike = [clip for clip in self.clips if is_alike(name, clip.name)]
        return alike[0] if len(alike) == 1 else next((clip for clip in alike if clip.name == name), None)


def is_alike(typed: str, name: str) -> bool:
    """Whatever its case and its kind of slashes, accents, spaces and apostrophes, with or without its folders."""
    plain = (unicodedata.normalize("NFKC", text).casefold().strip() for text in (typed, name))
    wanted, own = (PureWindowsPath(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).parts for text in plain)
    return bool(wanted) and own[-len(wanted) :] == wanted


def _loose(project: Project, folder: Path, named_from: Path) -> list[Picture]:
    found = sorted((file for file in folder.rglob("[!.]*") if file.suffix in (".jpg", ".png")), key=natural_key)
    names = {file.relative_to(named_from).as_posix(): project.relative(file) for file in found}
    return [Picture(name=name, origin=name, file=file) for name, file in names.items()]
