"""The usual ways to make a frame between two pictures, which in-betweens are measured against."""

import cv2
import numpy as np

from roomreel.core.arrays import Floats, Pixels
from roomreel.inbetween.segments import pixel_grid
from roomreel.inbetween.surface import sample


def cross_fade(first: Pixels, second: Pixels, shares: Floats) -> list[Pixels]:
    return [np.asarray(cv2.addWeighted(first, 1 - share, second, share, 0)) for share in shares.tolist()]


def flow_warp(first: Pixels, second: Pixels, shares: Floats) -> list[Pixels]:
    """Each picture is carried part of the way along its DIS optical flow, and the two are mixed where both arrive."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0)
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (first, second)]
    flows = [solver.calc(greys[k], greys[1 - k], None) for k in (0, 1)]  # type: ignore[call-overload]
    grid, frames = pixel_grid(first.shape[1::-1]), []
    for share in shares.tolist():
        total, weights = np.zeros(first.shape), np.zeros((*first.shape[:2], 1))
        for picture, flow, way in zip((first, second), flows, (share, 1 - share), strict=True):
            origin = grid
            for _ in range(5):  # Inverts the flow, by looking it up where each pixel came from.
                origin = grid - way * sample(flow, origin, cv2.INTER_LINEAR)
            weight = (1 - way) * (((origin > 0) & (origin < first.shape[1::-1])).all(axis=2, keepdims=True) + 1e-3)
            total, weights = total + weight * sample(picture, origin, cv2.INTER_LINEAR), weights + weight
        frames.append((total / weights).round().astype(np.uint8))
    return frames
