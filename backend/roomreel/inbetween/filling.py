"""Smooth values for the unknown pixels of an image, by pushing the known ones down a pyramid and pulling them back."""

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats


def fill(image: Floats, known: Bools, preference: Floats | float = 1.0) -> Floats:
    """`image` is (height, width, channels). Known pixels count by their `preference`, and little at a hole's rim."""
    if known.all() or not known.any():
        return image
    inner = cv2.erode(known.view(np.uint8), np.ones((5, 5))) + np.float32(1e-3) * known
    weight = (inner * preference).astype(np.float32)
    levels, covers = [np.dstack([image * weight[..., None], weight])], [inner]
    while max(covers[-1].shape) > 1:
        levels.append(np.asarray(cv2.pyrDown(levels[-1])))
        covers.append(np.asarray(cv2.pyrDown(covers[-1])))
    guess = levels[-1][..., :-1] / (levels[-1][..., -1:] + 1e-30)
    for level, cover in zip(levels[-2:0:-1], covers[-2:0:-1], strict=True):
        guess = np.asarray(cv2.pyrUp(guess, dstsize=cover.shape[::-1]))
        guess += np.minimum(3 * cover, 1)[..., None] * (level[..., :-1] / (level[..., -1:] + 1e-30) - guess)
    return np.where(known[..., None], image, cv2.pyrUp(guess, dstsize=known.shape[::-1]))
