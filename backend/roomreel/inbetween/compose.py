"""One frame from the two photos' layers: mixed where they agree, one or the other where they do not."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, logit

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.inbetween.filling import fill
from roomreel.inbetween.layers import Layer

_FINE, _TRUST, _HIDES = 1.0, 1.0, 4.0
"""The odds, as logarithms, for the photo with finer pixels, with a confirmed surface, and with the nearer one."""
_OVER_SKY = 0.2
_SEAM = 10.0
"""How sharply the choice turns from one photo to the other where they disagree."""
_AGREE, _DISAGREE = 5.0, 14.0
"""Mean differences in grey levels."""
_SWEEP = 1.2
_FAR_SIDE = 4.0
"""A hole takes its colour mostly from its farther side, since that is what a step uncovers."""
_TINT = 20.0
"""A difference in colour up to this is light, and is spread smoothly across a seam."""


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    seen: Bools
    smeared: float
    """The share of the frame that no photo saw and that is not sky, which is easily guessed."""


def compose(first: Layer, second: Layer, share: float, sweep: Floats) -> Frame:
    """The frame `share` of the way to the second photo.

    `sweep` rises from -1 to 1 across the frame, so that a seam crosses it and no one frame changes all at once.
    """
    both, reach = (first.seen & second.seen).astype(np.float32), max(first.seen.shape) / 160

    def around(values: Floats, radius: float, where: Floats = both) -> Floats:
        box, where = (2 * round(radius) + 1,) * 2, where if values.ndim == 2 else np.asarray(cv2.merge([where] * 3))
        total, weight = (cv2.blur(cv2.blur(image, box), box) for image in (values * where, where))
        return np.asarray(total / (weight + np.float32(0.01)))

    difference, skies = second.colours - first.colours, first.sky * second.sky
    tint = around(difference.clip(-_TINT, _TINT), 4 * reach)
    greys: Floats = np.asarray(cv2.transform(np.abs(difference - tint), np.full((1, 3), 1 / 3)))
    unlike = around(greys, reach / 2) * (1 - skies)
    torn = np.clip((unlike - _AGREE) / (_DISAGREE - _AGREE), 0, 1)
    ahead = (second.nearness - first.nearness) / (0.1 * np.maximum(first.nearness, second.nearness) + 1e-3)
    hides = np.clip(ahead - 1, 0, 1) * np.maximum(second.trust, _OVER_SKY * first.sky, dtype=np.float32)
    hides -= np.clip(-ahead - 1, 0, 1) * np.maximum(first.trust, _OVER_SKY * second.sky, dtype=np.float32)
    merit = np.log((second.merit + 1e-5) / (first.merit + 1e-5)) + np.float32(logit(share))
    better = around(_FINE * (second.fineness - first.fineness) + _TRUST * (second.trust - first.trust), 3 * reach)
    lean = merit + better + _HIDES * around(hides, 1)
    weight = expit(lean + torn * (_SEAM * (lean + _SWEEP * sweep) - lean))
    weight = np.where(both > 0, weight, second.seen).astype(np.float32)
    # Through a crack in the chosen photo, the other would show as a bright line wherever the two disagree.
    usual, disputed = around(weight, reach), around(torn, reach) > 0.4
    cracks = _cracks(first.seen, reach) & (usual < 0.5) | _cracks(second.seen, reach) & (usual > 0.5)
    covered = (first.seen | second.seen) & ~(cracks & disputed)
    gentle = around(weight, 4 * reach, covered.astype(np.float32))
    colours = first.colours + difference * weight[..., None] + tint * (gentle - weight)[..., None]
    nearness = np.where(weight > 0.5, second.nearness, first.nearness)
    sky = first.sky + weight * (second.sky - first.sky)
    near = np.quantile(nearness[covered][::7], 0.8) if covered.any() else 1
    filled = fill(np.dstack([colours, sky]), covered, np.exp(-np.minimum(_FAR_SIDE * nearness / (near + 1e-6), 12)))
    colours, sky = filled[..., :3], filled[..., 3]
    # One sky for the whole frame, or each photo's building would leave its outline in the other's clouds.
    if backdrops := [layer.backdrop for layer in (first, second) if layer.backdrop is not None]:
        backdrop = cv2.addWeighted(backdrops[0], 1 - share, backdrops[-1], share, 0)
        colours = colours + np.where(covered, sky, np.clip(2 * sky - 0.5, 0, 1))[..., None] * (backdrop - colours)
    pixels = colours.round().clip(0, 255).astype(np.uint8)
    return Frame(pixels, (first.real | second.real) & covered, float((~covered & (sky < 0.7)).mean()))


def _cracks(seen: Bools, reach: float) -> Bools:
    return cv2.morphologyEx(seen.view(np.uint8), cv2.MORPH_BLACKHAT, np.ones((2 * round(reach) + 1,) * 2)) > 0
