"""Answering a request by calling the pipeline. This runs in a worker."""

from pathlib import Path

import cv2
import numpy as np

from roomreel import pipeline
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.sources.splats import cameras_for
from roomreel.paths.camera_path import CameraPath
from roomreel.server.overview import read_overview
from roomreel_protocol import messages as m


def answer(request: m.Request[m.Reply], progress: Progress) -> m.Reply:
    match request:
        case m.Submit(job, arguments):
            if job not in pipeline.JOBS:
                raise RoomreelError(f"There is no job named '{job}'. The jobs are {', '.join(pipeline.JOBS)}.")
            return m.Result(pipeline.JOBS[job](**{**arguments, "progress": progress}).model_dump(mode="json"))
        case m.Preview(project, camera, device, with_depth):
            posed = Camera(camera.world_from_camera, camera.lens, camera.size)
            if not with_depth:
                return m.Frame(pipeline.preview(Path(project), posed, device=device))
            planes = pipeline.preview_planes(Path(project), posed, device=device)
            pixels = cv2.convertScaleAbs(np.maximum(planes.colour, 0), alpha=255)
            return m.Frame(pixels, planes.depth * (planes.alpha > 0.5))
        case m.ReadScene(project):
            return read_overview(Path(project))
        case m.ReadPath(project, name, size):
            return _path(pipeline.read_path(Path(project), name), size, Path(project))
        case m.WritePath(project, name, sent):
            path = CameraPath(sent.fps, sent.size, sent.world_from_camera, sent.lens, tuple(sent.cuts))
            pipeline.write_path(Path(project), name, path)
            return m.Result()
    raise TypeError(f"{type(request).__name__} is not a request for a worker")


def _path(path: CameraPath, size: m.Size | None, project: Path) -> m.CameraPath:
    if size is None:
        return m.CameraPath(path.fps, path.size, path.world_from_camera, path.lens, list(path.cuts))
    poses, lenses = zip(
        *((one.world_from_camera, one.lens) for one in cameras_for(path, size, Project.open(project))), strict=True
    )
    return m.CameraPath(path.fps, size, np.array(poses), np.array(lenses), list(path.cuts))
