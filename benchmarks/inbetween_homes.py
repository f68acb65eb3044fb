"""Renders the benchmark's camera moves through sample homes that nothing was trained or tuned on. Needs `bpy`.

python -m benchmarks.inbetween_homes OUT [SEED ...]

Each home gives four moves, which start at even intervals along its walk and span 2, 3, 4 and 3 of its photos. The
camera slides and turns at a constant rate. A move is a folder of five frames: two keyframes and three between them.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from sample_home.cycles import studio
from sample_home.home import Home
from sample_home.lens import Lens

SEEDS = 900_001, 900_002, 900_003
SPANS = 2, 3, 4, 3


def render_moves(seed: int, folder: Path) -> None:
    home, shares = Home.from_seed(seed), np.linspace(0, 1, 5)
    walk = home.walk.poses()
    studio.build_scene(home, Lens(480, 270), samples=6)
    for number, span in enumerate(SPANS):
        start = round((number + 0.5) / len(SPANS) * len(walk))
        ends = walk[[start, start + span]]
        poses = np.linspace(ends[0], ends[1], len(shares))
        poses[:, :3, :3] = Slerp([0, 1], Rotation.from_matrix(ends[:, :3, :3]))(shares).as_matrix()
        move = folder / f"{seed}-{start:03}"
        move.mkdir(parents=True, exist_ok=True)
        for index, pose in enumerate(poses):
            if not (file := move / f"{index}.png").exists():
                studio.photograph(pose).save(file)


if __name__ == "__main__":
    for seed in list(map(int, sys.argv[2:])) or SEEDS:
        render_moves(seed, Path(sys.argv[1]))
