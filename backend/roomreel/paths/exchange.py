"""Paths to and from other tools' files, chosen by suffix: nerfstudio's `.json`, or a pose text file."""

from pathlib import Path

import numpy as np
from pydantic import JsonValue

from roomreel.core.arrays import Floats, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import content_hash
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.keyframes import Method, fill_in
from roomreel.paths.nerfstudio import read_nerfstudio, write_nerfstudio
from roomreel.paths.pace import frame_count
from roomreel.paths.planner import film_lens
from roomreel.paths.pose_text import read_poses, write_poses
from roomreel.paths.spline import interpolate_smoothly
from roomreel.paths.stage import PathSummary
from roomreel.scene.model import Scene


def import_path(project: Project, name: str, source: Path, fps: float, size: Size, progress: Progress) -> PathSummary:
    """A nerfstudio path brings its own rate, size and lens. Poses from a text file get these, and the photos' lens."""
    file = project.path(name)

    def work(_: str) -> PathSummary:
        path.write(file)
        return PathSummary.of(project.relative(file), path)

    if source.suffix.lower() == ".json":
        path = read_nerfstudio(source)
    else:
        knots, keys = read_poses(source)
        poses = interpolate_smoothly(knots, keys, _frame_times(knots, fps))
        path = CameraPath(
            fps, size, poses, np.tile(film_lens(Scene.from_project(project).views, size), (len(poses), 1))
        )
    settings: dict[str, JsonValue] = {"imported": content_hash(source), "fps": path.fps, "size": str(path.size)}
    return project.run_stage(
        f"path {name}", work, PathSummary, settings=settings, inputs=[], outputs=[file], progress=progress
    )


def export_path(project: Project, path: CameraPath, output: Path) -> PathSummary:
    if project.owns(output):
        raise RoomreelError(f"{output} is in the place of the project's own files. Export somewhere else.")
    if output.suffix.lower() == ".json":
        write_nerfstudio(output, path)
    else:
        write_poses(output, np.arange(len(path)) / path.fps, path.world_from_camera)
    return PathSummary.of(output.absolute(), path)


def fill_keyframes(
    keyframes: Path, output: Path, method: Method, fps: float, seed: int | None, weights: Path | None
) -> PathSummary:
    if output.resolve() == keyframes.resolve() or output.is_dir():
        raise RoomreelError(f"{output} is the keyframes file or a folder. Name another file for the result.")
    knots, keys = read_poses(keyframes)
    times = _frame_times(knots, fps)
    write_poses(output, times, fill_in(method, knots, keys, times, seed, weights))
    return PathSummary(file=str(output), frames=len(times), seconds=len(times) / fps, fps=fps)


def _frame_times(knots: Floats, fps: float) -> Floats:
    """Every 1 / `fps` seconds, from the first key's time up to the last's."""
    steps = np.arange(frame_count(np.floor((knots[-1] - knots[0]) * fps + 1e-3) + 1)) / fps
    return np.asarray(np.minimum(knots[0] + steps, knots[-1]))
