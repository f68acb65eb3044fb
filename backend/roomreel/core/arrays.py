"""Names for the array types in signatures, and what numpy lacks for rows of vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
"""8-bit sRGB, (height, width, 3)."""
Size = tuple[int, int]
"""Width and height in pixels."""


def unit(rows: Floats) -> Floats:
    """Each of the vectors (N, 3) at length 1. Zero stays zero."""
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))


def group_means(groups: Ints, rows: Floats | Pixels) -> Floats:
    """(G, D): the mean of the rows (N, D) that have each number in `groups` (N,)."""
    sums = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return np.asarray(sums / np.bincount(groups)[:, None])
