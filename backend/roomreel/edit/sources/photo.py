"""The frames of a move over one photo."""

import cv2
import numpy as np

from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.files import value_hash
from roomreel.core.images import resize
from roomreel.core.limits import LONGEST_SIDE
from roomreel.edit.material import Material
from roomreel.edit.photos import framing
from roomreel.edit.photos.depth import nearness
from roomreel.edit.photos.study import balanced
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sources.source import Source
from roomreel.edit.timeline import Move, Shot

_FINER = 2
"""The plate has this many pixels across each of the film's, or its sharpness would pulse as they slide past."""
_PARALLAX = 0.05
"""The most by which the nearest part gains on the farthest, as a share of the frame."""
_MOST_STRAIN = 0.1
"""By which any part is stretched or sheared."""
_COARSE = 8
_HALF = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
"""From OpenCV's pixels, whose centres are whole numbers."""


class PhotoSource(Source):
    def __init__(self, material: Material, veils: Veils, shot: Shot, size: Size, fps: float) -> None:
        self._material, self._veils, self._shot, self._size, self._fps = material, veils, shot, size, fps
        self._name = material.picture(shot.photos[0], material.project.timeline).name
        look = shot.model_dump(mode="json", include={"move", "gains"})
        self._version = value_hash([veils.version(self._name), material.scene_version, look, shot.limits, size, fps])
        self._plate: Plate | None = None

    def version(self, frame: int) -> str:
        return f"{self._version}:{frame}"

    def picture(self, frame: int) -> Pixels:
        (first, last), move = self._shot.limits, self._shot.move or Move()
        seconds = (last - 1 - first) / self._fps
        if self._plate is None:
            pixels = balanced(self._veils.pixels(self._name, LONGEST_SIDE), self._shot.gains_of(0))
            near = nearness(self._material, self._name, move.depth, move.pair) if move.depth else None
            self._plate = Plate(pixels, move, near, self._size, seconds)
        return self._plate.frame(framing.eased((frame - first) / self._fps, seconds))

    def rest(self) -> None:
        self._plate = None


class Plate:
    """The photo, straightened and scaled once, from which each frame is a quick resampling."""

    def __init__(self, pixels: Pixels, move: Move, near: Floats | None, size: Size, seconds: float) -> None:
        own = pixels.shape[1], pixels.shape[0]
        back, level = framing.levelling(own, move.lean)
        self._inner, self._way = framing.inner_size(level, size), move.way
        self._behind = framing.backdrop(pixels, size) if self._inner != size else None
        margin = 0 if near is None else _PARALLAX / 2
        self._course = framing.Course.of(move.way, level, self._inner, move.focus, seconds, margin)
        scale = float(self._inner[0] / self._course.sizes[:, 0].mean())
        self._scale = min(_FINER * scale, 2 * LONGEST_SIDE / 1.01 / float(level.max()))
        shrunk = resize(pixels, (round(own[0] * scale), round(own[1] * scale))) if scale < 1 else pixels
        self._pixels = _straightened(shrunk, own, back, level, self._scale, cv2.INTER_LANCZOS4)
        self._near, self._amount = None, 0.0
        if near is not None:
            self._near_scale = max(near.shape) / level.max()
            self._near = _straightened(near, own, back, level, self._near_scale, cv2.INTER_LINEAR)
            slope = np.quantile(np.hypot(*np.gradient(self._near)), 0.99) * self._course.sizes.max() * self._near_scale
            self._amount = min(_PARALLAX * min(seconds / 5, 1), 2 * _MOST_STRAIN / (slope + 1e-6))

    def frame(self, share: float) -> Pixels:
        middle, size = self._course.at(share)
        inner = self._flat(middle, size) if self._near is None else self._with_parallax(self._near, share, middle, size)
        return inner if self._behind is None else framing.set_before(inner, self._behind)

    def _with_parallax(self, near: Floats, share: float, middle: Floats, size: Floats) -> Pixels:
        # A grid that is a cell larger than the frame all round, since enlarging it does not extrapolate.
        cells = -(-np.array(self._inner) // _COARSE) + 2
        steps = [
            ((np.arange(n) - 0.5) * _COARSE / side - 0.5).astype(np.float32)
            for n, side in zip(cells, self._inner, strict=True)
        ]
        offsets = np.dstack(np.meshgrid(*steps)) * size.astype(np.float32)
        places = ((middle + offsets) * self._near_scale - 0.5).astype(np.float32)
        own = cv2.remap(near, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[..., None]
        if self._course.zooms:
            offsets *= 1 - self._amount * (share if self._way in ("push", "depart") else 1 - share) * own
        else:
            way = np.sign(self._course.middles[1] - self._course.middles[0]) * size
            offsets += self._amount * (share - 0.5) * (own - 0.5) * way
        coarse = ((middle + offsets) * self._scale - 0.5).astype(np.float32)
        window = np.s_[_COARSE : _COARSE + self._inner[1], _COARSE : _COARSE + self._inner[0]]
        x, y = (cv2.resize(coarse[..., k], None, fx=_COARSE, fy=_COARSE)[window] for k in (0, 1))
        return np.asarray(cv2.remap(self._pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def _flat(self, middle: Floats, size: Floats) -> Pixels:
        step = size / self._inner * self._scale
        matrix = np.column_stack([np.diag(step), (middle - size / 2) * self._scale + step / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(self._pixels, matrix, self._inner, None, flags, cv2.BORDER_REPLICATE))


def _straightened(image: np.ndarray, own: Size, back: Floats, level: Floats, scale: float, method: int) -> np.ndarray:
    """`image` covers a photo of the size `own`. The result has `scale` pixels to each of the straightened photo's."""
    stored = np.diag([image.shape[1] / own[0], image.shape[0] / own[1], 1])
    if not np.allclose(back, np.eye(3)):
        # At the image's own scale, as a warp costs many times what a resize does.
        matrix = np.linalg.inv(_HALF) @ stored @ back @ np.linalg.inv(stored) @ _HALF
        size = np.ceil(level * np.diag(stored)[:2]).astype(int).tolist()
        image = cv2.warpPerspective(
            image, matrix, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
        )
    return cv2.resize(image, None, fx=scale / stored[0, 0], fy=scale / stored[1, 1], interpolation=method)
