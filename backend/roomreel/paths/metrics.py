"""Distances between a camera path and the true one, by their standard definitions."""

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from roomreel.core.arrays import Floats

RECALL_AT = 0.5, 0.75, 1.0


def frame_metrics(metres: Floats, radians: Floats) -> dict[str, float]:
    """Means over frames. Recalls and the rotation score are percentages."""
    return {
        **{f"recall_{limit * 100:.0f}cm": float(100 * np.mean(metres < limit)) for limit in RECALL_AT},
        "mse": float(np.mean(metres**2)),
        "euclidean": float(metres.mean()),
        "quaternion": float(np.mean(2 * np.sin(radians / 4))),  # The lesser of |p - q| and |p + q|.
        "geodesic": float(radians.mean()),
        "rotation_score": float(100 * (1 - radians.mean() / np.pi)),
    }


def shape_metrics(points: Floats, truth: Floats) -> dict[str, float]:
    """Metres between two curves (N, 3). DTW is per true point, and Chamfer is the mean of its two directions."""
    there, back = KDTree(truth).query(points)[0], KDTree(points).query(truth)[0]
    warped, frechet = _couple(np.ascontiguousarray(points), np.ascontiguousarray(truth))
    return {
        "dtw": warped / len(truth),
        "hausdorff": float(max(there.max(), back.max())),
        "frechet": frechet,
        "chamfer": float(there.mean() + back.mean()) / 2,
    }


@njit(cache=True)  # type: ignore[untyped-decorator]
def _couple(a: Floats, b: Floats) -> tuple[float, float]:
    """Over all ways to walk both curves forwards, the least sum of distances and the least greatest distance."""
    sums, peaks = np.full((2, len(b) + 1), np.inf), np.full((2, len(b) + 1), np.inf)
    sums[1, 0] = peaks[1, 0] = 0.0
    for i in range(len(a)):
        now, before = i % 2, 1 - i % 2
        sums[now, 0] = peaks[now, 0] = np.inf
        for j in range(len(b)):
            gap = np.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)
            sums[now, j + 1] = gap + min(sums[before, j], sums[before, j + 1], sums[now, j])
            peaks[now, j + 1] = max(gap, min(peaks[before, j], peaks[before, j + 1], peaks[now, j]))
    return sums[(len(a) - 1) % 2, -1], peaks[(len(a) - 1) % 2, -1]
