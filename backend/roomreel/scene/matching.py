"""Matching two photos' features, and keeping the matches that one camera motion explains."""

import numpy as np
import pycolmap

from roomreel.core.arrays import Ints
from roomreel.scene.features import SEARCH_SIZE, Features

MIN_MATCHES = 15


def match_features(first: Features, second: Features, ratio: float = 0.85) -> Ints:
    """(M, 2) feature indices that pass the ratio test, with each feature used once."""
    if min(len(first.xy), len(second.xy)) < 2:
        return np.zeros((0, 2), np.uint32)
    cosines = first.unit() @ second.unit().T
    rows, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    cosines[rows, nearest] = -1
    rows = rows[(1 - best < ratio**2 * (1 - cosines.max(axis=1))) & (best > 0.8)]
    rows = rows[np.argsort(-best[rows], kind="stable")]
    rows = rows[np.sort(np.unique(nearest[rows], return_index=True)[1])]
    return np.column_stack([rows, nearest[rows]]).astype(np.uint32)


def verify(
    cameras: tuple[pycolmap.Camera, pycolmap.Camera], first: Features, second: Features, matches: Ints
) -> pycolmap.TwoViewGeometry:
    options = pycolmap.TwoViewGeometryOptions(min_num_inliers=MIN_MATCHES, detect_watermark=False)
    options.ransac.max_error = 2.0 * max(1.0, max(cameras[0].width, cameras[0].height) / SEARCH_SIZE)
    options.ransac.min_num_trials, options.ransac.max_num_trials, options.ransac.random_seed = 10, 500, 0
    return pycolmap.estimate_two_view_geometry(cameras[0], first.xy, cameras[1], second.xy, matches, options)
