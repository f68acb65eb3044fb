"""What training learns of the photos themselves: their exposure, the camera's tone curve, and errors in their poses."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.core.poses import moved
from roomreel.splats.rasteriser import TONE_STARTS, TONE_WIDTHS, Tone

_STEADY_SPREAD, _STEADY_EXTREME = 0.06, 0.2
"""Of log gains. Below both, modelling exposure predicts new views no better, so the splats stand alone."""
_FIRST_SLOPES = [1, 1, 1, 1, 1, 0.8, 0.3, 0.1]
_GAIN_RATE, _SLOPE_RATE, _POSE_RATE = 5e-3, 4e-3, 4e-4
_POSES_FROM = 0.03
"""The share of the run before which the splats are too rough to judge a pose."""
_POSE_ERRORS, _POSE_DOUBTS = (0.001, 0.003), (0.8, 0.3)
"""A pose moves only while its gradient keeps its sign better than the doubt, which is highest for small errors: those
are mostly rolling shutter and noise, and following them bends the scene."""


@dataclass(frozen=True, eq=False)
class Corrections:
    """Each array has the values, and the running means of their gradients and of the squares of those."""

    gains: Floats
    """(3, photos, 3) logarithms, or no photos if their exposure is steady."""
    slopes: Floats
    """(3, pieces) logarithms."""
    poses: Floats
    """(3, photos, 6): a turn, and a shift as a share of the typical depth."""

    @classmethod
    def from_gains(cls, gains: Floats) -> Self:
        steady = gains.std() < _STEADY_SPREAD and np.abs(gains).max() < _STEADY_EXTREME
        values = gains[:0] if steady else gains, np.log(_FIRST_SLOPES), np.zeros((len(gains), 6))
        return cls(*(np.stack([value, 0 * value, 0 * value]) for value in values))

    def tone(self, photo: int) -> Tone | None:
        if not self.gains.size:
            return None
        return np.asarray(np.exp(np.append(self.gains[0, photo], self.slopes[0])), np.float32)

    def camera(self, photo: int, camera: Camera, depth: float) -> Camera:
        if not (error := self.poses[0, photo]).any():
            return camera
        turn, shift = error[:3], depth * error[3:]
        return replace(camera, world_from_camera=moved(camera.world_from_camera, np.append(shift, turn)))

    def learn_tone(self, photo: int, d_tone: Floats, done: float) -> None:
        _descend(self.gains[:, photo], d_tone[:3], _GAIN_RATE * 0.1**done, 0.0, 0.9)
        _descend(self.slopes, d_tone[3:], _SLOPE_RATE * 0.1**done, 0.9, 0.99)
        # The splats keep the photos' mean exposure, and the curve leaves mid grey as it is.
        self.gains[0] -= self.gains[0].mean(axis=0)
        self.slopes[0] -= np.log(2 * np.exp(self.slopes[0]) @ (TONE_WIDTHS * (TONE_STARTS < 0.5)))
        self.slopes[0] = self.slopes[0].clip(-3, 1.5)

    def learn_pose(self, photo: int, d_pose: Floats, done: float) -> None:
        if done > _POSES_FROM:
            rate, error = _POSE_RATE * 0.1**done, self.poses[0, photo]
            _descend(self.poses[:, photo], d_pose, rate, 0.7, 0.9)
            pull = rate * np.interp(np.linalg.norm(error), _POSE_ERRORS, _POSE_DOUBTS)
            error -= error.clip(-pull, pull)


def _descend(table: Floats, gradient: Floats, rate: float, inertia: float, memory: float) -> None:
    """A step of Adam, which makes the gradient's scale of no account."""
    values, mean, square = table
    gradient = np.nan_to_num(gradient.astype(float))
    mean += (1 - inertia) * (gradient - mean)
    square += (1 - memory) * (gradient**2 - square)
    values -= rate * mean / np.sqrt(square + 1e-30)
