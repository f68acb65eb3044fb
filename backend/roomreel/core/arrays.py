"""Names for the array types in signatures, and vectors of unit length."""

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
