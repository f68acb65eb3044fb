"""A set of 3D Gaussians, packed in the one layout that the trainer and both rasterisers use."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from roomreel.core.arrays import Floats, Pixels

BLOCK = 16
"""Floats in a block: one cache line, and one vector. A splat of SH degree d has d + 1 blocks."""

MEAN = slice(0, 3)
LOG_SCALE = slice(3, 6)
WXYZ = slice(6, 10)
LOGIT_OPACITY = 10
BASE_COLOUR = slice(11, 14)
"""The SH coefficient of degree 0. The higher ones start in the second block, red, green and blue by turns."""

# A block's last two columns are no part of a splat. Training keeps notes there, and gives them a rate of zero.
CEILING = 15
"""In a splat: the largest deviation that it may have, or 0 for any."""
PULL = 14
"""In a gradient: how hard single pixels pull the splat about. Only its rank matters."""
PIXEL = 15
"""In a gradient: the metres that a pixel spans at the splat. The second moment keeps the least so far."""

SH_0 = 0.28209479177387814


def row_width(degree: int) -> int:
    return BLOCK * (degree + 1)


def degree_of(width: int) -> int:
    return width // BLOCK - 1


def sh_columns(degree: int) -> slice:
    """The columns that hold the SH coefficients of degree 1 and up."""
    return slice(BLOCK, BLOCK + 3 * degree * (degree + 2))


@dataclass(frozen=True, eq=False)
class Gaussians:
    rows: Floats
    """(N, row_width(degree)) float32, with zeros in the columns that have no meaning."""

    @classmethod
    def from_points(cls, points: Floats, colours: Pixels, radii: Floats | float, opacity: float = 0.99) -> Self:
        """Round splats of one colour each. `radii` are standard deviations."""
        rows = np.zeros((len(points), BLOCK), np.float32)
        rows[:, MEAN] = points
        rows[:, LOG_SCALE] = np.log(radii).reshape(-1, 1)
        rows[:, WXYZ] = 1, 0, 0, 0
        rows[:, LOGIT_OPACITY] = logit(opacity)
        rows[:, BASE_COLOUR] = (np.asarray(colours) / 255 - 0.5) / SH_0
        return cls(rows)

    @property
    def degree(self) -> int:
        return degree_of(self.rows.shape[1])

    def __len__(self) -> int:
        return len(self.rows)
