"""Spends the splat budget: drops splats that do nothing, and splits those that pixels pull hardest."""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit, logit

from roomreel.splats.gaussians import BLOCK, LOG_SCALE, LOGIT_OPACITY, MEAN, PIXEL, PULL, WXYZ
from roomreel.splats.rasteriser import Array, Rasteriser

_FAINTEST = 0.02
_MOST_GROWTH = 0.2
"""The share of splats that may split in one round."""


def refine(table: Array, target: int, fade: float, rasteriser: Rasteriser) -> Array:
    """A new `State.table` of up to `target` splats, each made fainter by `fade` so that only useful ones last."""
    blocks = rasteriser.download(table[0, :, :BLOCK])
    pull = rasteriser.download(table[2, :, PULL])  # Adam's second moment sums the squares over recent photos.
    opacity = expit(blocks[:, LOGIT_OPACITY]) - fade * (pull > 0)
    alive = np.flatnonzero(opacity > _FAINTEST)
    room = max(0, min(target - len(alive), int(_MOST_GROWTH * np.count_nonzero(pull[alive]))))
    parents = np.sort(np.argpartition(-pull[alive], room)[:room]) if room else np.empty(0, np.intp)

    # Each child sits beside its sibling, so that splats near in space stay near in memory.
    sources = np.insert(alive, parents, alive[parents])
    halves = parents + np.arange(room) + np.arange(2)[:, None]  # (2, room)
    blocks, opacity = blocks.take(sources, axis=0), opacity[sources]
    split = blocks[halves[0]]
    longest = np.eye(3)[split[:, LOG_SCALE].argmax(axis=1)]
    axis = Rotation.from_quat(split[:, WXYZ], scalar_first=True).apply(longest * np.exp(split[:, LOG_SCALE]))
    blocks[halves, MEAN] += 0.8 * np.stack([axis, -axis])
    blocks[halves, LOG_SCALE] += np.log(np.where(longest, 0.6, 0.9))
    opacity[halves] *= 0.8
    blocks[:, LOGIT_OPACITY] = logit(np.minimum(opacity, 0.998))

    table = rasteriser.select(table, sources)
    table[0, :, :BLOCK] = rasteriser.upload(blocks)
    table[2, :, PULL] = 0
    # With no moments and no bias correction, Adam's first steps are long: children find their places quickly.
    children = rasteriser.upload(halves.ravel())
    table[1:, children, :PIXEL] = 0
    table[1:, children, BLOCK:] = 0
    return table
