"""Finding the photos and videos in what the user named."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roomreel.capture import photos, video
from roomreel.capture.delivered import Delivered
from roomreel.capture.frames import MAX_FRAMES, MIN_FRAMES, LeftOut, first_causes
from roomreel.core.errors import NoOverlap, RoomreelError
from roomreel.core.limits import leads_out
from roomreel.core.project import MANIFEST, Project

VIDEO_SUFFIXES = frozenset({".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".mxf", ".webm"})
_LIVE_SECONDS = 4.0


@dataclass(frozen=True)
class Listing:
    """Files under `folder`, in natural order."""

    folder: Path
    photos: list[Path]
    videos: list[Path]
    left_out: list[LeftOut]
    """Subfolders that were not looked into."""

    @property
    def files(self) -> list[Path]:
        return self.photos + self.videos

    @property
    def names(self) -> list[str]:
        return list(map(self.name, self.files))

    def name(self, file: Path) -> str:
        return file.relative_to(self.folder).as_posix()


def list_source(source: Path, *, for_scene: bool = True) -> Listing:
    """List a folder or a single file, or say why it cannot be used."""
    if not source.exists():
        raise RoomreelError(f"{source} does not exist. Name a folder of photos, or a video.")
    files, left_out = _walk(source) if source.is_dir() else ([source], [])
    stills = [file for file in files if file.suffix.lower() in photos.SUFFIXES]
    stems = {file.with_suffix("") for file in stills}
    videos = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and not _is_live_photo(file, stems)]
    if not videos and not stills:
        cause = "holds no photos or videos" if source.is_dir() else "is not a photo folder or a video"
        raise RoomreelError(
            f"{source} {cause}.{first_causes(left_out)} Roomreel reads JPEG, HEIC, PNG, TIFF, WebP, MP4 and MOV."
        )
    if for_scene and not videos and len(stills) < MIN_FRAMES:
        count = "only one photo" if len(stills) == 1 else "only two photos"
        raise NoOverlap(f"{source} has {count}. A scene needs at least 3 that overlap; a room needs about 30.")
    if len(stills) > MAX_FRAMES:
        raise RoomreelError(
            f"{source} has {len(stills)} photos, over the limit of {MAX_FRAMES}. Name one home's folder."
        )
    for file in videos:
        with suppress(*video.UNREADABLE):
            video.duration(file)  # Refuses one past the limit.
    listing = Listing(source if source.is_dir() else source.parent, stills, videos, left_out)
    for name in listing.names:
        if name != _printable(name) or leads_out(name):
            fault = "looks like a drive or a path on Windows" if leads_out(name) else "is not UTF-8"
            raise RoomreelError(f"The name of {listing.folder / _printable(name)} {fault}. Rename it.")
    return listing


def natural_key(file: Path) -> list[list[str | int]]:
    """Sorts IMG_2 before IMG_10."""
    pieces = (re.split(r"(\d+)", part.casefold()) for part in (*file.parent.parts, file.stem, file.suffix))
    return [[int(piece) if odd % 2 else piece for odd, piece in enumerate(part)] for part in pieces]


def _is_live_photo(file: Path, stills: set[Path]) -> bool:
    """A short .MOV with the name of a still."""
    if file.suffix.lower() != ".mov" or file.with_suffix("") not in stills:
        return False
    with suppress(*video.UNREADABLE):
        return video.duration(file) < _LIVE_SECONDS
    return True


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _walk(source: Path) -> tuple[list[Path], list[LeftOut]]:
    """The visible files, without those that Roomreel itself made, and the subfolders that were not looked into."""
    in_project, delivered = (source / MANIFEST).exists(), set[Path]()
    files: list[Path] = []
    closed: dict[Path, str] = {}

    def wanted(path: Path) -> bool:
        hidden = path in delivered or path.name.startswith((".", "@eaDir", "__MACOSX"))
        return not (hidden or os.path.lexists(path / MANIFEST) or (in_project and Project(source).owns(path)))

    def unreadable(error: OSError) -> None:
        closed[Path(error.filename)] = f"cannot be read ({error.strerror})"

    for folder, folders, names in os.walk(source, onerror=unreadable):
        delivered.update(Path(folder, name) for name in Delivered.from_folder(Path(folder)).files)
        folders[:] = [name for name in folders if wanted(Path(folder, name))]
        files += filter(wanted, (Path(folder, name) for name in names))
        # A link may lead to any folder at all, whose pictures would then be in the film.
        links = filter(Path.is_symlink, (Path(folder, name) for name in folders))
        closed.update(dict.fromkeys(links, "is a link to a folder, and those are not followed"))
    left_out = [
        LeftOut(name=_printable(path.relative_to(source).as_posix()), reason=closed[path]) for path in sorted(closed)
    ]
    return sorted(files, key=natural_key), left_out
