"""Drawing the splats: the frames along a path, or one picture."""

from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, InstanceOf, NonNegativeInt

from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import FrameSize, Location, Name
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.paths.camera_path import CameraPath
from roomreel.pipeline.paths import read_path
from roomreel.splats.device import Device
from roomreel.splats.exchange import current_splats
from roomreel.splats.exposure import exposure_file
from roomreel.splats.frames import Pass, open_studio
from roomreel.splats.renderer import Planes, Renderer


class RenderSummary(BaseModel):
    folder: str
    files: list[str]
    rendered: int
    reused: int


@checked
def render(
    project: Location,
    *,
    name: Name = "tour",
    size: FrameSize | None = None,
    frames: tuple[NonNegativeInt, NonNegativeInt | None] | None = None,
    passes: list[Pass] | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> RenderSummary:
    """Render `paths/NAME.json` into `shots/NAME/`. `frames` is the first, from 0, and the one after the last.

    `passes` adds `alpha/00000.png`, in 16 bits, and `depth/00000.exr`, in metres.
    """
    opened, cameras = Project.open(Path(project)), read_path(project, name).cameras(size)
    wanted, folder = wanted_frames(opened, name, len(cameras), frames), opened.shot(name)
    with opened.exclusive(), open_studio(current_splats(opened), device, progress) as studio:
        reel = studio.reel(folder, cameras, wanted, passes or ())
        count = reel.complete(progress)
    files = [reel.colour.file(frame).name for frame in wanted]
    return RenderSummary(folder=opened.relative(folder), files=files, rendered=count, reused=len(wanted) - count)


def wanted_frames(project: Project, name: str, length: int, frames: tuple[int, int | None] | None) -> range:
    if not (wanted := range(length)[slice(*frames or (0, None))]):
        raise RoomreelError(f"{project.path(name)} has no frame in that range. Choose within 0:{length}.")
    return wanted


@checked
def preview(project: Location, camera: InstanceOf[Camera], *, device: Device = "auto") -> Pixels:
    """Render one picture. The splats stay loaded until their file changes. Call this from one thread at a time."""
    return _loaded(project, device).picture(_valid(camera))


@checked
def preview_planes(project: Location, camera: InstanceOf[Camera], *, device: Device = "auto") -> Planes:
    """As `preview`, but giving colour, alpha and depth as floats."""
    return _loaded(project, device).planes(_valid(camera))


def _valid(camera: Camera) -> Camera:
    return CameraPath(1, camera.size, camera.world_from_camera[None], camera.lens[None]).cameras()[0]


def _loaded(project: Location, device: Device) -> Renderer:
    opened = Project.open(Path(project))
    files = filter(Path.exists, (opened.require(opened.splats, "splat"), exposure_file(opened.splats), opened.sparse))
    return _renderer(opened, tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in files), device)


@lru_cache(maxsize=1)
def _renderer(project: Project, version: object, device: Device) -> Renderer:
    return Renderer(current_splats(project), device, SILENT)
