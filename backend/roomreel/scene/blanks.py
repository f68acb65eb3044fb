"""Depth for blank walls and ceilings, which stereo cannot match, from the planes that their edges lie on."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from roomreel.capture.workers import map_threads, within
from roomreel.core.arrays import Floats
from roomreel.core.progress import Progress
from roomreel.scene.stereo import AGREEMENT, DepthMap, confirmed

_MIN_AREA = 0.004
_RIM = 3
_MIN_SUPPORT = 0.15
_MAX_BEHIND = 0.08


def fill_blanks(maps: Sequence[DepthMap], progress: Progress) -> list[DepthMap]:
    """The maps of a level scene whose walls run along X and Y, with their blank regions filled."""
    task = "Filling blank walls"
    filled = map_threads(task, _fill, maps, within(progress, 0, 0.6))
    return map_threads(task, lambda one: confirmed(one, filled), filled, within(progress, 0.6, 1))


def under_ceiling(measured: DepthMap, filled: DepthMap, rise: float) -> DepthMap:
    """A blank ceiling is often taken for more of the wall below. This lays it flat, `rise` above the camera."""
    ceiling = np.float32(rise) / np.maximum(filled.rays()[:, :, 2], np.float32(1e-9))
    return replace(filled, depth=np.where(np.isnan(measured.depth), np.minimum(filled.depth, ceiling), filled.depth))


def _fill(one: DepthMap) -> DepthMap:
    edges = cv2.Canny(cv2.GaussianBlur(one.colours, (0, 0), 0.8), 10, 24, L2gradient=True)
    labels = ndimage.label(cv2.dilate(edges, np.ones((2, 2), np.uint8)) == 0)[0]
    rays, known, areas = one.rays(), np.isfinite(one.depth), np.bincount(labels.ravel())
    guess = np.full_like(one.depth, np.nan)
    for label in np.flatnonzero(areas[1:] > _MIN_AREA * labels.size) + 1:
        region = (labels == label).astype(np.uint8)
        rim = (cv2.dilate(region, np.ones((2 * _RIM + 1,) * 2, np.uint8)) > 0) & known
        blank = (cv2.dilate(region, np.ones((3, 3), np.uint8)) > 0) & ~known
        if rim.sum() >= 30 and blank.any():
            some = slice(None, None, rim.sum() // 400 + 1)
            guess[blank] = _enclosing_depth(rays[rim][some], one.depth[rim][some], rays[blank])
    return replace(one, depth=np.where(known, one.depth, guess))


def _enclosing_depth(rim_rays: Floats, rim_depths: Floats, rays: Floats) -> Floats:
    """The nearest of the axis planes that much of the rim lies on and next to none lies behind.

    A region's rim also holds the edges of whatever stands in front of it, so only what lies behind counts against a
    plane. Taking the nearest lets one region span the corner of a room.
    """
    offsets, depths = rim_rays * rim_depths[:, None], np.full(len(rays), np.inf)
    axis = np.repeat(np.arange(3), len(offsets[::4]))
    level = offsets[::4].T.ravel()
    beyond = (offsets.T[axis] - level[:, None]) * np.sign(level)[:, None] / rim_depths
    on = np.abs(beyond) < AGREEMENT * np.maximum(np.abs(rim_rays.T[axis]), 0.3)
    allowed = ((beyond > 0) & ~on).mean(axis=1) < _MAX_BEHIND
    allowed &= np.abs(level) > 0.1 * np.median(rim_depths)
    support, side = on.mean(axis=1) * allowed, 2 * axis + (level > 0)
    for own in np.unique(side[support > _MIN_SUPPORT]):
        best = (support * (side == own)).argmax()
        inverse = rays[:, axis[best]] / np.median(offsets[on[best], axis[best]])
        depths = np.minimum(depths, 1 / np.maximum(inverse, 1e-9))
    return np.where(depths < 1.15 * np.quantile(rim_depths, 0.97), depths, np.nan)
