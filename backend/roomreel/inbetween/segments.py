"""A picture cut along its edges into small pieces, each of which can lie on one plane."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from roomreel.core.arrays import Bools, Floats, Ints, Pixels, group_means

_SPACING = 9


@dataclass(frozen=True, eq=False)
class Segments:
    labels: Ints
    """(height, width)"""
    centres: Floats
    """(S, 2) in pixels."""
    areas: Floats
    pairs: Ints
    """(E, 2) segments that touch, the lower first and in order."""
    middles: Floats
    """(E, 2): the middle of each pair's border."""
    bonds: Floats
    """(E,): the border's length in usual widths of a segment, counting less where it is an edge."""

    @classmethod
    def of(cls, pixels: Pixels) -> Self:
        smooth = cv2.GaussianBlur(pixels, (0, 0), 0.7).astype(np.float32)
        labels = _flood(smooth)
        flat, count = labels.ravel(), labels.max() + 1
        areas = np.bincount(flat).astype(float)
        grid = pixel_grid(labels.shape[::-1]).reshape(-1, 2)
        index = np.arange(len(flat)).reshape(labels.shape)
        one, other = np.append(index[:, :-1], index[:-1]), np.append(index[:, 1:], index[1:])
        one, other = (side[flat[one] != flat[other]] for side in (one, other))
        keys = np.minimum(flat[one], flat[other]) * count + np.maximum(flat[one], flat[other])
        keys, border = np.unique(keys, return_inverse=True)
        pairs, colours = np.column_stack(np.divmod(keys, count)), group_means(flat, smooth.reshape(-1, 3))
        contrast = np.linalg.norm(colours[pairs[:, 0]] - colours[pairs[:, 1]], axis=1)
        bonds = np.bincount(border) / _SPACING * (0.2 + np.exp(-contrast / 18))
        return cls(
            labels, group_means(flat, grid), areas, pairs, group_means(border, (grid[one] + grid[other]) / 2), bonds
        )

    def means(self, image: Floats | Bools) -> Floats:
        """(S,) of an image (height, width)."""
        return np.bincount(self.labels.ravel(), image.ravel()) / self.areas


def pixel_grid(size: tuple[int, ...]) -> Floats:
    """(height, width, 2): the centre of each pixel."""
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in size)))


def _flood(smooth: Floats) -> Ints:
    """A watershed from the calmest pixel of each cell of a grid."""
    height, width = smooth.shape[:2]
    slope = sum(np.abs(cv2.Sobel(smooth, -1, k, 1 - k)).sum(axis=2) for k in (0, 1))
    rows, columns = height // _SPACING, width // _SPACING
    y, x = (np.linspace(0, side, n + 1)[:-1] + side / n / 2 for side, n in ((height, rows), (width, columns)))
    dy, dx = np.mgrid[-2:3, -2:3].reshape(2, 1, 1, -1)
    y, x = np.broadcast_arrays(y.astype(int)[:, None, None] + dy, x.astype(int)[None, :, None] + dx)
    calmest = (np.asarray(slope)[y, x] + np.hypot(dx, dy)).argmin(axis=2)[:, :, None]
    seeds = np.zeros((height + 2, width + 2), np.int32)
    seeds[1:, 1:][np.take_along_axis(y, calmest, 2), np.take_along_axis(x, calmest, 2)] = np.arange(
        1, rows * columns + 1
    ).reshape(rows, columns, 1)
    # OpenCV gives up the outermost pixels, and one between each two basins.
    padded = np.pad(smooth.round().astype(np.uint8), [(1, 1), (1, 1), (0, 0)], "edge")
    basins = cv2.watershed(padded, seeds)[1:-1, 1:-1]
    nearest = ndimage.distance_transform_edt(basins <= 0, return_distances=False, return_indices=True)
    return np.asarray(basins[tuple(nearest)] - 1, np.int64)
