"""Turning the listed files into working copies in capture order."""

import hashlib
import math
from pathlib import Path

from roomreel.capture import photos
from roomreel.capture.frames import Capture, Frame, LeftOut, jpeg_names, write_frame
from roomreel.capture.listing import Listing
from roomreel.capture.workers import map_threads
from roomreel.core.progress import Progress

_MIN_SIDE = 64


def ingest(listing: Listing, folder: Path, longest: int, progress: Progress) -> Capture:
    """Write a working copy of each usable photo into `folder`."""

    def copy(job: tuple[Path, str]) -> tuple[Frame, str, bytes] | LeftOut:
        file, name = job
        try:
            tags, (pixels, full) = photos.read_tags(file), photos.read_photo(file, longest)
        except photos.UNREADABLE as error:
            cause = str(error).replace(str(file), file.name)
            return LeftOut(name=listing.name(file), reason=f"cannot be read ({cause})")
        size = pixels.shape[1], pixels.shape[0]
        if min(size) < _MIN_SIDE:
            return LeftOut(name=listing.name(file), reason=f"is too small or too narrow ({full[0]}x{full[1]})")
        write_frame(folder / name, pixels)
        focal = tags.focal and tags.focal * math.hypot(*size)
        frame = Frame(name=name, origin=listing.name(file), size=size, lens=f"{tags.lens}|{full}", focal=focal)
        return frame, tags.taken, hashlib.sha256(pixels.tobytes()).digest()

    names = jpeg_names([listing.name(file) for file in listing.photos])
    capture = Capture(frames=[], left_out=[])
    first: dict[bytes, str] = {}
    times = []
    for result in map_threads("Reading photos", copy, list(zip(listing.photos, names, strict=True)), progress):
        if isinstance(result, LeftOut):
            capture.left_out.append(result)
            continue
        frame, taken, digest = result
        if first.setdefault(digest, frame.origin) == frame.origin:
            capture.frames.append(frame)
            times.append(taken)
        else:
            capture.left_out.append(LeftOut(name=frame.origin, reason=f"is a duplicate of {first[digest]}"))
    capture.frames = [capture.frames[index] for index in capture_order(times)]
    return capture


def capture_order(times: list[str]) -> list[int]:
    """Indices in which the photos with a time are sorted by it, and those without one keep their place."""
    timed = iter(sorted((index for index, time in enumerate(times) if time), key=times.__getitem__))
    return [next(timed) if time else index for index, time in enumerate(times)]
