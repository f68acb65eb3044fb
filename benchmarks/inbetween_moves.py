"""Picks the benchmark's camera moves from a real walk, by its true poses alone."""

import shutil
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.poses import pose_gaps, poses_from
from roomreel.paths.spline import interpolate

MOVES, SPAN = 10, 4
_REACH = 2.5
"""Metres to what a room's photo shows, which makes a step comparable with a turn."""
_LEAST_MOVE = np.radians(10)


def copy_steady_moves(scene: Path, folder: Path) -> None:
    """The runs of five frames that stray least from a constant slide and turn, for their length. None share a gap."""
    rows = [line.split() for line in (scene / "true_poses.txt").read_text().splitlines() if not line.startswith("#")]
    names, table = [row[0] for row in rows], np.array([row[1:] for row in rows], float)
    poses, shares = poses_from(table[:, :3], Rotation.from_quat(table[:, 3:])), np.linspace(0, 1, SPAN + 1)
    straying = {}
    for start in range(len(poses) - SPAN):
        run = poses[start : start + SPAN + 1]
        length = (np.transpose(pose_gaps(run[:1], run[-1:])) @ [1 / _REACH, 1])[0]
        misses = np.transpose(pose_gaps(run, interpolate(shares[[0, -1]], run[[0, -1]], shares))) @ [1 / _REACH, 1]
        if length >= _LEAST_MOVE:
            straying[start] = misses.max() / length
    chosen: list[int] = []
    for start in sorted(straying, key=straying.__getitem__):
        if len(chosen) < MOVES and all(abs(start - other) >= SPAN for other in chosen):
            chosen.append(start)
            move = folder / Path(names[start]).stem
            move.mkdir(parents=True, exist_ok=True)
            for name in names[start : start + SPAN + 1]:
                shutil.copyfile(scene / "images" / name, move / name)
