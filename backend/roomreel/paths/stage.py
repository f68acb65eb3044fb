"""The stage from a scene to a file in `paths/`."""

from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from roomreel.core.files import content_hash
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.clearance import clearance_in
from roomreel.paths.planner import Planner, Request
from roomreel.scene.model import Scene, SceneFiles
from roomreel.scene.space import FreeSpace


class PathSummary(BaseModel):
    file: str
    frames: int
    seconds: float
    fps: float
    photos: list[str] = []
    """Those that the path shows."""

    @classmethod
    def of(cls, file: Path | str, path: CameraPath, photos: list[str] | None = None) -> "PathSummary":
        return cls(file=str(file), frames=len(path), seconds=len(path) / path.fps, fps=path.fps, photos=photos or [])


def plan_path(project: Project, name: str, request: Request, progress: Progress) -> PathSummary:
    file = project.path(name)
    scene_files = _scene_files(project)

    def work(_: str) -> PathSummary:
        progress.update("Planning the path")
        path, photos = planner_of(project).plan(request, progress)
        path.write(file)
        return PathSummary.of(project.relative(file), path, photos)

    return project.run_stage(
        f"path {name}",
        work,
        PathSummary,
        settings=request.model_dump(mode="json", exclude={"weights"}),
        inputs=[*scene_files, *([request.weights] if request.weights else [])],
        outputs=[file],
        progress=progress,
    )


def planner_of(project: Project) -> Planner:
    """The same one for as long as the scene is the same."""
    return _planner(project, tuple(map(content_hash, _scene_files(project))))


def _scene_files(project: Project) -> list[Path]:
    return [project.require(path, "reconstruct") for path in (project.sparse, SceneFiles(project.scene).space)]


@lru_cache(maxsize=1)
def _planner(project: Project, version: tuple[str, ...]) -> Planner:
    return Planner(Scene.from_project(project), clearance_in(FreeSpace.from_project(project)))
