"""The working copies that a capture is turned into."""

from pathlib import Path, PurePosixPath

import cv2
from pydantic import BaseModel

from roomreel.core.arrays import Pixels, Size
from roomreel.core.errors import NoOverlap
from roomreel.core.images import write_image
from roomreel.core.limits import Inner
from roomreel.core.progress import Progress

MIN_FRAMES, MAX_FRAMES = 3, 3000


class Frame(BaseModel):
    """One upright sRGB picture, still distorted by its lens."""

    name: Inner
    """The JPEG's path within the folder of working copies, and later within `photos/`."""
    origin: str
    """What the user knows it as: a file name, or a video's name and a time."""
    size: Size
    lens: str
    """Equal for frames that share a camera model."""
    focal: float | None = None
    """In pixels, where the tags give it."""
    clip: int = 0
    """Rises at each cut, video or folder. Only within a clip are neighbours taken to show the same place."""
    video: str | None = None
    """The video that it is a keyframe of."""
    time: float = 0
    """In that video, in seconds."""


class Video(BaseModel):
    name: Inner
    """Its path within the user's folder."""
    seconds: float
    fps: float
    roughness: list[float]
    """For each half second, how far it is from smooth. Up to 1 is fit to show."""


class LeftOut(BaseModel):
    name: str
    reason: str


def first_causes(left_out: list[LeftOut]) -> str:
    """Sentences for an error message, each after a space."""
    return "".join(f" {photo.name} {photo.reason}." for photo in left_out[:3])


class Capture(BaseModel):
    frames: list[Frame]
    """In capture order."""
    left_out: list[LeftOut]
    notes: list[str] = []
    panoramas: list[Frame] = []
    """Left out of a scene, though a film can show them."""
    videos: list[Video] = []

    def require_enough(self) -> None:
        if len(self.frames) < MIN_FRAMES:
            raise NoOverlap(
                f"Only {len(self.frames)} usable pictures were found, and a scene needs {MIN_FRAMES}."
                f"{first_causes(self.left_out)} Add photos, or film while you walk."
            )

    @property
    def unusable(self) -> list[LeftOut]:
        """What is left out of the film too."""
        shown = {frame.origin for frame in self.panoramas}
        return [photo for photo in self.left_out if photo.name not in shown]

    def tell_faults(self, progress: Progress) -> None:
        for note in [*self.notes, *(f"Left out {photo.name}: it {photo.reason}" for photo in self.unusable)]:
            progress.note(note)


def jpeg_names(names: list[str]) -> list[str]:
    """A .jpg name for each relative path, distinct even on a file system that ignores case."""
    taken: set[str] = set()
    result = []
    for path in map(PurePosixPath, names):
        stem, copies = str(path.with_suffix("")), 1
        name = f"{stem}.jpg"
        while name.casefold() in taken:
            copies += 1
            name = f"{stem}-{copies}.jpg"
        taken.add(name.casefold())
        result.append(name)
    return result


def write_frame(file: Path, pixels: Pixels) -> None:
    """Write a JPEG fine enough to be compressed once more without visible loss."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, 98, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    write_image(file, pixels, settings)
