"""Choosing keyframes from a stream by motion and sharpness, and noticing cuts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cv2
import numpy as np

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.images import fit_within, resize

Item = TypeVar("Item")

SHARPNESS_SIZE = 640
_FLOW_SIZE = 160
_EARLIEST, _LATEST = 0.07, 0.13
"""The sharpest frame is taken from those that have moved this share of the picture since the last keyframe."""
_MIN_CORRELATION = 0.55
_MIN_SHARED = 10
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
        if picture.std() < _BLANK:
            continue
        if before is not None:
            if (flow := _flow(estimator, before, picture)) is not None:
                # Summed as vectors, the shake of a camera that stays put cancels out.
                moved = moved + flow
            else:
                if best:
                    yield cuts, best.item
                cuts, opening, best, moved = cuts + (not _overlap(before, picture)), True, None, np.zeros(2)
        before, distance = picture, _extent(moved)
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


def _flow(estimator: Any, before: Pixels, after: Pixels) -> Floats | None:
    """Coarse motion in shares of the picture, or None if it fails to carry one frame's detail onto the next."""
    width, height = fit_within((before.shape[1], before.shape[0]), _FLOW_SIZE)
    before, after = (resize(picture, (max(width, 32), max(height, 32))) for picture in (before, after))
    flow = estimator.calc(before, after, None)
    y, x = np.mgrid[: len(before), : before.shape[1]].astype(np.float32)
    carried = cv2.remap(after, x + flow[:, :, 0], y + flow[:, :, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    one, other = (cv2.blur(p, (3, 3)) - cv2.blur(p, (9, 9)) for p in (before.astype("f4"), carried.astype("f4")))
    explained = ((one * other).mean() + 1) / (one.std() * other.std() + 1) > _MIN_CORRELATION
    return np.asarray(flow[::4, ::4] / max(before.shape)) if explained else None


def _overlap(before: Pixels, after: Pixels) -> bool:
    """Tells a fast turn, which flow cannot follow either, from a cut."""
    sift = cv2.SIFT.create(1000, contrastThreshold=0.01)
    (here, first), (there, second) = (sift.detectAndCompute(picture, None) for picture in (before, after))
    if min(len(here), len(there)) < _MIN_SHARED:
        return True
    nearest = cv2.BFMatcher().knnMatch(first, second, 2)
    good = {one.trainIdx: one.queryIdx for one, other in nearest if one.distance < 0.8 * other.distance}
    ends = np.array([(here[query].pt, there[train].pt) for train, query in good.items()], np.float32)
    if len(ends) < _MIN_SHARED:
        return False
    return (
        int(cv2.estimateAffinePartial2D(ends[:, 0].copy(), ends[:, 1].copy(), ransacReprojThreshold=20)[1].sum())
        >= _MIN_SHARED
    )
