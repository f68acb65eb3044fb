"""Turning the listed files into working copies in capture order."""

import hashlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import av

from roomreel.capture import photos, video
from roomreel.capture.frames import MAX_FRAMES, Capture, Frame, LeftOut, Video, jpeg_names, write_frame
from roomreel.capture.keyframes import SHARPNESS_SIZE, pick_keyframes
from roomreel.capture.listing import Listing
from roomreel.capture.steadiness import Steadiness
from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document, remove, value_hash, write_document
from roomreel.core.progress import Progress
from roomreel.core.project import Project

_MIN_SIDE = 64
_MAX_ASPECT = 2.6


def ingest(listing: Listing, folder: Path, longest: int, progress: Progress) -> Capture:
    """Write a working copy of each usable photo, and of each video's keyframes, into `folder`."""
    names = jpeg_names(listing.names)
    capture = _copy_photos(listing, names, folder, longest, progress)
    for file, name in zip(listing.videos, names[len(listing.photos) :], strict=True):
        _add_video(capture, file, listing.name(file), folder, name, longest, progress)
    return capture


def working_folder(project: Project, names: list[str], files: list[Path], photo_size: int) -> Path:
    """Where a capture's working copies are kept for a rerun. Those of any other capture are deleted."""
    stats = [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]
    folder = project.cache / "scene" / value_hash([names, stats, photo_size])
    if not folder.exists():
        remove(folder.parent)
    return folder


def ingest_once(listing: Listing, cache: Path, longest: int, progress: Progress) -> Capture:
    """As `ingest`, into `cache/frames`, unless that has been done."""
    if not (record := cache / "capture.json").exists():
        write_document(record, ingest(listing, cache / "frames", longest, progress))
    return read_document(record, Capture)


def _copy_photos(listing: Listing, names: list[str], folder: Path, longest: int, progress: Progress) -> Capture:
    def copy(index: int) -> tuple[Frame, str, bytes] | LeftOut:
        file, name = listing.photos[index], names[index]
        try:
            tags, pixels = photos.read_tags(file), photos.read_photo(file, longest)
        except photos.UNREADABLE as error:
            return photos.unreadable(listing.name(file), file, error)
        size = pixels.shape[1], pixels.shape[0]
        if min(size) < _MIN_SIDE:
            return LeftOut(name=listing.name(file), reason="is too small")
        write_frame(folder / name, pixels)
        focal = tags.focal and tags.focal * math.hypot(*size)
        frame = Frame(name=name, origin=listing.name(file), size=size, lens=f"{tags.lens}|{size}", focal=focal)
        return frame, tags.taken, hashlib.sha256(pixels.tobytes()).digest()

    capture = Capture(frames=[], left_out=list(listing.left_out))
    first: dict[bytes, str] = {}
    times = []
    for result in map_threads("Reading photos", copy, range(len(listing.photos)), progress) if listing.photos else ():
        if isinstance(result, LeftOut):
            capture.left_out.append(result)
            continue
        frame, taken, digest = result
        if max(frame.size) > _MAX_ASPECT * min(frame.size):
            capture.panoramas.append(frame)
            capture.left_out.append(LeftOut(name=frame.origin, reason="is a panorama"))
        elif first.setdefault(digest, frame.origin) == frame.origin:
            capture.frames.append(frame)
            times.append(taken)
        else:
            capture.left_out.append(LeftOut(name=frame.origin, reason=f"is a duplicate of {first[digest]}"))
    ordered = (capture.frames[index] for index in capture_order(times))
    rooms = itertools.groupby(ordered, lambda frame: PurePosixPath(frame.name).parent)
    capture.frames = [frame.model_copy(update={"clip": k}) for k, (_, room) in enumerate(rooms) for frame in room]
    return capture


def _add_video(
    capture: Capture, file: Path, origin: str, folder: Path, name: str, longest: int, progress: Progress
) -> None:
    count, steadiness = len(capture.frames), Steadiness()
    first_clip, fault = capture.frames[-1].clip + 1 if count else 0, None
    try:
        for frame in _copy_keyframes(file, origin, folder, name, longest, steadiness, progress):
            capture.frames.append(frame.model_copy(update={"clip": first_clip + frame.clip}))
            if len(capture.frames) > MAX_FRAMES:
                raise RoomreelError(f"{file} needs more than {MAX_FRAMES} keyframes, which is the limit. Trim it.")
    except video.UNREADABLE as error:
        fault = photos.unreadable(origin, file, error)
    if len(capture.frames) == count:
        capture.left_out.append(fault or LeftOut(name=origin, reason="is blank, or too small"))
        return
    if fault:
        capture.notes.append(f"{origin} is damaged after {capture.frames[-1].origin}")
    capture.videos.append(
        Video(name=origin, fps=video.rate(file), seconds=steadiness.seconds, roughness=steadiness.roughness())
    )


def _copy_keyframes(
    file: Path, origin: str, folder: Path, name: str, longest: int, steadiness: Steadiness, progress: Progress
) -> Iterator[Frame]:
    seconds = video.duration(file)

    def grey(timed: tuple[float, av.VideoFrame]) -> Pixels:
        progress.update(f"Reading {file.name}", min(max(timed[0] / seconds, 0), 1) if seconds else None)
        steadiness.watch(timed[0], small := video.thumbnail(timed[1], SHARPNESS_SIZE))
        return small

    for number, (cuts, (time, decoded)) in enumerate(pick_keyframes(video.decode(file), grey), 1):
        pixels, own_name = video.picture(decoded, longest), f"{name.removesuffix('.jpg')}{file.suffix}-{number:04}.jpg"
        if min(pixels.shape[:2]) < _MIN_SIDE:
            return
        write_frame(folder / own_name, pixels)
        size, moment = (pixels.shape[1], pixels.shape[0]), f"{origin} at {int(time // 60)}:{time % 60:04.1f}"
        # After a cut the camera may be another, such as a drone's.
        lens = f"{origin}|{cuts}|{size}"
        yield Frame(name=own_name, origin=moment, size=size, lens=lens, clip=cuts, video=origin, time=time)


def capture_order(times: list[str]) -> list[int]:
    """Indices in which the photos with a time are sorted by it, and those without one keep their place."""
    timed = iter(sorted((index for index, time in enumerate(times) if time), key=times.__getitem__))
    return [next(timed) if time else index for index, time in enumerate(times)]
