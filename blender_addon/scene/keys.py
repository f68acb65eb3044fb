"""Finding the few Bézier keys that stand for a value at every frame, and the frames at which a path meets its stops."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from roomreel_protocol.messages import Array


def slopes_of(values: Array, cuts: Iterable[int] = ()) -> Array:
    """Change per frame of `values` (frames, channels). Nothing is measured across a cut."""
    shots = np.split(values, sorted(cuts))
    return np.concatenate([np.gradient(shot, axis=0) if len(shot) > 1 else 0 * shot for shot in shots])


def choose(values: Array, slopes: Array, tolerance: Array, required: Iterable[int]) -> Iterator[int]:
    """Yield rising frames, the same for all channels, between which cubics stay within each one's `tolerance`."""
    for start, last in pairwise(sorted({0, len(values) - 1, *required})):
        while start < last:
            yield start
            reached, failed = start + 1, last + 1
            while failed - reached > 1:
                end = last if failed > last else (reached + failed) // 2
                fits = (_error(values, slopes, start, end) <= tolerance).all()
                reached, failed = (end, failed) if fits else (reached, end)
            start = reached
    yield len(values) - 1


def nearest_in_order(stops: Array, path: Array) -> list[int]:
    """For each of the camera matrices `stops`, in turn, the frame of `path` that comes closest, never going back."""
    totals, best = [], np.zeros(len(path))
    for stop in stops:
        # A radian of turn counts about as much as a metre. Of equal frames, as in a hold, the first wins.
        gaps = np.linalg.norm(path[:, :3, 2:] - stop[:3, 2:], axis=1).sum(axis=1) + 1e-6 * np.arange(len(path))
        totals.append(best + gaps)
        best = np.minimum.accumulate(totals[-1])
    frames = [len(path) - 1]
    for total in reversed(totals):
        frames.append(int(total[: frames[-1] + 1].argmin()))
    return frames[:0:-1]


def spliced(leaving: Array, new: Array, arriving: Array, fades: tuple[int, int]) -> Array:
    """`new` (frames, channels), faded over so many frames from the start of `leaving` to the end of `arriving`."""
    joined = new.copy()
    for ends, source, wanted in zip((joined, joined[::-1]), (leaving, arriving[::-1]), fades, strict=True):
        fade = min(wanted, len(source), len(new) // 2)
        share = np.linspace(0, 1, fade, endpoint=False)[:, None]
        ends[:fade] = source[:fade] + share**2 * (3 - 2 * share) * (ends[:fade] - source[:fade])
    return joined


def _error(values: Array, slopes: Array, start: int, end: int) -> Array:
    t, span = np.linspace(0, 1, end - start + 1)[:, None], end - start
    curve = values[start] + t**2 * (3 - 2 * t) * (values[end] - values[start])
    curve += span * t * (1 - t) * ((1 - t) * slopes[start] - t * slopes[end])
    return np.asarray(np.abs(curve - values[start : end + 1]).max(axis=0))
