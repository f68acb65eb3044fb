"""Blurring part of a picture beyond recovery: it is averaged into a few cells, which keep no detail to sharpen."""

from collections.abc import Iterable

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Pixels

_CELLS = 1.5
"""Across the narrower side of a region."""
_LEAST_CELL, _FEATHER = 0.015, 0.008
"""Shares of the picture's longest side."""


def blur(pixels: Pixels, outlines: Iterable[Floats], where: Bools | None = None) -> Pixels:
    """Each outline is convex, (N, 2) in shares, and may reach past the picture. `where`, of any size, confines it."""
    size = np.array(pixels.shape[1::-1])
    feather = max(round(_FEATHER * size.max()), 2)
    for outline in outlines:
        points = (outline.clip(-2, 3) * size).astype(np.float32)
        left, top = np.maximum(points.min(axis=0).astype(int) - 3 * feather, 0).tolist()
        right, bottom = np.minimum(points.max(axis=0).astype(int) + 3 * feather, size).tolist()
        if right <= left or bottom <= top:
            continue
        window, shape = np.s_[top:bottom, left:right], (right - left, bottom - top)
        mask = np.zeros(shape[::-1], np.uint8)
        cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(points - (left, top)).astype(np.int32)), (255,))
        if where is not None:
            mask *= cv2.resize(where.astype(np.uint8), size.tolist(), interpolation=cv2.INTER_NEAREST)[window]
        kernel = 2 * feather + 1, 2 * feather + 1
        weight = cv2.blur(cv2.dilate(mask, np.ones(kernel, np.uint8)), kernel).astype(np.float32) / 255
        cell = max(min(cv2.minAreaRect(points)[1]) / _CELLS, _LEAST_CELL * size.max())
        # Four steps to a cell, smoothed over a cell, so that the blur does not flicker as it moves.
        coarse = cv2.resize(pixels[window], [max(round(4 * n / cell), 1) for n in shape], interpolation=cv2.INTER_AREA)
        smooth = cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 2), shape, interpolation=cv2.INTER_CUBIC)
        pixels = pixels.copy()
        pixels[window] = cv2.blendLinear(smooth, pixels[window], weight, 1 - weight)
    return pixels


def grown(outline: Floats, share: float, margin: float = 0) -> Floats:
    """Larger by `share` about its middle, and then by `margin` all round."""
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    return np.asarray(middle + (outline - middle) * (1 + share) + margin * np.sign(outline - middle))


def shows(outline: Floats, margin: float = 0) -> bool:
    """Whether its bounding box meets the picture."""
    return bool((outline.max(axis=0) > -margin).all() and (outline.min(axis=0) < 1 + margin).all())
