"""Which part of a photo the frame shows as the camera moves, for a film of any shape."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.cameras import Camera
from roomreel.core.images import filling, fit_within, resize
from roomreel.edit.timeline import HANDLE_SECONDS, Lean, Way

_ZOOM, _MOST_ZOOM = 0.018, 0.13
"""A share of the frame for each second, and in all."""
_SLIDE, _PAN = 0.02, 0.17
"""Widths of the frame a second: where the photo is cropped to make room, and where it has room to spare."""
_SPARE = 0.4
"""With this many frames of the photo to spare, even a push travels across it."""
_LEAST_SHOWN = 0.55
"""Of an upright picture's height. One that would lose more stands whole, before a blur of itself."""
_SLIDES: dict[Way, tuple[int, int]] = {"right": (0, 1), "left": (0, -1), "down": (1, 1), "up": (1, -1)}


def levelling(size: Size, lean: Lean | None) -> tuple[Floats, Floats]:
    """The homography from the straightened photo to the photo, and the size of the first, which has no empty corner."""
    if lean is None:
        return np.eye(3), np.array(size, float)
    focal = lean.focal * max(size)
    own = Camera(np.eye(4), np.array([focal, focal, size[0] / 2, size[1] / 2]), size)
    level = levelled(own, lean)
    back = own.calibration @ level.world_from_camera[:3, :3] @ np.linalg.inv(level.calibration)
    return back, np.array(level.size, float)


def levelled(camera: Camera, lean: Lean) -> Camera:
    """Turned on the spot to be level, with the largest frame that its photo fills."""
    turn, (width, height) = np.eye(4), camera.size
    down = np.array([np.tan(np.radians(lean.roll)), 1, np.tan(np.radians(lean.pitch))])
    turn[:3, :3] = Rotation.align_vectors(down, [0, 1, 0])[0].as_matrix()
    level = replace(camera, world_from_camera=camera.world_from_camera @ turn)
    corners = camera.unproject(np.array([[0.0, 0], [width, 0], [width, height], [0, height]]), np.ones(4))
    x, y = level.project(corners)[0].T
    left, right, top, bottom = max(x[[0, 3]]), min(x[[1, 2]]), max(y[[0, 1]]), min(y[[2, 3]])
    return replace(level, lens=level.lens - [0, 0, left, top], size=(int(right - left), int(bottom - top)))


def inner_size(picture: Floats, size: Size) -> Size:
    """The part of the frame that a picture fills."""
    aspect = picture[0] / picture[1]
    if aspect >= _LEAST_SHOWN * size[0] / size[1]:
        return size
    return 2 * round(size[1] * aspect / 0.85 / 2), size[1]


def least_height(photo: Size, size: Size) -> float:
    """The share of a photo's height that a frame of `size` shows at the closest of any move."""
    return (1 - _MOST_ZOOM) * min(photo[0] / photo[1] * size[1] / size[0], 1)


def backdrop(pixels: Pixels, size: Size) -> Pixels:
    """The middle of a picture, dark and far out of focus."""
    middle = filling(pixels, fit_within(size, 96))
    return resize(np.asarray(cv2.convertScaleAbs(cv2.GaussianBlur(middle, (0, 0), 4), alpha=0.5), np.uint8), size)


def set_before(inner: Pixels, behind: Pixels) -> Pixels:
    frame, left = behind.copy(), (behind.shape[1] - inner.shape[1]) // 4 * 2
    frame[:, left : left + inner.shape[1]] = inner
    return frame


def eased(time: float, seconds: float) -> float:
    """From 0 to 1 at a constant speed, but for a ramp at each end. A shot's ramps lie in its handles."""
    ramp = min(HANDLE_SECONDS, seconds / 2)
    if not ramp:
        return 0.0
    rising, falling = min(time, ramp), max(time - seconds + ramp, 0)
    return (time - rising + (rising**2 - falling**2) / (2 * ramp)) / (seconds - ramp)


@dataclass(frozen=True, eq=False)
class Course:
    """The frame's middle and size at the two ends of a move, in the straightened photo's pixels."""

    middles: Floats
    sizes: Floats
    zooms: bool

    @classmethod
    def of(
        cls, way: Way, photo: Floats, size: Size, focus: tuple[float, float], seconds: float, margin: float
    ) -> "Course":
        """`margin` is a share of the frame that a slide leaves free for parallax."""
        whole, seconds = np.multiply(size, (photo / size).min()), max(seconds - 1, 0.5)
        spare, aim = photo / whole - 1, np.multiply(focus, photo)

        def placed(middle: Floats, frame: Floats) -> Floats:
            return np.minimum(np.maximum(middle, frame / 2), photo - frame / 2)

        def travelled(axis: int, sign: int, frame: Floats) -> Floats:
            along = np.eye(2)[axis]
            travel = min(photo[axis] - frame[axis] * (1 + margin), _PAN * seconds * frame[0])
            middle = placed(aim, frame + along * (travel + margin * frame))
            return np.asarray(middle + np.array([[-0.5], [0.5]]) * sign * travel * along)

        if way == "still":
            return cls(np.array([placed(aim, whole)] * 2), np.array([whole] * 2), False)
        if way in _SLIDES:
            axis, sign = _SLIDES[way]
            frame = whole * min(1, (1 + spare[axis]) / (1 + margin + min(_SLIDE * seconds, _MOST_ZOOM)))
            return cls(travelled(axis, sign, frame), np.array([frame] * 2), False)
        close = whole * (1 - min(_ZOOM * seconds, _MOST_ZOOM))
        if way in ("settle", "depart"):
            middles = np.array([photo / 2, placed(aim, close)])
        elif spare.max() > _SPARE:
            middles = travelled(int(spare.argmax()), 1, whole)
        else:
            middles = np.array([placed(aim, whole), (placed(aim, whole) + placed(aim, close)) / 2])
        order = 1 if way in ("push", "depart") else -1
        return cls(middles[::order], np.array([whole, close])[::order], True)

    def at(self, share: float) -> tuple[Floats, Floats]:
        middle, size = (ends[0] + share * (ends[1] - ends[0]) for ends in (self.middles, self.sizes))
        return middle, size
