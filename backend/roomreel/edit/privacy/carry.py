"""Finding an outline of one picture in another picture, by the features in and around it."""

import cv2
import numpy as np

from roomreel.core.arrays import Floats
from roomreel.edit.privacy.blur import grown

_NEAREST = 15, 40, 150
_LEAST = 9
_TOLERANCE = 0.005
_MOST_ZOOM = 5.0
_ASTRAY = 0.15


def carry(outline: Floats, matches: Floats, growth: float = 0.15) -> Floats | None:
    """`matches` are (N, 2, 2) in shares. The farther the agreeing ones lie from the outline, the more it is grown."""
    middle, reach = outline.mean(axis=0), np.ptp(outline, axis=0).max() / 2
    away = np.linalg.norm(matches[:, 0] - middle, axis=1)
    for count in _NEAREST if len(matches) >= _LEAST else ():
        rows = np.argsort(away)[: max(count, int((away < reach).sum()))]
        here, there = (np.ascontiguousarray(matches[rows, side], np.float32) for side in (0, 1))
        affine, agree = cv2.estimateAffine2D(here, there, ransacReprojThreshold=_TOLERANCE)
        if affine is None or agree.sum() < max(_LEAST, len(rows) / 4) or np.linalg.det(affine[:, :2]) <= 0:
            continue
        if np.abs(np.log(np.linalg.svd(affine[:, :2])[1])).max() < np.log(_MOST_ZOOM):
            doubt = 0.1 * max(float(np.median(away[rows][agree.ravel() > 0]) - reach), 0)
            return grown(outline @ affine[:, :2].T + affine[:, 2], growth, doubt * growth / 0.15)
    return None


def followed(outline: Floats, matches: Floats, growth: float) -> Floats:
    """Between nearby frames of a clip. One that is lost covers wherever it could have got to."""
    carried = carry(outline, matches, growth)
    return grown(outline, 0, _ASTRAY) if carried is None else carried
