"""Taking photos and clips into a project's album, as a stage of its own or for `reconstruct`."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from roomreel.capture import photos
from roomreel.capture.album import CLIPS, RECORD, Album, Clip, Picture
from roomreel.capture.frames import Capture, Frame, LeftOut, Video, first_causes
from roomreel.capture.ingest import ingest_once, working_folder
from roomreel.capture.listing import Listing, list_source
from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import remove, set_aside, value_hash, write_document
from roomreel.core.images import write_image
from roomreel.core.limits import LONGEST_KEPT
from roomreel.core.progress import Progress
from roomreel.core.project import Project

STAGE = "reconstruct"
"""One name for both stages, so that each knows the other's `photos/` for the project's own."""
_MOST_IN_FULL = 100
"""More photos than this are a walk, of which the film shows the splats."""


class AlbumSummary(BaseModel):
    photos: int
    clips: int
    left_out: list[LeftOut]

    @classmethod
    def of(cls, album: Album) -> "AlbumSummary":
        stills = sum(picture.video is None for picture in album.pictures)
        return cls(photos=stills, clips=len(album.clips), left_out=album.left_out)


def gather(source: Path, root: Path, photo_size: int, progress: Progress) -> AlbumSummary:
    """A project that has a scene of these very files stays as it is."""
    listing = list_source(source, for_scene=False)
    project, files = open_for(source, listing.files, root), [f for f in listing.files if os.access(f, os.R_OK)]

    def work(_: str) -> AlbumSummary:
        cache = working_folder(project, listing.names, files, photo_size)
        capture = ingest_once(listing, cache, photo_size, progress)
        if not (capture.frames or capture.panoramas):
            causes = first_causes(capture.left_out)
            raise RoomreelError(f"{source} has no picture that can be shown.{causes} Add photos or clips.")
        remove(cache / "out")
        album = write_album(capture, cache, "photos", listing, {}, progress)
        built = (project.scene, project.splats.parent, project.path("any").parent) if project.sparse.exists() else ()
        for outdated in filter(Path.exists, built):
            progress.note(f"Kept {outdated.name}/, which was made for other photos, as {set_aside(outdated).name}/")
        move_contents(cache / "out", project.root)
        for done in ("capture.json", "frames", "matches.safetensors"):
            remove(cache / done)
        capture.tell_faults(progress)
        return AlbumSummary.of(album)

    with project.exclusive():
        if project.sparse.exists() and (known := Album.from_project(project)).source == _identity(listing):
            return AlbumSummary.of(known)
        return project.run_stage(
            STAGE,
            work,
            AlbumSummary,
            settings={"gathered": value_hash(listing.names)},
            inputs=files,
            outputs=[project.photos, project.album],
            progress=progress,
        )


def open_for(source: Path, files: Sequence[Path], root: Path) -> Project:
    if any(map(Project(root).owns, files)):
        raise RoomreelError(
            f"{source} has files that the project {root} would overwrite. Choose another project folder."
        )
    return Project.create(root)


def write_album(
    capture: Capture, cache: Path, folder: str, listing: Listing | None, warps: Mapping[str, Floats], progress: Progress
) -> Album:
    """Write `cache/out/album`, with the pictures in `cache/out/FOLDER`."""
    frames, out = [*capture.frames, *capture.panoramas], cache / "out"
    few = sum(frame.video is None for frame in frames) <= _MOST_IN_FULL

    def keep(frame: Frame) -> Picture:
        (target := out / folder / frame.name).parent.mkdir(parents=True, exist_ok=True)
        original = listing.folder / frame.origin if listing and few and not frame.video else None
        if original and max(photos.stored_size(original)) > max(frame.size):
            write_image(target, photos.read_photo(original, LONGEST_KEPT), [cv2.IMWRITE_JPEG_QUALITY, 95])
        else:
            shutil.copyfile(cache / "frames" / frame.name, target)
        warp = warps.get(frame.name)
        return Picture(
            **frame.model_dump(include={"name", "origin", "video", "time"}),
            file=f"{folder}/{frame.name}",
            focal=frame.focal and frame.focal / max(frame.size),
            warp=warp.round(4).tolist() if warp is not None and np.isfinite(warp).all() else None,
        )

    album = Album(
        source=_identity(listing) if listing else "",
        pictures=map_threads("Keeping the photos", keep, frames, progress),
        left_out=capture.unusable,
    )
    if listing:
        album.clips = [_keep_clip(video, listing.folder, out, progress) for video in capture.videos]
    write_document(out / "album" / RECORD, album)
    return album


def _keep_clip(video: Video, source: Path, out: Path, progress: Progress) -> Clip:
    progress.update(f"Copying {video.name}")
    clip = Clip(**video.model_dump(), file=f"album/{CLIPS}/{video.name}")
    (out / clip.file).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / video.name, out / clip.file)
    return clip


def move_contents(new: Path, root: Path, merged: str | None = None) -> None:
    """Move each folder in `new` into place. In the folder `merged`, whatever else the user keeps there stays."""
    for folder in list(new.iterdir()):
        for path in list(folder.iterdir()) if folder.name == merged else [folder]:
            destination = root / path.relative_to(new)
            destination.parent.mkdir(exist_ok=True)
            remove(destination)
            path.rename(destination)


def _identity(listing: Listing) -> str:
    return value_hash([(listing.name(file), file.stat().st_size) for file in listing.files if file.exists()])
