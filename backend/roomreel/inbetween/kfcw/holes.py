"""Between full-size guides and a generator that works smaller, so that what a photo saw keeps its sharpness."""

from collections.abc import Sequence

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.images import resize
from roomreel.inbetween.gap import Guide


def check_gaps(keyframes: Sequence[Pixels], count: int, guides: Sequence[Guide] | None) -> None:
    if len(keyframes) < 2 or len({keyframe.shape for keyframe in keyframes}) > 1:
        raise RoomreelError("Frames between photos need at least two photos, all of one size.")
    shape, gaps = (count, *keyframes[0].shape), len(keyframes) - 1
    if guides is not None and [(g.frames.shape, g.seen.shape) for g in guides] != [(shape, shape[:3])] * gaps:
        raise RoomreelError(f"Each gap needs a guide of {count} frames at the photos' size.")


def unseen_share(seen: Bools, size: Size) -> Floats:
    """(height, width) at `size`: how much of each pixel no photo saw."""
    return np.asarray(cv2.resize((~seen).astype(np.float32), size, interpolation=cv2.INTER_AREA))


def fill_holes(frame: Pixels, seen: Bools, made: Pixels, trust: Floats | None = None) -> Pixels:
    """`frame`, with its unseen pixels from the smaller picture `made`, where `trust` (any size, 0 to 1) allows."""
    size, small = (frame.shape[1], frame.shape[0]), (made.shape[1], made.shape[0])
    # A generator's colours drift. Its error on the seen pixels around a hole is taken out, to hide the seam.
    known = (1 - unseen_share(seen, small))[..., None]
    error = np.dstack([(resize(frame, small).astype(np.float32) - made) * known, known])
    sums = np.sum([cv2.GaussianBlur(error, (0, 0), max(small) / parts) * parts**2 for parts in (64, 16)], axis=0)
    mended = (made + sums[..., :3] / (sums[..., 3:] + 1)).astype(np.float32)
    share = np.where(seen, 0, 1 if trust is None else cv2.resize(trust, size))[..., None].astype(np.float32)
    blend = frame + share * (cv2.resize(mended, size, interpolation=cv2.INTER_CUBIC) - frame)
    return np.asarray(np.rint(blend).clip(0, 255), np.uint8)


def working_size(size: Size, like: Size, grid: int) -> Size:
    """About the shape of `size` and the area of `like`, in multiples of `grid`."""
    aspect = np.clip(size[0] / size[1], 1 / 4, 4)
    width, height = np.rint(np.sqrt(like[0] * like[1] * np.array([aspect, 1 / aspect])) / grid).clip(1) * grid
    return int(width), int(height)
