"""Keeps depth flat where a photo is blank, since there the colours say nothing of it.

This uses only what numpy and torch share, on a coarse grid of pixels that moves from step to step.
"""

from roomreel.splats.rasteriser import NEAR, Array

_WEIGHT = 0.3
_EDGE = 7.0
"""Levels between neighbouring samples at which a photo stops being blank."""
_BEND = 0.005
"""The share of its depth by which a sample leaves the line through its neighbours before the loss turns linear."""


def flatten_blanks(depth: Array, photo: Array, d_depth: Array) -> None:
    """Add the gradient of the mean bend in inverse depth, which is zero on any plane, along rows and columns.

    `depth` and `d_depth` are (height, width), and `photo` is (3, height, width) in levels.
    """
    nearness = 1 / depth.clip(NEAR, None)
    for near, levels, d_own in ((nearness, photo, d_depth), (nearness.T, photo.swapaxes(1, 2), d_depth.T)):
        steps = abs(levels[:, 1:] - levels[:, :-1]).sum(0) / (3 * _EDGE)
        blank = 1 / (1 + steps[1:] + steps[:-1]) ** 4
        before, middle, after = near[:-2], near[1:-1], near[2:]
        pull = ((before + after - 2 * middle) / (_BEND * middle)).clip(-1, 1) * blank / middle
        pull *= _WEIGHT / (depth.shape[0] * depth.shape[1])
        d_own[:-2] -= pull * before**2
        d_own[1:-1] += 2 * pull * middle**2
        d_own[2:] -= pull * after**2
