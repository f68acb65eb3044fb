"""Paths to and from other tools' files, chosen by suffix: nerfstudio's `.json`, or a pose text file."""

from pathlib import Path

import numpy as np
from pydantic import JsonValue

from roomreel.core.arrays import Floats, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import content_hash
from roomreel.core.progress import Progress
from roomreel.core.project import Project, require_free
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.keyframes import Method, fill_in
from roomreel.paths.nerfstudio import read_nerfstudio, write_nerfstudio
from roomreel.paths.pace import frame_count
from roomreel.paths.planner import Request, film_lens
from roomreel.paths.pose_text import read_poses, write_poses
from roomreel.paths.spline import interpolate_smoothly
from roomreel.paths.stage import PathSummary
from roomreel.scene.model import Scene


def import_path(
    project: Project, name: str, source: Path, fps: float | None, size: Size | None, progress: Progress
) -> PathSummary:
    """A nerfstudio path brings its own rate, size and lens. Poses from a text file get these, and the photos' lens."""
    if not project.splats.exists():
        project.require(project.sparse, "reconstruct")
    file = project.path(name)

    def work(_: str) -> PathSummary:
        path.write(file)
        return PathSummary.of(project.relative(file), path)

    if source.suffix.lower() == ".json":
        if fps or size:
            raise RoomreelError(f"{source} has its own rate and size. Leave those out; 'render' can take another size.")
        path = read_nerfstudio(source)
    else:
        fps, size = fps or Request().fps, size or Request().size
        knots, keys = read_poses(source)
        poses = interpolate_smoothly(knots, keys, _frame_times(knots, fps))
        path = CameraPath(fps, size, poses, np.tile(_lens(project, size), (len(poses), 1)))
    settings: dict[str, JsonValue] = {"imported": content_hash(source), "fps": path.fps, "size": str(path.size)}
    return project.run_stage(
        f"path {name}",
        work,
        PathSummary,
        settings=settings,
        inputs=[project.sparse],
        outputs=[file],
        progress=progress,
    )


def _lens(project: Project, size: Size) -> Floats:
    """That of the photos, or for splats that came without any, 24 mm on a 36 mm sensor."""
    if project.sparse.exists():
        return film_lens(Scene.from_project(project).views, size)
    return np.array([max(size) * 24 / 36, max(size) * 24 / 36, size[0] / 2, size[1] / 2])


def export_path(path: CameraPath, output: Path) -> PathSummary:
    require_free(output)
    if output.suffix.lower() == ".json":
        write_nerfstudio(output, path)
    else:
        write_poses(output, np.arange(len(path)) / path.fps, path.unshifted_poses())
    return PathSummary.of(output.absolute(), path)


def fill_keyframes(
    keyframes: Path, output: Path, method: Method, fps: float, seed: int | None, weights: Path | None
) -> PathSummary:
    require_free(output)
    if output.resolve() == keyframes.resolve() or output.suffix.lower() == ".json":
        raise RoomreelError(f"{output} is the keyframes file, or not a text file's name. Name another file.")
    knots, keys = read_poses(keyframes)
    times = _frame_times(knots, fps)
    write_poses(output, times, fill_in(method, knots, keys, times, seed, weights))
    return PathSummary(file=str(output), frames=len(times), seconds=len(times) / fps, fps=fps)


def _frame_times(knots: Floats, fps: float) -> Floats:
    """Every 1 / `fps` seconds from the first key's time. The last frame is at the last key, however soon that is."""
    steps = np.arange(frame_count(np.ceil((knots[-1] - knots[0]) * fps - 0.1))) / fps
    return np.append(knots[0] + steps, knots[-1])
