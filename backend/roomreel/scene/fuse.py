"""Merging depth maps into one evenly spaced cloud."""

from collections.abc import Sequence

import cv2
import numpy as np

from roomreel.capture.workers import map_threads, wait_for
from roomreel.core.arrays import Floats, group_means, unit
from roomreel.core.progress import Progress
from roomreel.scene.cloud import Cloud
from roomreel.scene.stereo import DepthMap

SPACING = 0.03
"""Metres between the dense cloud's points."""
_STENCIL = 7
_BATCH = 12


def surface(one: DepthMap) -> Cloud:
    """A map's points, with the normals of planes fitted around them."""
    known = np.isfinite(one.depth)
    inverse, weight = np.where(known, 1 / one.depth, np.float32(0)), known.astype(np.float32)
    y, x = np.mgrid[: known.shape[0], : known.shape[1]].astype(np.float32)

    def local_mean(values: Floats) -> Floats:
        return np.asarray(cv2.blur(values * weight, (_STENCIL, _STENCIL))[known] / count)

    # On a plane, inverse depth is linear in the pixel.
    count = cv2.blur(weight, (_STENCIL, _STENCIL))[known]
    mean_x, mean_y, mean = local_mean(x), local_mean(y), local_mean(inverse)
    xx, yy = local_mean(x * x) - mean_x**2 + 0.1, local_mean(y * y) - mean_y**2 + 0.1
    xy = local_mean(x * y) - mean_x * mean_y
    xd, yd = local_mean(x * inverse) - mean_x * mean, local_mean(y * inverse) - mean_y * mean
    slope_x, slope_y = np.array([yy * xd - xy * yd, xx * yd - xy * xd]) / np.maximum(xx * yy - xy**2, 1e-3)
    fx, fy, cx, cy = one.camera.lens
    centre = mean - slope_x * (mean_x + 0.5 - cx) - slope_y * (mean_y + 0.5 - cy)
    normals = -np.column_stack([slope_x * fx, slope_y * fy, centre]) @ one.camera.world_from_camera[:3, :3].T
    return Cloud(one.points()[known], unit(normals).astype(np.float32), one.colours[known])


def fuse(maps: Sequence[DepthMap], progress: Progress) -> Cloud:
    """Merged in batches, so that memory grows with the surface and not with how often it was seen."""
    batches = [maps[start : start + _BATCH] for start in range(0, len(maps), _BATCH)]
    merged = map_threads("Merging depth", lambda batch: _merge(list(map(surface, batch))), batches, progress)
    return wait_for("Merging depth", lambda: _merge(merged), progress)


def _merge(surfaces: Sequence[Cloud]) -> Cloud:
    """One mean point for each cell of a grid that any surface passes through."""
    whole = Cloud.joined(surfaces)
    cells = np.floor(whole.points / SPACING).astype(np.int64) + (1 << 20)
    cell = np.unique(cells @ [1 << 42, 1 << 21, 1], return_inverse=True)[1]
    points, normals, colours = (group_means(cell, rows) for rows in (whole.points, whole.normals, whole.colours))
    return Cloud(points, unit(normals), np.rint(colours).astype(np.uint8))
