"""SIFT-like features in array operations, tuned to find something on blank walls.

There is no contrast threshold to speak of: the best blobs of each part of the picture are kept, however faint. The
picture is never enlarged, and only the kept blobs are described, which is where the speed comes from.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Ints, Pixels
from roomreel.core.images import fit_within, resize

SEARCH_SIZE = 1280
"""The longest side at which features are found."""

_SIGMA = 1.3
_LEVELS = 2
_FAINTEST = 0.12
"""In grey levels of the difference of Gaussians: about what rounding to 8 bits leaves on a flat wall."""
_LONGEST_RIDGE = 25.0
_CELLS = 8
_PATCH = 16
_SPACING = 1.1
"""Between a patch's samples, in units of the blob's sigma."""

_STEPS = np.arange(_PATCH + 2) - (_PATCH + 1) / 2
_GRID = np.stack([np.ones((_PATCH + 2) ** 2), *(axis.ravel() for axis in np.meshgrid(_STEPS, _STEPS))]).astype("f4")
_TENTS = np.maximum(0, 1 - np.abs(_STEPS[1:-1, None] / 3.6 - [-1.5, -0.5, 0.5, 1.5]))
_POOL = np.kron(_TENTS, _TENTS).astype("f4")
_ANGLES = np.arange(8) * np.pi / 4
# Rectified, (gx, gy, |g|) times this is the gradient's share in each of 8 directions.
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -np.sqrt(0.5))]).astype("f4")


@dataclass(frozen=True, eq=False)
class Features:
    """Best first, so that asking for more features only adds rows."""

    xy: Floats
    """(N, 2), in the frame's pixels, with the top left pixel's centre at (0.5, 0.5)."""
    axes: Floats
    """(N, 2): the described patch's x axis, one sigma long."""
    descriptors: Pixels
    """(N, 128) RootSIFT, scaled to a length of 512."""
    pixel: float
    """The size of a searched pixel in the frame's pixels."""

    def unit(self) -> Floats:
        return self.descriptors * np.float32(1 / 512)


def find_features(pixels: Pixels, count: int, *, upright: bool = True) -> Features:
    """At most `count` features. Upright ones are more distinct, but fail past 20° of roll."""
    full = pixels.shape[1], pixels.shape[0]
    size = fit_within(full, SEARCH_SIZE)
    levels = list(_levels(cv2.cvtColor(resize(pixels, size), cv2.COLOR_RGB2GRAY).astype(np.float32)))
    level = np.repeat(np.arange(len(levels)), [len(blobs) for _, blobs in levels])
    blobs = np.concatenate([blobs for _, blobs in levels])
    zoom = 2.0 ** (level // _LEVELS)
    share = (blobs[:, :2] * zoom[:, None] + 0.5) / size
    kept = _spread(share, blobs[:, 3] * (blobs[:, 2] * zoom) ** 0.5)[:count]
    axes, descriptors = blobs[kept, 2:3] * np.array([1, 0], np.float32), np.zeros((len(kept), 128), np.uint8)
    for index in np.unique(level[kept]):
        rows = np.flatnonzero(level[kept] == index)
        image, xy = levels[index][0], blobs[kept[rows], :2]
        if not upright:
            axes[rows] = axes[rows, :1] * _main_direction(_gradients(image, xy, axes[rows] * 0.6))
        descriptors[rows] = _describe(_gradients(image, xy, axes[rows]))
    pixel = full[0] / size[0]
    return Features(share[kept] * full, axes * zoom[kept, None] * pixel, descriptors, pixel)


def _levels(image: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each level of the scale space, with its blobs as rows of x, y, sigma and strength in that level's pixels."""
    sigmas = _SIGMA * 2 ** (np.arange(_LEVELS + 2) / _LEVELS)
    image = np.asarray(cv2.GaussianBlur(image, (7, 7), (_SIGMA**2 - 0.25) ** 0.5))
    below = None
    while min(image.shape) >= 24:
        blurred = [image]
        for step in np.sqrt(np.diff(sigmas**2)):
            blurred.append(np.asarray(cv2.GaussianBlur(blurred[-1], (2 * round(3 * step) + 1,) * 2, step)))
        strengths = [cv2.absdiff(blurred[k], blurred[k + 1]) for k in range(_LEVELS + 1)]
        for k in range(_LEVELS):
            rivals = cv2.max(strengths[k], strengths[k + 1])
            rivals = rivals if below is None else cv2.max(rivals, below)
            peaks = (strengths[k] >= cv2.dilate(rivals, np.ones((3, 3), np.uint8))) & (strengths[k] > _FAINTEST)
            yield blurred[k], _refine(np.asarray(strengths[k]), peaks, sigmas[k])
            below = strengths[k]
        image, below = blurred[_LEVELS][::2, ::2].copy(), strengths[_LEVELS - 1][::2, ::2].copy()


def _refine(strength: Floats, peaks: Bools, sigma: float) -> Floats:
    """Fit a parabola to each peak, and drop those on ridges, which slide from one photo to the next."""
    peaks[:3] = peaks[-3:] = peaks[:, :3] = peaks[:, -3:] = False
    at, width, flat = np.flatnonzero(peaks), strength.shape[1], strength.ravel()
    centre, left, right, up, down = (flat[at + step] for step in (0, -1, 1, -width, width))
    xx, yy = left + right - 2 * centre, up + down - 2 * centre
    xy = (flat[at + width + 1] + flat[at - width - 1] - flat[at + width - 1] - flat[at - width + 1]) / 4
    determinant = xx * yy - xy**2
    gx, gy = (right - left) / 2, (down - up) / 2
    shift = np.column_stack([xy * gy - yy * gx, xy * gx - xx * gy]) / np.maximum(determinant, 1e-12)[:, None]
    sound = (determinant * _LONGEST_RIDGE > (xx + yy) ** 2) & (np.abs(shift).max(axis=1) < 1)
    strength = np.sqrt(np.abs(determinant)) * sigma**2
    blobs = np.column_stack([at % width + shift[:, 0], at // width + shift[:, 1], np.full(len(at), sigma), strength])
    return np.asarray(blobs[sound], np.float32)


def ranks(group: Ints, key: Floats) -> Ints:
    """Each row's place within its group, from the smallest key."""
    order = np.lexsort((key, group))
    places = np.empty(len(order), int)
    places[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return places


def _spread(share: Floats, strength: Floats) -> Ints:
    """Indices, best first, once each strength is divided by its rank in its part of the picture."""
    rank = ranks((share * _CELLS).astype(int) @ [1, _CELLS], -strength)
    return np.argsort(-strength / (rank + 1), kind="stable")


def _gradients(image: Floats, xy: Floats, axes: Floats) -> Floats:
    """(3, N, samples): the x and y gradients and their length over each patch."""
    ax, ay = axes.T * np.float32(_SPACING)
    x, y = np.column_stack([xy[:, 0], ax, -ay]) @ _GRID, np.column_stack([xy[:, 1], ay, ax]) @ _GRID
    patches = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    patches = patches.reshape(len(xy), _PATCH + 2, _PATCH + 2)
    gradients = np.empty((3, len(xy), _PATCH, _PATCH), np.float32)
    np.subtract(patches[:, 1:-1, 2:], patches[:, 1:-1, :-2], out=gradients[0])
    np.subtract(patches[:, 2:, 1:-1], patches[:, :-2, 1:-1], out=gradients[1])
    np.sqrt(gradients[0] ** 2 + gradients[1] ** 2, out=gradients[2])
    return gradients.reshape(3, len(xy), -1)


def _main_direction(gradients: Floats) -> Floats:
    """(N, 2): the mean gradient around each patch's strongest direction, as a unit vector."""
    window = np.exp(-(_STEPS[1:-1] ** 2) / 32)
    weighted = gradients * np.outer(window, window).ravel().astype(np.float32)
    shares = np.maximum(np.tensordot(_DIRECTIONS, weighted, 1), 0)
    direction = _DIRECTIONS[shares.sum(axis=2).argmax(axis=0), :2]
    for _ in range(2):
        near = (weighted[:2] * direction.T[:, :, None]).sum(axis=0) > 0.8 * weighted[2]
        direction = (weighted[:2] * near).sum(axis=2).T + 1e-9
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    return np.asarray(direction)


def _describe(gradients: Floats) -> Pixels:
    shares = _DIRECTIONS @ gradients.reshape(3, -1)
    pooled = np.maximum(shares, 0, out=shares).reshape(-1, _PATCH**2) @ _POOL
    histogram = pooled.reshape(8, -1, 16).transpose(1, 0, 2).reshape(-1, 128) + np.float32(1e-9)
    histogram = np.minimum(histogram, 0.2 * np.linalg.norm(histogram, axis=1, keepdims=True))
    return np.asarray(np.minimum(np.sqrt(histogram / histogram.sum(axis=1, keepdims=True)) * 512 + 0.5, 255), np.uint8)
