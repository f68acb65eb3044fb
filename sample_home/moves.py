"""Camera moves through a home, as footage for the in-between model to learn from."""

import numpy as np
from scipy.spatial.transform import Rotation

from sample_home.boxes import Array, distances
from sample_home.home import Home

_STEADY_FRAMES, _WALK_FRAMES = 17, 33
_CLEARANCE = 0.25


def draw_moves(home: Home, rng: np.random.Generator, steady: int) -> list[Array]:
    """Poses (N, 4, 4) for one stretch of the home's walk, and for `steady` moves at a constant speed and turn."""
    walk = home.walk.poses(round(len(home.walk.poses()) * rng.uniform(3, 5)))
    start = rng.integers(len(walk) - _WALK_FRAMES)
    moves = [walk[start : start + _WALK_FRAMES]]
    boxes = [solid.box for solid in home.solids]
    while len(moves) <= steady:
        move = _steady(walk[rng.integers(len(walk))], rng)
        if distances(move[:, :3, 3], boxes).min() > _CLEARANCE:
            moves.append(move)
    return moves


def _steady(middle: Array, rng: np.random.Generator) -> Array:
    """A pan, a dolly, a sidestep or a blend of them, about a pose of the walk."""
    along = np.linspace(-0.5, 0.5, _STEADY_FRAMES)[:, None]
    heading = np.arctan2(middle[1, 2], middle[0, 2]) + rng.choice([0, np.pi / 2, -np.pi / 2]) + rng.normal(0, 0.4)
    metres = rng.uniform(0.3, 1.8) * (rng.random() < 0.85)
    yaw, pitch = rng.uniform(-60, 60) if metres else rng.choice([-1, 1]) * rng.uniform(25, 60), rng.normal(0, 4)
    turns = Rotation.from_euler("z", along * yaw, degrees=True).as_matrix()
    tilts = Rotation.from_euler("x", along * pitch + rng.normal(0, 4), degrees=True).as_matrix()
    poses = np.tile(middle, (_STEADY_FRAMES, 1, 1))
    poses[:, :3, :3] = turns @ middle[:3, :3] @ tilts
    poses[:, :3, 3] += along * metres * [np.cos(heading), np.sin(heading), rng.normal(0, 0.05)]
    return poses
