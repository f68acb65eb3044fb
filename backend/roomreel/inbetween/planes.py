"""The planes that a pair's segments may choose from: those that its points lie on, and those along its axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.inbetween.surface import carry, rays_of

_TRIALS = 600
_FREE, _PER_AXIS = 36, 14
_ON_PLANE_PX = 0.9
_MOST_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Points:
    """In the first camera's axes."""

    rays: Floats
    nearness: Floats
    leverage: Floats
    """Pixels of parallax for each unit of inverse depth. Straight ahead of a step there are none."""

    @classmethod
    def from_matches(cls, matches: Floats, first: Camera, second: Camera) -> Self:
        rays, relative = rays_of(first, matches[:, 0]), second.camera_from_world @ first.world_from_camera
        seen = rays_of(second, matches[:, 1])
        fixed, moving = np.cross(seen, rays @ relative[:3, :3].T), np.cross(seen, relative[:3, 3])
        nearness = np.maximum(-(fixed * moving).sum(axis=1) / ((moving**2).sum(axis=1) + 1e-12), 0)
        # Parallax shows at the scale of whichever photo is the coarser there.
        here, nearer = (carry(rays, nearness + more, first, second)[0] for more in (0, 1e-4))
        zoom = second.lens[0] / first.lens[0] / np.maximum(rays @ relative[2, :3] + nearness * relative[2, 3], 0.05)
        return cls(rays, nearness, np.linalg.norm(nearer - here, axis=1) / 1e-4 / np.maximum(zoom, 1))


def propose_planes(points: Points, axes: Floats) -> tuple[Floats, Floats]:
    """Planes (N, 3) across the three `axes`, and planes (M, 3) of any slope."""
    random = np.random.default_rng(0)
    some = random.permutation(np.flatnonzero(points.leverage > 0.03 * points.leverage.max()))[:_MOST_POINTS]
    if len(some) < 4:
        return np.zeros((0, 3)), np.zeros((0, 3))
    rays, nearness, leverage = points.rays[some], points.nearness[some], points.leverage[some]
    design, wanted = (rays * leverage[:, None]).astype(np.float32), (nearness * leverage).astype(np.float32)
    seeds = random.integers(len(rays), size=_TRIALS)
    square = []
    for axis in axes:
        along = design @ axis
        offsets = wanted[seeds[: _TRIALS // 2]] / (along[seeds[: _TRIALS // 2]] + 1e-9)
        square.append(_cover(along[:, None], wanted, offsets[:, None], _PER_AXIS) * axis)
    near = KDTree(rays[:, :2]).query(rays[seeds, :2], min(len(rays), 120))[1]
    reach = np.maximum(near.shape[1] * random.choice([0.1, 0.3, 1], (_TRIALS, 1)), 4).astype(int)
    triples = np.column_stack([seeds, np.take_along_axis(near, random.integers(1, reach, (_TRIALS, 2)), 1)])
    trials = (np.linalg.pinv(rays[triples], 1e-4) @ nearness[triples, None])[:, :, 0]
    return np.concatenate(square), _cover(design, wanted, trials, _FREE)


def _cover(design: Floats, wanted: Floats, trials: Floats, most: int) -> Floats:
    """Up to `most` refitted trials, each the one that explains most of the points that those before it do not."""

    def support(fits: Floats) -> Floats:
        return np.asarray(np.maximum(1 - ((fits @ design.T - wanted) / (1.5 * _ON_PLANE_PX)) ** 2, 0), np.float32)

    table, left, chosen = support(trials), np.ones(len(wanted), np.float32), []
    for _ in range(most):
        scores = table @ left
        if scores.max() < design.shape[1] + 0.5:
            break
        fit = trials[scores.argmax()]
        for _ in range(3):
            weights = support(fit) * (left + 0.1)
            fit = fit + np.linalg.lstsq(design * weights[:, None], (wanted - design @ fit) * weights, 1e-3)[0]
        chosen.append(fit)
        left *= (1 - support(fit)) * (1 - 0.5 * table[scores.argmax()])
    return np.reshape(chosen, (-1, design.shape[1]))
