"""Answering a request by calling the pipeline. This runs in a worker."""

from pathlib import Path

from roomreel import pipeline
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.paths.camera_path import CameraPath
from roomreel_protocol import messages as m


def answer(request: m.Request[m.Reply], progress: Progress) -> m.Reply:
    match request:
        case m.Submit(job, arguments):
            if job not in pipeline.JOBS:
                raise RoomreelError(f"There is no job named '{job}'. The jobs are {', '.join(pipeline.JOBS)}.")
            return m.Result(pipeline.JOBS[job](**{**arguments, "progress": progress}).model_dump(mode="json"))
        case m.Preview(project, camera, device):
            posed = Camera(camera.world_from_camera, camera.lens, camera.size)
            return m.Frame(pipeline.preview(Path(project), posed, device=device))
        case m.ReadScene(project):
            return _scene(Path(project).absolute())
        case m.ReadPath(project, name):
            path = pipeline.read_path(Path(project), name)
            return m.CameraPath(path.fps, path.size, path.world_from_camera, path.lens, list(path.cuts))
        case m.WritePath(project, name, sent):
            path = CameraPath(sent.fps, sent.size, sent.world_from_camera, sent.lens, tuple(sent.cuts))
            pipeline.write_path(Path(project), name, path)
            return m.Result()
    raise TypeError(f"{type(request).__name__} is not a request for a worker")


def _scene(project: Path) -> m.Scene:
    scene = pipeline.read_scene(project)
    views = [
        m.View(
            view.name,
            view.file.relative_to(project).as_posix(),
            m.Camera(view.camera.world_from_camera, view.camera.lens, view.camera.size),
        )
        for view in scene.views
    ]
    return m.Scene(scene.points, scene.colours, views)
