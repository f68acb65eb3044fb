"""Gives each segment of a photo the plane on which it looks most like the other photo and joins its neighbours."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from roomreel.core.arrays import Bools, Floats, Ints, Pixels
from roomreel.core.cameras import Camera
from roomreel.inbetween.kernels import NOISE, compare, settle
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.planes import Points
from roomreel.inbetween.segments import Segments, pixel_grid
from roomreel.inbetween.surface import Surface, carry, inside, rays_of, sample

_SWEEP_PX, _MOST_SWEPT = 1.5, 72
_SMOOTHNESS = 0.5
_CHANGE = 0.15
"""The price of a crease, against 1 for a jump."""
_JUMP_PX = 18.0
_PRICES = 0.0, 0.015, 0.04
"""Of a plane along the axes, of one of any slope, and of one that only faces the camera."""
_IMPOSSIBLE = 5.0
_PRIOR_WEIGHT = 0.25
_MATCH_WEIGHT = 0.2
_BLANK, _DETAILED = 0.2, 0.45
"""The mismatch that chance gives in a blank segment, and how much more in a detailed one."""
_WORST = 0.13
_ALONE, _THROUGH, _TOGETHER = 0.5, 0.4, 0.03
"""The other surface's say: what is left of a fit that it denies, the price of hiding it, and the gain of meeting it."""
_RANGE, _BURIED, _SKY = 0.07, 0.1, 0.3
"""The prices of lying outside the measured depths, under the floor, and where either photo shows sky."""
_TOPS = np.geomspace(0.9, 3.2, 40)
"""Level planes to try, such as tables, which seldom have matches. As multiples of the floor's nearness."""
_LEEWAY = 1.5
"""Walls and floors that run out of the other photo's view come this much nearer than anything measured."""
_LEAST_DROP = 0.15
"""The floor is at least this share of the usual depth below the camera."""


@dataclass(frozen=True, eq=False)
class Side:
    """One photo of a pair, ready to be compared."""

    segments: Segments
    image: Floats
    """(height, width, 4): grey, two chromas, and whether the pixel may be used."""
    samples: Floats
    starts: Ints
    detail: Floats
    """(S,) from 0 for a blank segment to 1."""
    sky: Bools
    """(S,)"""
    matte: Bools
    """The sky, by pixel."""
    guess: Floats | None
    """A depth model's inverse depth for each pixel."""

    @classmethod
    def of(cls, photo: Photo, pixels: Pixels, sky: Bools, blur: float) -> Self:
        """`pixels` is the photo at the size of the surface, and in the pair's exposure."""
        size = pixels.shape[1], pixels.shape[0]
        clear, guess = photo.clear(size), None if photo.depth is None else 1 / cv2.resize(photo.depth, size).clip(0.05)
        segments = Segments.of(pixels)
        colours = cv2.cvtColor(cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), blur), cv2.COLOR_RGB2YCrCb)
        grey, labels = colours[:, :, 0].astype(float), segments.labels
        variance = segments.means(grey**2) - segments.means(grey) ** 2
        rows = np.dstack([pixel_grid(labels.shape[::-1]) - 0.5, colours])
        used = clear & (np.indices(labels.shape).sum(axis=0) % 2 == 0)
        starts = np.cumsum([0, *np.bincount(labels[used], minlength=len(variance))])
        samples = rows[used][np.argsort(labels[used], kind="stable")]
        detail, skies = variance / (variance + NOISE), segments.means(sky) > 0.8
        return cls(
            segments,
            np.dstack([colours, clear & ~ndimage.binary_erosion(sky, iterations=3)]),
            samples,
            starts,
            detail * ~skies,
            skies,
            sky,
            guess,
        )

    def gains(self, planes: Floats, camera: Camera, other: "Side", theirs: Camera) -> Floats:
        """(S, planes): how much better than chance each segment fits the other photo.

        A bad fit counts little, or a reflection would flee to wherever the other photo cannot see it.
        """
        in_view, unlike, tint = compare(self.samples, self.starts, other.image, _homographies(planes, camera, theirs))
        gains = np.maximum(self._chance()[:, None] - unlike - np.minimum(tint / 50, 0.4), -_WORST)
        return np.asarray(gains * np.minimum(1.5 * in_view, 1))

    def surface(self, camera: Camera, planes: Floats, gains: Floats) -> Surface:
        """From each segment's own plane and gain."""
        trust = np.clip(2 * gains / self._chance(), 0, 1) * self.detail
        planes, trust, labels = planes.astype(np.float32), trust.astype(np.float32), self.segments.labels
        return Surface(camera, planes[labels], trust[labels], self.matte | self.sky[labels])

    def distant(self, camera: Camera, other: "Side", theirs: Camera) -> Surface:
        """Everything infinitely far, which is exact for a turn on the spot."""
        planes = np.zeros((len(self.sky), 3), np.float32)
        return self.surface(camera, planes, self.gains(planes[:1], camera, other, theirs)[:, 0])

    def _chance(self) -> Floats:
        return np.asarray(_BLANK + _DETAILED * self.detail, np.float32)


def choose_planes(
    side: Side,
    camera: Camera,
    other: Side,
    known: Surface,
    proposed: tuple[Floats, Floats],
    points: Points,
    down: Floats,
) -> Surface:
    """`known` is the other photo's surface so far, `points` the matches, and `down` the way to the floor."""
    segments, sound = side.segments, points.leverage >= 0.3 * np.median(points.leverage)
    far, usual, near = np.quantile(points.nearness[sound], [0.02, 0.5, 0.98])
    pixel = float(1 / (np.quantile(points.leverage, 0.7) + 1e-6))
    margin = 0.2 * (near - far) + 4 * pixel
    far, near = max(far - margin, 0), near + margin
    swept = np.linspace(far, near, int(np.clip((near - far) / pixel / _SWEEP_PX, 8, _MOST_SWEPT)))
    depths = np.concatenate([np.linspace(0, 0.85, 5) * far, swept, near * np.geomspace(1.06, 2, 12)])
    drops = points.rays[sound] @ down / np.maximum(points.nearness[sound], pixel)
    floor = down / max(np.quantile(drops, 0.98), _LEAST_DROP / (usual + pixel))
    planes = np.vstack([floor, *proposed, np.outer(_TOPS, floor), np.outer(depths, [0, 0, 1])]).astype(np.float32)
    prices = np.repeat([0, *_PRICES], [1, *map(len, proposed), len(_TOPS) + len(depths)])

    gain = side.gains(planes, camera, other, known.camera)
    rays = rays_of(camera, segments.centres)
    own = rays @ planes.T
    costs = prices - gain + _IMPOSSIBLE * ((own < -pixel) | (own > 4 * near))
    there, theirs = carry(rays[:, None], own, camera, known.camera)
    shown, met = inside(there, known.camera), sample(known.nearness, there)
    if side.sky.any():
        # What stands over the matches, such as a roof, can lie neither in the other photo's sky nor out above it.
        skyward = sample(cv2.erode(known.sky.view(np.uint8), np.ones((7, 7))), there) > 0
        left, right = np.quantile(points.rays[:, 0], [0.01, 0.99])
        central = np.abs(rays[:, :1] - (left + right) / 2) < 0.8 * (right - left)
        costs += _SKY * (central & (skyward | ~shown & (rays @ down < 0)[:, None] & (own > near)))
    if known.trust.any():
        back = carry(rays_of(known.camera, there), met, known.camera, camera)[0] - segments.centres[:, None]
        apart, trust = np.hypot(back[..., 0], back[..., 1]) > 3, sample(known.trust, there)
        costs += shown * apart * (np.maximum(gain, 0) * (1 - _ALONE) + _THROUGH * trust * (theirs > met))
        costs += shown * np.where(apart, np.minimum(gain, 0) * (theirs < met) * trust, -_TOGETHER * (gain > 0))
    # Where nothing else decides, a surface is more likely to stay at the depths that were measured.
    costs = np.where(side.sky[:, None], prices + _SKY * planes.any(axis=1), costs)
    ground = (rays @ floor)[:, None]
    costs += _RANGE * (
        np.maximum(own / (_LEEWAY * np.maximum(near, ground)) - 1, 0) + np.clip(1 - own / (far + 1e-6), 0, 1)
    )
    costs += _BURIED * np.clip((0.9 * ground - own) / (0.3 * np.abs(ground) + pixel), 0, 1)
    x, y = (points.rays[:, :2] * camera.lens[:2] + camera.lens[2:]).clip(0, np.subtract(camera.size, 1)).astype(int).T
    missed = np.abs(points.rays @ planes.T - points.nearness[:, None]) * points.leverage[:, None]
    np.add.at(costs, segments.labels[y, x], _MATCH_WEIGHT * np.minimum(missed / 3, 1))
    if (prior := _aligned(side.guess, x, y, points.nearness)) is not None:
        costs += _PRIOR_WEIGHT * np.minimum(np.abs(own - segments.means(prior)[:, None]) / (0.3 * usual + pixel), 1)

    levels = np.clip(rays_of(camera, segments.middles) @ planes.T / np.float32(_JUMP_PX * pixel), -200, 200)
    weighted = (costs * (segments.areas / segments.areas.mean())[:, None]).astype(np.float32)
    # Nothing ties a building to the sky, so its spires need to be tied the more firmly to it.
    skyline = np.not_equal(*side.sky[segments.pairs.T])
    outline = np.isin(segments.pairs, segments.pairs[skyline]).all(axis=1)
    bonds = (_SMOOTHNESS * segments.bonds * np.select([skyline, outline], [0.02, 4], 1)).astype(np.float32)
    chosen = settle(weighted, segments.pairs, bonds, levels, np.argsort(levels).astype(np.uint16), _CHANGE, 10)
    return side.surface(camera, planes[chosen], gain[np.arange(len(chosen)), chosen])


def _aligned(guess: Floats | None, x: Ints, y: Ints, nearness: Floats) -> Floats | None:
    """A depth model's inverse depths on the scale of the matches, unless it ranks those differently."""
    if guess is None:
        return None
    both = np.array([guess[y, x], nearness])
    low, middle, high = np.quantile(both, [0.15, 0.5, 0.85], axis=1)
    if (high - low).min() <= 0 or np.asarray(np.corrcoef(both.argsort().argsort()))[0, 1] < 0.6:
        return None
    return np.asarray((guess - middle[0]) * (high - low)[1] / (high - low)[0] + middle[1])


def _homographies(planes: Floats, camera: Camera, other: Camera) -> Floats:
    relative = other.camera_from_world @ camera.world_from_camera
    own, theirs = (c.calibration - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]] for c in (camera, other))
    return np.asarray(theirs @ (relative[:3, :3] + relative[:3, 3:] * planes[:, None]) @ np.linalg.inv(own), np.float32)
