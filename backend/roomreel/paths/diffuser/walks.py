"""A recorded or simulated camera walk, and the files that hold them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from roomreel.capture.listing import natural_key
from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_text
from roomreel.core.poses import poses_from, rotations_of
from roomreel.core.project import MANIFEST, Project
from roomreel.paths.pose_text import read_poses
from roomreel.scene.level import usual_up
from roomreel.scene.model import Scene
from roomreel.scene.sparse import open_model

_USUAL_SPEED = 0.8
"""Metres a second. It supplies the scale of a walk that has only times, and the times of one that has only a scale."""
_KEYFRAME_SECONDS = 0.4
"""Between the images of a model that has neither."""
_GAP, _TOO_FAST = 1.0, 5.0
"""A pause of this many seconds in the record, or this many times the usual speed, ends a walk."""


@dataclass(frozen=True, eq=False)
class Walk:
    """Level and in metres."""

    times: Floats
    poses: Floats

    @property
    def seconds(self) -> float:
        return float(self.times[-1] - self.times[0])

    def at(self, times: Floats) -> Floats:
        times = times.clip(self.times[0], self.times[-1])
        return poses_from(make_interp_spline(self.times, self.poses[:, :3, 3], k=1)(times), self._turns(times))

    @cached_property
    def _turns(self) -> Slerp:
        return Slerp(self.times, rotations_of(self.poses))


def read_walks(source: Path, *, whole: bool = False) -> list[Walk]:
    """Every walk in a pose text file, a RealEstate10K camera file, a project, a COLMAP model, or a folder of them.

    A HouseTour scene is such a folder: its models are in `0/`, `1/` and so on. Walks are split at gaps and jumps,
    unless `whole` keeps pose text files as they are.
    """
    if not source.exists():
        raise RoomreelError(f"{source} does not exist. Name pose files, COLMAP models, projects or folders of them.")
    if source.is_file():
        if read_text(source).lstrip().startswith("http"):
            return _unbroken(_real_estate(source))
        walk = Walk(*read_poses(source))
        return [walk] if whole else _unbroken(walk)
    if (source / MANIFEST).exists():
        poses = np.array([view.camera.world_from_camera for view in Scene.from_project(Project.open(source)).views])
        return _unbroken(Walk(np.arange(len(poses)) * _usual_step(poses) / _USUAL_SPEED, poses))
    if any((source / name).exists() for name in ("images.bin", "images.txt")):
        return _colmap(source)
    inside = [path for path in sorted(source.iterdir()) if path.is_dir() or path.suffix.lower() == ".txt"]
    return [walk for path in inside if not path.name.startswith(".") for walk in read_walks(path, whole=whole)]


def _real_estate(file: Path) -> Walk:
    """After the video's address, each line is microseconds, 6 numbers of the lens, and camera_from_world (3, 4)."""
    try:
        table = np.array([line.split() for line in read_text(file).strip().splitlines()[1:]], float).reshape(-1, 19)
        from_world = table[:, 7:].reshape(-1, 3, 4)
        poses = np.linalg.inv(poses_from(from_world[:, :, 3], Rotation.from_matrix(from_world[:, :, :3])))
    except ValueError:
        raise RoomreelError(f"{file} starts as a RealEstate10K file, but its lines are not 19 numbers.") from None
    return _made_metric(table[:, 0] / 1e6, poses)


def _colmap(folder: Path) -> list[Walk]:
    try:
        views = Scene.from_colmap(open_model(folder), folder).views
    except (ValueError, RuntimeError):
        raise RoomreelError(f"{folder} is not a whole COLMAP model. Mend it, or leave it out.") from None
    views.sort(key=lambda view: natural_key(Path(view.name)))
    poses = np.array([view.camera.world_from_camera for view in views]).reshape(-1, 4, 4)
    return _unbroken(_made_metric(np.arange(len(poses)) * _KEYFRAME_SECONDS, poses))


def _made_metric(times: Floats, poses: Floats) -> Walk:
    if len(poses) < 2:
        return Walk(times, poses)
    up = usual_up(poses[:, :3, :3], pitch_weight=0.003)
    levelled = poses_from(np.zeros((1, 3)), Rotation.align_vectors([0, 0, 1], up)[0]) @ poses
    levelled[:, :3, 3] *= _USUAL_SPEED * np.median(np.diff(times)) / _usual_step(poses)
    return Walk(times, levelled)


def _usual_step(poses: Floats) -> float:
    return max(float(np.median(np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1))), 1e-6)


def _unbroken(walk: Walk) -> list[Walk]:
    pauses, steps = np.diff(walk.times), np.linalg.norm(np.diff(walk.poses[:, :3, 3], axis=0), axis=1)
    if not len(pauses):
        return []
    broken = (
        (pauses <= 0)
        | (pauses > max(_GAP, 3 * float(np.median(pauses))))
        | (steps > _TOO_FAST * _USUAL_SPEED * pauses + 0.1)
    )
    pieces = np.split(np.arange(len(walk.times)), np.flatnonzero(broken) + 1)
    return [Walk(walk.times[piece], walk.poses[piece]) for piece in pieces if len(piece) > 2]
