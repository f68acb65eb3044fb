"""The ways of packing a splat's numbers into few bits that several formats share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from roomreel.core.arrays import Floats, Ints
from roomreel.splats import gaussians as layout

Bytes = NDArray[np.uint8]

LOGITS: Floats = logit(np.clip(np.arange(256) / 255, 1e-6, 1 - 1e-6)).astype(np.float32)
"""The logit of the opacity that each byte stands for."""
OTHER_THREE = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
"""For each component of a quaternion, the rest."""
_PLACES = np.array([[3, 0, 1, 2], [0, 3, 1, 2], [0, 1, 3, 2], [0, 1, 2, 3]])


def to_bytes(values: Floats) -> Bytes:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def bit_fields(words: Ints, widths: Sequence[int]) -> Ints:
    """(N, fields) from (N,), the most significant field first. The last ends at bit 0."""
    sizes = np.array(widths, np.uint32)
    return np.asarray(words[:, None] >> (sizes.sum() - sizes.cumsum()).astype(np.uint32) & (1 << sizes) - 1)


def completed_quaternions(three: Floats, missing: Ints) -> Floats:
    """Unit quaternions (N, 4) from three components (N, 3) and the index (N,) of the other, which is not negative."""
    other = np.sqrt(np.maximum(0, 1 - np.einsum("ij,ij->i", three, three)))
    return np.take_along_axis(np.column_stack([three, other]), _PLACES[missing], axis=1)


def unit_wxyz(rows: Floats) -> Floats:
    return np.asarray(rows[:, layout.WXYZ] / np.linalg.norm(rows[:, layout.WXYZ], axis=1, keepdims=True))


def base_colours(colours: Floats) -> Floats:
    """The SH coefficients of degree 0 for colours from 0 to 1."""
    return (colours - 0.5) / layout.SH_0
