"""Matches between two photos that may be far apart, by also matching slanted copies of each."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Floats, Pixels
from roomreel.scene.features import Features, find_features
from roomreel.scene.guided import follow
from roomreel.scene.matching import match_features

_COUNT = 4500
_PLENTY = 400
_SLANTS = (
    [[0.66, 0], [0, 1]],
    [[0.42, 0], [0, 1]],
    [[0.85, 0.55], [0, 0.85]],
    [[0.85, -0.55], [0, 0.85]],
    [[0.7, 0], [0.25, 0.85]],
    [[0.7, 0], [-0.25, 0.85]],
    [[1, 0], [0, 0.6]],
)
"""How walls and floors change between two upright views."""
_SAME_PX = 2.0


def match_widely(first: Pixels, second: Pixels) -> Floats:
    """(N, 2, 2): each match's pixel in the two pictures. Some are false."""
    pictures = first, second
    plain = [find_features(picture, _COUNT) for picture in pictures]
    found = [matched(*plain)]
    if len(found[0]) < _PLENTY:
        found.append(matched(*(find_features(picture, _COUNT // 2, upright=False) for picture in pictures)))
        for slant in _SLANTS:
            for side in (0, 1):
                slanted, back = _slanted(pictures[side], np.array(slant, float))
                pairs = matched(find_features(slanted, _COUNT * 2 // 3), plain[1 - side])
                pairs[:, 0] = pairs[:, 0] @ back[:, :2].T + back[:, 2]
                found.append(pairs[:, :: 1 - 2 * side])
    return distinct(np.concatenate(found))


def follow_planes(first: Pixels, second: Pixels, matches: Floats) -> Floats:
    """More matches, on the planes that `matches` lie on."""
    found = [matches]
    for side, (source, target) in enumerate(((first, second), (second, first))):
        xy = find_features(source, _COUNT // 5).xy
        rows, there = follow(source, target, xy, (matches[:, side], matches[:, 1 - side]))
        found.insert(0, np.stack([xy[rows], there], axis=1)[:, :: 1 - 2 * side])
    return distinct(np.concatenate(found))


def distinct(matches: Floats) -> Floats:
    """Of the matches that repeat each other, the first."""
    repeats = KDTree(matches.reshape(-1, 4)).query_pairs(2 * _SAME_PX, output_type="ndarray")
    return np.delete(matches, repeats[:, 1], axis=0)


def matched(first: Features, second: Features) -> Floats:
    rows = match_features(first, second)
    return np.stack([first.xy[rows[:, 0]], second.xy[rows[:, 1]]], axis=1)


def _slanted(pixels: Pixels, slant: Floats) -> tuple[Pixels, Floats]:
    """The whole picture under a linear map, and the (2, 3) map from its pixels back."""
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * pixels.shape[1::-1] @ slant.T
    forward = np.column_stack([slant, -corners.min(axis=0)])
    across, down = 0.5 * np.sqrt(np.maximum(np.diag(slant) ** -2 - 1, 0.1))
    smooth = cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=down)
    on_centres = np.column_stack([slant, forward @ [0.5, 0.5, 1] - 0.5])
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    slanted = cv2.warpAffine(smooth, on_centres, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(slanted), np.asarray(cv2.invertAffineTransform(forward))
