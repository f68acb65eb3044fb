"""The stage from a scene to a file in `paths/`, and its twin that needs only key poses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.core.limits import MOST_FRAMES
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.pace import Move
from roomreel.paths.pose_text import read_poses, write_poses
from roomreel.paths.spline import interpolate
from roomreel.paths.views import find_views, follow_capture, without_roll
from roomreel.scene.model import Scene, View

_MARGIN = 1.08
"""The film's lens is this much longer than the photos', to keep what no photo saw out of the corners."""
_SHORTEST_TOUR = 12.0


class PathSummary(BaseModel):
    file: str
    frames: int
    seconds: float
    fps: float
    photos: list[str] = []
    """Those that the path goes through."""


def plan_path(
    project: Project, name: str, photos: list[str] | None, seconds: float | None, fps: float, size: Size,
    progress: Progress,
) -> PathSummary:  # fmt: skip
    file = project.path(name)

    def work(_: str) -> PathSummary:
        progress.update("Planning the path")
        views = Scene.from_project(project).views
        shots = [find_views(views, photos)] if photos else follow_capture(views)
        path = spline_path(shots, seconds, fps, size, level=not photos)
        path.write(file)
        names = [view.name for shot in shots for view in shot]
        return PathSummary(
            file=project.relative(file), frames=len(path), seconds=len(path) / fps, fps=fps, photos=names
        )

    return project.run_stage(
        f"path {name}",
        work,
        PathSummary,
        settings={"method": "spline", "photos": [*(photos or ())], "seconds": seconds, "fps": fps, "size": [*size]},
        inputs=[project.require(project.sparse, "reconstruct")],
        outputs=[file],
        progress=progress,
    )


def spline_path(
    shots: Sequence[Sequence[View]], seconds: float | None, fps: float, size: Size, *, level: bool
) -> CameraPath:
    """One move through each shot's views, with a cut between shots."""
    keys = [np.array([view.camera.world_from_camera for view in shot]) for shot in shots]
    moves = [Move.through(without_roll(poses) if level else poses) for poses in keys]
    ends = np.cumsum([move.seconds for move in moves])
    total = _frame_count((seconds or max(ends[-1], _SHORTEST_TOUR)) * fps)
    counts = np.maximum(np.diff(np.round(ends / ends[-1] * total).astype(int), prepend=0), 1)
    focal = [_MARGIN * np.median([view.camera.reframed(size).lens[:2] for view in shot]) for shot in shots]
    return CameraPath(
        fps,
        size,
        np.concatenate([move.poses(count, fps) for move, count in zip(moves, counts, strict=True)]),
        np.repeat([[f, f, size[0] / 2, size[1] / 2] for f in focal], counts, axis=0),
        tuple(np.cumsum(counts)[:-1].tolist()),
    )


def fill_keyframes(keyframes: Path, output: Path, fps: float) -> PathSummary:
    """Write a pose every 1 / `fps` seconds, from the first key's time up to the last's."""
    if output.resolve() == keyframes.resolve() or output.is_dir():
        raise RoomreelError(f"{output} is the keyframes file or a folder. Name another file for the result.")
    knots, keys = read_poses(keyframes)
    steps = np.arange(_frame_count(np.floor((knots[-1] - knots[0]) * fps + 1e-3) + 1)) / fps
    times = np.minimum(knots[0] + steps, knots[-1])
    write_poses(output, times, interpolate(knots, keys, times))
    return PathSummary(file=str(output), frames=len(times), seconds=len(times) / fps, fps=fps)


def _frame_count(frames: float) -> int:
    if frames > MOST_FRAMES:
        raise RoomreelError(f"The path would have {frames:.0f} frames; the limit is {MOST_FRAMES}. Shorten it.")
    return max(round(frames), 1)
