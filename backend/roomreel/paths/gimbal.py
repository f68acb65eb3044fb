"""Steadies a walker's motion as a gimbal would, keeps it off surfaces, and slows it to the limits of a calm film."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import BSpline, make_interp_spline
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.sparse import diags_array
from scipy.sparse.linalg import spsolve

from roomreel.core.arrays import Bools, Floats
from roomreel.core.poses import poses_from
from roomreel.paths.angles import aimed, angles_of
from roomreel.paths.clearance import Clearance
from roomreel.paths.lattice import COMFORT, MARGIN
from roomreel.paths.pace import JERK, SPEED, TURN_RATE, Move

_ACROSS, _PAN, _UPRIGHT = 0.38, 0.5, 1.0
"""Seconds over which wobble is averaged out of x and y; of heading; and of height, pitch and roll."""
_ACCELERATION, _TURN_ACCELERATION = 0.45, np.radians(22)
_SAMPLE = 0.04


def channels_of(poses: Floats) -> Floats:
    """(N, 6): position, then heading, pitch and roll with no jumps of a full turn."""
    return np.hstack([poses[:, :3, 3], np.unwrap(angles_of(poses), axis=0)])


def make_room(clearance: Clearance, points: Floats, movable: Floats) -> Floats:
    """Nudge points away from nearby surfaces, each by up to its share `movable` of a hand's breadth or two."""
    probes = 0.05 * np.vstack([np.eye(3), -np.eye(3)])
    for _ in range(5):
        around = clearance((points[:, None] + probes).reshape(-1, 3)).reshape(-1, 2, 3)
        lack = (COMFORT - clearance(points)).clip(0, 0.05)
        points = points + (movable * lack)[:, None] * (around[:, 0] - around[:, 1]) / 0.1 * [1, 1, 0.3]
    return points


def steady(times: Floats, wanted: Floats, safe: Floats, pinned: Bools, clearance: Clearance) -> Move:
    """A smooth move near the channels `wanted` (N, 6), exactly through the `pinned` ones.

    Wherever smoothing or the walker came too near a surface, the move is drawn towards the route `safe` (N, 3).
    """
    needed = np.minimum(clearance(safe) - 0.03, (MARGIN + COMFORT) / 2)
    smooth, pull = wanted.copy(), np.zeros(len(times))
    for channels, seconds in (([0, 1], _ACROSS), ([3], _PAN), ([2, 4, 5], _UPRIGHT)):
        smooth[:, channels] = _smooth(times, wanted[:, channels], 1e9 * pinned + 1, seconds)
    for _ in range(16):
        if not (tight := (clearance(smooth[:, :3]) < needed) & ~pinned).any():
            break
        pull = np.where(tight, 3 * pull + 1, pull)
        target = (wanted[:, :3] + pull[:, None] * safe) / (1 + pull[:, None])
        for place, seconds in (([0, 1], _ACROSS), ([2], _UPRIGHT)):
            smooth[:, place] = _smooth(times, target[:, place], 1e9 * pinned + 1 + pull, seconds)
    smooth[pinned] = wanted[pinned]
    return _within_limits(make_interp_spline(times, smooth, k=min(5, len(times) - 1)), times[pinned])


def _smooth(times: Floats, values: Floats, weights: Floats, seconds: float) -> Floats:
    """Least squares with a penalty on the third derivative, and a slight one on the second."""
    spans = np.gradient(times)
    system, derivative = diags_array(weights * spans), diags_array(np.ones(len(times)))
    for order, penalty in zip(range(1, min(4, len(times))), (0, 0.3 * seconds**4, seconds**6), strict=False):
        widths = (times[order:] - times[:-order]) / order
        shape = len(widths), len(widths) + 1
        derivative = diags_array([-1 / widths, 1 / widths], offsets=[0, 1], shape=shape) @ derivative
        system += penalty * derivative.T @ diags_array(widths) @ derivative
    return np.reshape(spsolve(system.tocsc(), (weights * spans)[:, None] * values), values.shape)


def _within_limits(spline: BSpline, pins: Floats) -> Move:
    def curve(at: Floats) -> Floats:
        channels = spline(at)
        return poses_from(channels[:, :3], aimed(*channels[:, 3:].T))

    samples = np.linspace(spline.t[0], spline.t[-1], int((spline.t[-1] - spline.t[0]) / _SAMPLE) + 8)
    (speed, turn), (push, twist), (jerk, _) = (
        np.linalg.norm(spline(samples, nu).reshape(-1, 2, 3), axis=2).T for nu in (1, 2, 3)
    )
    # Running k times slower divides the n-th derivative by k^n. Most of the jerk is left for changes of pace.
    slowing = np.max(
        [
            np.hypot(speed / SPEED, turn / TURN_RATE).clip(0.5),
            np.sqrt(push / _ACCELERATION),
            np.sqrt(twist / _TURN_ACCELERATION),
            np.cbrt(jerk / (0.4 * JERK)),
        ],
        axis=0,
    )
    reach = 0.3 / _SAMPLE
    slowing = gaussian_filter1d(maximum_filter1d(slowing, 2 * int(2 * reach) + 1), reach, mode="nearest", truncate=5)
    return Move(curve, samples, cumulative_trapezoid(slowing, samples, initial=0), pins)


def upright(poses: Floats, most: float) -> tuple[Floats, Floats]:
    """Poses with about `most` radians of their pitch taken out at the most, and the radians taken from each."""
    heading, pitch, roll = angles_of(poses).T
    taken = pitch / (1 + (pitch / most) ** 12) ** (1 / 12)  # A clip with no corner, which would show as a jolt.
    return poses_from(poses[:, :3, 3], aimed(heading, pitch - taken, roll)), taken
