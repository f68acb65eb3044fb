"""How much training to do, and what changes as the share done goes from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from roomreel.core.arrays import Floats, Size
from roomreel.core.images import fit_within
from roomreel.scene.model import View
from roomreel.splats import gaussians as layout

HALF_SIZE_AT, FULL_SIZE_AT = 0.1, 0.5
_GROWN_AT = 0.5
_REFINED_AT = 0.85
"""After this, the set of splats stays as it is."""
_DEGREE_EVERY = 0.15
_SMALLEST = 240
"""Pixels on the longer side, below which photos are not shrunk."""


@dataclass(frozen=True)
class Effort:
    """Training ends at whichever of `steps`, `seconds` and `psnr` comes first, and paces itself to that."""

    steps: int | None
    seconds: float
    longest_side: int
    """Photos are shrunk to this many pixels."""
    splats: int
    degree: int
    psnr: float | None = None
    """Over the photos that are trained on."""

    def size_of(self, view: View) -> Size:
        return fit_within(view.camera.size, self.longest_side)

    def share_spent(self, steps: int, seconds: float) -> float:
        return max(seconds / self.seconds, steps / self.steps if self.steps else 0)

    def splats_at(self, done: float) -> int:
        return int(self.splats * np.interp(done, [0, _GROWN_AT], [0.3, 1]))

    def width_at(self, done: float) -> int:
        return layout.row_width(min(self.degree, int(done / _DEGREE_EVERY)))


def size_at(size: Size, done: float) -> Size:
    """Small at first, when steps matter more than detail."""
    shrink = 4 if done < HALF_SIZE_AT else 2 if done < FULL_SIZE_AT else 1
    return fit_within(size, max(max(size) // shrink, _SMALLEST))


def refines_at(step: int, done: float) -> bool:
    """Often at first, so that a short run can still grow to its budget."""
    return done < _REFINED_AT and step % (100 if step < 1500 else 200) == 0


def next_size_at(done: float) -> float:
    return next(share for share in (HALF_SIZE_AT, FULL_SIZE_AT, 1.0) if share > done)


def rates_at(width: int, depth: float, done: float) -> Floats:
    """Adam's rate for each column, in a scene whose typical depth is `depth`."""
    rates = np.zeros(width)
    rates[layout.LOG_SCALE] = 1.5e-2
    rates[layout.WXYZ] = 4e-3
    rates[layout.LOGIT_OPACITY] = 2e-2
    rates[layout.BASE_COLOUR] = 6e-3
    rates[layout.sh_columns(layout.degree_of(width))] = 6e-4
    rates *= min(1, 0.2 + 0.8 * (1 - done) / 0.3)
    rates[layout.MEAN] = depth * 4e-4 * 0.04**done
    return rates
