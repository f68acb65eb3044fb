"""Choosing keyframes from a stream by motion and sharpness, and noticing cuts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.images import fit_within, resize

Item = TypeVar("Item")

SHARPNESS_SIZE = 640
_FLOW_SIZE = 160
_EARLIEST, _LATEST = 0.07, 0.13
"""The sharpest frame is taken from those that have moved this share of the picture since the last keyframe."""
_CUT_CORRELATION = 0.55
_BLANK = 3.0
"""The least contrast, in grey levels, of a frame that shows anything."""


@dataclass(frozen=True, eq=False)
class _Candidate(Generic[Item]):
    item: Item
    sharpness: float
    flow: Floats


def pick_keyframes(items: Iterable[Item], grey: Callable[[Item], Pixels]) -> Iterator[tuple[int, Item]]:
    """Yield each keyframe after the number of cuts before it. Only one item is held at a time."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    cuts, opening = 0, True
    before: Pixels | None = None
    moved: Floats = np.zeros(2)
    best: _Candidate[Item] | None = None
    for item in items:
        picture = grey(item)
        width, height = fit_within((picture.shape[1], picture.shape[0]), _FLOW_SIZE)
        small = resize(picture, (max(width, 32), max(height, 32)))
        if small.std() < _BLANK:
            continue
        if before is not None:
            flow = estimator.calc(before, small, None) if before.shape == small.shape else None  # type: ignore[call-overload]
            if flow is None or _is_cut(before, small, flow):
                if best:
                    yield cuts, best.item
                cuts, opening, best, moved = cuts + 1, True, None, np.zeros(2)
            else:
                # Summed as vectors, the shake of a camera that stays put cancels out.
                moved = moved + flow[::4, ::4] / max(small.shape)
        before, distance = small, _extent(moved)
        if best and distance > (_EARLIEST / 3 if opening else _LATEST):
            yield cuts, best.item
            opening, moved, best = False, moved - best.flow, None
            distance = _extent(moved)
        if opening or distance >= _EARLIEST:
            value = sharpness(picture)
            best = best if best and best.sharpness >= value else _Candidate(item, value, moved)
    if best:
        yield cuts, best.item


def sharpness(grey: Pixels) -> float:
    """Fine detail over contrast, which blur lowers and exposure does not."""
    return float(cv2.Laplacian(grey, cv2.CV_16S).std() / (grey.std() + 1))


def _extent(flow: Floats) -> float:
    return float(np.quantile(np.linalg.norm(flow, axis=-1), 0.7))


def _is_cut(before: Pixels, after: Pixels, flow: Floats) -> bool:
    """Whether the flow fails to carry one frame's detail onto the next."""
    y, x = np.mgrid[: len(before), : before.shape[1]].astype(np.float32)
    carried = cv2.remap(after, x + flow[:, :, 0], y + flow[:, :, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    one, other = (
        cv2.blur(p.astype(np.float32), (3, 3)) - cv2.blur(p.astype(np.float32), (9, 9)) for p in (before, carried)
    )
    return bool(((one * other).mean() + 1) / (one.std() * other.std() + 1) < _CUT_CORRELATION)
