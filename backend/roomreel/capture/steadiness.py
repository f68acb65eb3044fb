"""Measuring where a video moves smoothly enough to be shown as it is."""

import cv2
import numpy as np

from roomreel.core.arrays import Floats, Pixels

STEP = 0.5
"""The seconds that each measure stands for."""
UNUSABLE = 9.0
_SIZE, _RATE = (192, 192), 16
_SHAKE, _SPEED = 0.0025, 0.45
"""Shares of the picture: how far it may stray from a smooth course, and how far it may move in a second."""
_LEAST_MATCH, _BLANK = 0.08, 3.0


class Steadiness:
    def __init__(self) -> None:
        self._window = cv2.createHanningWindow(_SIZE, cv2.CV_32F)
        self._before: Floats | None = None
        self._rows: list[tuple[float, float, float, bool]] = []

    @property
    def seconds(self) -> float:
        return self._rows[-1][0]

    def watch(self, time: float, grey: Pixels) -> None:
        small = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        small = (small - small.mean()) * self._window
        (x, y), match = ((0.0, 0.0), 1.0) if self._before is None else cv2.phaseCorrelate(self._before, small)
        broken = not match > _LEAST_MATCH or grey[::4, ::4].std() < _BLANK
        self._rows.append((time, 0, 0, True) if broken else (time, x / _SIZE[0], y / _SIZE[1], False))
        self._before = small

    def roughness(self) -> list[float]:
        """For each `STEP`: up to 1 if it is smooth, more if it shakes or rushes, and `UNUSABLE` at a cut or blank."""
        from scipy.signal import savgol_filter  # It takes 0.3 s to load.

        rows = np.array(self._rows, float)
        times = np.arange(max(round(self.seconds * _RATE), 9)) / _RATE
        course = np.column_stack([np.interp(times, rows[:, 0], rows[:, k].cumsum()) for k in (1, 2)])
        shake = np.linalg.norm(course - savgol_filter(course, 9, 2, axis=0), axis=1) / _SHAKE
        speed = np.linalg.norm(savgol_filter(course, 9, 2, deriv=1, axis=0), axis=1) * _RATE / _SPEED
        steps = (times / STEP).astype(int)
        rough = np.sqrt(np.bincount(steps, np.maximum(shake, speed) ** 2) / np.bincount(steps)).clip(0, UNUSABLE / 2)
        rough[(rows[rows[:, 3] > 0, 0] / STEP).astype(int).clip(0, len(rough) - 1)] = UNUSABLE
        return list(rough.round(2).tolist())
