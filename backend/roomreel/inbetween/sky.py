"""Finds the sky, which no two photos agree on and which lies behind everything."""

import cv2
import numpy as np
from scipy import ndimage

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.inbetween.lines import find_lines

_EDGE = 11
"""Grey levels across three pixels. Clouds are softer."""
_SKYLINE = 0.06
"""The least length of a line that counts as a room's edge, as a share of the longest side."""
_HORIZON = 0.1
_LEAST_AREA = 0.03


def find_sky(pixels: Pixels, drops: Floats, *, outdoors: bool = False) -> Bools:
    """Soft, bright, grey or blue, and open to the top. `drops` is each ray's slope below the horizon."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), 0.8)
    red, green, blue = smooth.transpose(2, 0, 1).astype(int)
    relief = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(axis=2)
    regions = ndimage.label(cv2.erode((relief < _EDGE).view(np.uint8), np.ones((7, 7))))[0]
    labels, areas = regions.ravel(), np.bincount(regions.ravel()) + 1e-9
    likely = np.bincount(labels, ((blue > red - 20) & (blue > green - 20) & (blue > 70)).ravel()) / areas > 0.5
    likely &= (np.bincount(labels, (drops > _HORIZON).ravel()) / areas < 0.05) & (areas > 0.002 * regions.size)
    likely[0] = False
    core = likely[regions] & np.isin(regions, regions[: len(regions) // 20])
    if core.mean() < _LEAST_AREA or np.median(blue[core]) < np.median(blue) - 10:
        return np.zeros(core.shape, bool)
    # Colours settle the outline, and take in the clouds and the gaps between branches.
    near = cv2.dilate(likely[regions].view(np.uint8), np.ones((9, 9))) > 0
    if near.mean() > 0.98:
        return near
    kinds = [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_BGD]
    marks = np.select([core, near, drops > _HORIZON], kinds, cv2.GC_PR_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(pixels, marks, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    alike = marks % 2 == 1
    sky = ndimage.binary_propagation(core, mask=ndimage.binary_dilation(alike, iterations=2)) & alike
    return np.asarray(sky & (outdoors or not _is_indoors(pixels, sky)))


def _is_indoors(pixels: Pixels, sky: Bools) -> bool:
    """A ceiling ends in straight lines, and a wall has things hanging on it."""
    ruled = np.zeros(sky.shape, np.uint8)
    for start, end in find_lines(pixels, _SKYLINE).astype(int).tolist():
        cv2.line(ruled, start, end, 1, 7)
    outline, beneath = sky & ~ndimage.binary_erosion(sky, border_value=1), np.logical_or.accumulate(~sky) & sky
    return bool(ruled[outline].sum() > 0.5 * outline.sum() or beneath.sum() > 0.25 * sky.sum())
