"""Following features into another photo along the planes that its matches reveal.

Descriptors fail on a faint floor or wall seen from a new angle. Warped by the plane's homography, the same patches
line up well enough for Lucas-Kanade, which needs no feature on the other side and is more exact.
"""

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Ints, Pixels
from roomreel.core.images import fit_within, resize

_SIZE = 800
_PLANES = 3
_MIN_ON_PLANE = 8
_WINDOW = 15
_MIN_CORRELATION = 0.75
_MAX_RETURN_PX = 0.4


def follow(source: Pixels, target: Pixels, xy: Floats, matched: tuple[Floats, Floats]) -> tuple[Ints, Floats]:
    """Which of the features `xy` of `source` were found in `target`, and where. `matched` has pixels in each."""
    first, second = (even_detail(resize(p, fit_within((p.shape[1], p.shape[0]), _SIZE)), 5) for p in (source, target))
    zoom, target_zoom = source.shape[1] / first.shape[1], target.shape[1] / second.shape[1]
    start = (xy / zoom - 0.5).astype(np.float32)
    here, there = matched[0] / zoom - 0.5, matched[1] / target_zoom - 0.5
    best, found = np.full(len(xy), _MIN_CORRELATION), np.zeros_like(start)
    for _ in range(_PLANES):
        if len(here) < _MIN_ON_PLANE:
            break
        homography, inliers = cv2.findHomography(here, there, cv2.RANSAC, 3.0)
        if homography is None or inliers.sum() < _MIN_ON_PLANE:
            break
        here, there = here[inliers.ravel() == 0], there[inliers.ravel() == 0]
        rows = np.flatnonzero(_inside(_apply(homography, start), second) & _inside(start, first) & (best < 0.9))
        if len(rows):
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            warped = np.asarray(
                cv2.warpPerspective(second, homography, first.shape[::-1], flags=flags, borderValue=128), np.uint8
            )
            moved, correlation = track(first, warped, start[rows])
            landed = _apply(homography, moved)
            better = (correlation > best[rows]) & _inside(landed, second)
            best[rows[better]], found[rows[better]] = correlation[better], landed[better]
    rows = np.flatnonzero(best > _MIN_CORRELATION)
    return rows, (found[rows] + 0.5) * target_zoom


def even_detail(pixels: Pixels, sigma: float) -> Pixels:
    """Grey detail finer than `sigma` pixels at even contrast, so that faint texture counts and exposure does not."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), sigma / 6) - cv2.GaussianBlur(grey, (0, 0), sigma)
    contrast = cv2.blur(np.abs(detail), (round(4 * sigma) + 1,) * 2)
    return np.asarray(np.clip(128 + 40 * detail / (contrast + 1), 0, 255), np.uint8)


def track(first: Pixels, second: Pixels, start: Floats) -> tuple[Floats, Floats]:
    """Where each point goes, and the correlation of its patches, or 0 if it does not come back to its start."""
    moved = cv2.calcOpticalFlowPyrLK(first, second, start, start.copy(), winSize=(_WINDOW,) * 2, maxLevel=1)[0]
    back = cv2.calcOpticalFlowPyrLK(second, first, moved, moved.copy(), winSize=(_WINDOW,) * 2, maxLevel=1)[0]
    grid = (np.mgrid[:_WINDOW, :_WINDOW].reshape(2, 1, -1) - _WINDOW // 2).astype(np.float32)
    patches = []
    for image, points in ((first, start), (second, moved)):
        x, y = points.T[:, :, None] + grid
        patch = cv2.remap(image, x, y, cv2.INTER_LINEAR).astype(np.float32)
        patch -= patch.mean(axis=1, keepdims=True)
        patches.append(patch / (np.linalg.norm(patch, axis=1, keepdims=True) + 1))
    returned = np.linalg.norm(back - start, axis=1) < _MAX_RETURN_PX
    return np.asarray(moved), (patches[0] * patches[1]).sum(axis=1) * returned


def _apply(homography: Floats, xy: Floats) -> Floats:
    return np.asarray(cv2.perspectiveTransform(xy[None], homography)[0])


def _inside(xy: Floats, image: Pixels) -> Bools:
    return np.asarray(((xy > _WINDOW / 3) & (xy < np.subtract(image.shape[::-1], _WINDOW / 3))).all(axis=1))
