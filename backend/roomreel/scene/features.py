"""SIFT features, tuned to find something on blank walls."""

from dataclasses import dataclass

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.core.images import fit_within, resize

SEARCH_SIZE = 1024
"""The longest side at which features are found. Thresholds in pixels refer to this size."""
_CELLS = 8


@dataclass(frozen=True, eq=False)
class Features:
    xy: Floats
    """(N, 2), in the frame's pixels, with the top left pixel's centre at (0.5, 0.5)."""
    descriptors: Pixels
    """(N, 128) RootSIFT, scaled to a length of 512."""

    def unit(self) -> Floats:
        return self.descriptors * np.float32(1 / 512)


def find_features(pixels: Pixels, count: int, usable: Bools | None = None) -> Features:
    """At most `count` features, spread over the picture, and only where `usable` is true."""
    full = pixels.shape[1], pixels.shape[0]
    size = fit_within(full, SEARCH_SIZE)
    grey = cv2.cvtColor(resize(pixels, size), cv2.COLOR_RGB2GRAY)
    sift = cv2.SIFT.create(nfeatures=3 * count, contrastThreshold=0.004, edgeThreshold=12, enable_precise_upscale=True)
    mask = None if usable is None else cv2.resize(usable.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    keypoints, descriptors = sift.detectAndCompute(grey, mask)
    if not keypoints:
        return Features(np.zeros((0, 2), np.float32), np.zeros((0, 128), np.uint8))
    xy = np.array([keypoint.pt for keypoint in keypoints]) + 0.5
    strength = np.array([keypoint.response * keypoint.size**0.5 for keypoint in keypoints])
    kept = _spread(xy / size, strength)[:count]
    root = np.sqrt(descriptors[kept] / np.maximum(descriptors[kept].sum(axis=1, keepdims=True), 1))
    scaled = (xy[kept] * np.divide(full, size)).astype(np.float32)
    return Features(scaled, np.minimum(np.rint(root * 512), 255).astype(np.uint8))


def _spread(xy: Floats, strength: Floats) -> np.ndarray:
    """Indices, best first, with each feature's strength divided by the root of its rank in its part of the picture."""
    cell = (xy * _CELLS).astype(int) @ [1, _CELLS]
    order = np.lexsort((-strength, cell))
    rank = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
    return order[np.argsort(-strength[order] / np.sqrt(rank + 1), kind="stable")]
