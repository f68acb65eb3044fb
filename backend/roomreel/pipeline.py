"""The jobs: which stages run, in what order. This is the Python API; the command line and the server call it too.

Each job skips the work that is up to date, raises `RoomreelError` for a fault that the user can mend, and raises
`Cancelled` when its `progress` asks it to stop. Paths in results are relative to the project.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, InstanceOf, NonNegativeInt, PositiveInt

from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import FilmSize, Fps, FrameSize, Name, Seconds, Side
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.stage import FilmSummary, build_timeline, encode_film
from roomreel.edit.timeline import Timeline
from roomreel.paths import exchange
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.evaluation import Evaluation
from roomreel.paths.keyframes import Method, check_method
from roomreel.paths.planner import Order, Request
from roomreel.paths.report import evaluate_paths
from roomreel.paths.stage import PathSummary, plan_path
from roomreel.paths.stops import Stop
from roomreel.presets import PRESETS, PresetName
from roomreel.scene import stage as scene_stage
from roomreel.scene.model import Scene
from roomreel.scene.stage import Masks, SceneSummary
from roomreel.splats.device import Device, check_device
from roomreel.splats.frames import frame_file, load_renderer, render_frames
from roomreel.splats.stage import SplatSummary, train_splats

SAMPLE_PHOTOS = Path(__file__).parent / "sample" / "photos"

Location = Path | Annotated[str, Field(min_length=1)]


class RenderSummary(BaseModel):
    folder: str
    files: list[str]
    rendered: int
    reused: int


class TourSummary(FilmSummary):
    scene: SceneSummary
    splats: SplatSummary
    path: PathSummary


@checked
def reconstruct(
    source: Location,
    project: Location,
    *,
    preset: PresetName = "standard",
    known_distance: str | None = None,
    masks: Masks = "auto",
    progress: Progress = SILENT,
) -> SceneSummary:
    """Place the photos, video frames or model of `source`, and write `photos/` and `scene/`. Creates the project.

    `known_distance` sets the scale, as in "ceiling=2.6". `masks` says which people and vehicles to leave out.
    """
    return scene_stage.reconstruct(
        Path(source),
        Path(project),
        photo_size=PRESETS[preset].photo_size,
        known_distance=known_distance,
        masks=masks,
        progress=progress,
    )


@checked
def splat(
    project: Location,
    *,
    preset: PresetName = "standard",
    seconds: Seconds | None = None,
    width: Side | None = None,
    holdout: Annotated[int, Field(ge=2)] | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> SplatSummary:
    """Train `splats/scene.ply` for `seconds`, on photos whose longer side is at most `width`.

    `holdout` leaves out every K-th photo in name order, starting with the first, and scores the splats on those.
    """
    opened, effort = Project.open(Path(project)), PRESETS[preset].effort
    effort = replace(effort, steps=None, seconds=seconds) if seconds else effort
    with opened.exclusive():
        return train_splats(
            opened, replace(effort, longest_side=width or effort.longest_side), holdout, device, progress
        )


@checked
def path(
    project: Location,
    *,
    method: Method = "diffuser",
    photos: list[str] | None = None,
    stops: list[Stop] | None = None,
    pin: list[str] | None = None,
    hold: dict[str, Annotated[float, Field(ge=0, le=3600)]] | None = None,
    order: Order = "keep",
    seconds: Seconds | None = None,
    pace: Annotated[float, Field(ge=0.05, le=20)] = 1.0,
    seed: NonNegativeInt | None = None,
    level: bool = True,
    weights: Path | None = None,
    fps: Fps = 30.0,
    size: FrameSize = (1920, 1080),
    name: Name = "tour",
    progress: Progress = SILENT,
) -> PathSummary:
    """Write `paths/NAME.json`, through the views worth showing and any photos to `pin`.

    `photos`, or `stops` for poses of any kind, name all the views instead. `hold` gives seconds to rest on photos.
    `order="route"` finds a short way through the views from the first. `seconds` sets the length, or else `pace`
    multiplies the speed. A `seed` gives a variation. `level` keeps the horizon level and the walls upright.
    """
    if sum(map(bool, (photos, stops, pin))) > 1:
        raise RoomreelError("Give only one of photos, stops and pin: the first two name every view, and pin adds some.")
    check_method(method, weights)
    request = Request(
        method=method,
        stops=stops or [Stop(photo=photo) for photo in photos or ()],
        pins=pin or [],
        holds=hold or {},
        order=order,
        seconds=seconds,
        pace=pace,
        seed=seed,
        level=level,
        weights=weights,
        fps=fps,
        size=size,
    )
    return plan_path(Project.open(Path(project)), name, request, progress)


@checked
def keyframes(
    source: Location,
    output: Location,
    *,
    method: Method = "diffuser",
    fps: Fps = 30.0,
    seed: NonNegativeInt | None = None,
    weights: Path | None = None,
    progress: Progress = SILENT,
) -> PathSummary:
    """Fill in the poses between those of the pose text file `source`, keeping their times."""
    check_method(method, weights)
    return exchange.fill_keyframes(Path(source), Path(output), method, fps, seed, weights)


@checked
def import_path(
    project: Location,
    source: Location,
    *,
    name: Name = "tour",
    fps: Fps | None = None,
    size: FrameSize | None = None,
    progress: Progress = SILENT,
) -> PathSummary:
    """Make `paths/NAME.json` from a nerfstudio camera path (`.json`), or a pose text file. Only the second
    takes `fps` and `size`, which default as for `path`.
    """
    return exchange.import_path(Project.open(Path(project)), name, Path(source), fps, size, progress)


@checked
def export_path(
    project: Location, output: Location, *, name: Name = "tour", progress: Progress = SILENT
) -> PathSummary:
    """Write `paths/NAME.json` as a nerfstudio camera path (`.json`) or a pose text file."""
    return exchange.export_path(read_path(project, name), Path(output))


@checked
def train_path(
    sources: list[Location],
    output: Location,
    *,
    steps: PositiveInt = 20_000,
    simulated: Annotated[float, Field(ge=0, le=1)] = 0.8,
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0,
    progress: Progress = SILENT,
) -> BaseModel:
    """Train the Residual Diffuser on the walks in `sources`, with the share `simulated` of simulated ones."""
    from roomreel.paths.diffuser.training import train_diffuser  # torch takes a second to load.

    return train_diffuser(list(map(Path, sources)), Path(output), steps, simulated, seed, progress)


@checked
def eval_path(
    source: Location,
    output: Location = "path-evaluation",
    *,
    project: Path | None = None,
    weights: Path | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> Evaluation:
    """Compare the ways to fill in poses on the walks in `source`, and on what they see of `project`'s splats."""
    return evaluate_paths(Path(source), Path(output), project, weights, device, progress)


@checked
def render(
    project: Location,
    *,
    name: Name = "tour",
    size: FrameSize | None = None,
    frames: tuple[NonNegativeInt, NonNegativeInt | None] | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> RenderSummary:
    """Render `paths/NAME.json` into `shots/NAME/`. `frames` is the first, from 0, and the one after the last."""
    opened, cameras = Project.open(Path(project)), read_path(project, name).cameras(size)
    wanted, folder = range(len(cameras))[slice(*frames or (0, None))], opened.shot(name)
    if not wanted:
        raise RoomreelError(f"{opened.path(name)} has no frame in that range. Choose within 0:{len(cameras)}.")
    with opened.exclusive():
        count = render_frames(opened.require_current(opened.splats, "splat"), cameras, wanted, folder, device, progress)
    files = [frame_file(folder, frame).name for frame in wanted]
    return RenderSummary(folder=opened.relative(folder), files=files, rendered=count, reused=len(wanted) - count)


@checked
def edit(project: Location, *, name: Name = "tour", progress: Progress = SILENT) -> Timeline:
    """Write `tour.json` from the shots of the path `name`."""
    opened = Project.open(Path(project))
    with opened.exclusive():
        return build_timeline(opened, name, progress)


@checked
def encode(project: Location, *, device: Device = "auto", progress: Progress = SILENT) -> FilmSummary:
    """Make `tour.mp4` from `tour.json`, rendering the frames that it lacks."""
    opened = Project.open(Path(project))
    opened.require(opened.timeline, "edit")
    with opened.exclusive():
        return encode_film(opened, device, progress)


@checked
def tour(
    source: Location,
    project: Location,
    *,
    preset: PresetName = "standard",
    size: FilmSize | None = None,
    known_distance: str | None = None,
    masks: Masks = "auto",
    device: Device = "auto",
    progress: Progress = SILENT,
) -> TourSummary:
    """Every stage, from photos to `tour.mp4`."""
    check_device(device)
    scene = reconstruct(source, project, preset=preset, known_distance=known_distance, masks=masks, progress=progress)
    with Project.open(Path(project)).exclusive():
        splats = splat(project, preset=preset, device=device, progress=progress)
        planned = path(project, size=size or PRESETS[preset].film_size, progress=progress)
        edit(project, progress=progress)
        film = encode(project, device=device, progress=progress)
    return TourSummary(**film.model_dump(), scene=scene, splats=splats, path=planned)


@checked
def demo(
    project: Location = "demo",
    *,
    preset: PresetName = "draft",
    size: FilmSize | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> TourSummary:
    """`tour` on the embedded sample, a synthetic home."""
    return tour(SAMPLE_PHOTOS, project, preset=preset, size=size, device=device, progress=progress)


_STAGES = reconstruct, splat, path, render, edit, encode, tour, demo
JOBS: dict[str, Callable[..., BaseModel]] = {
    job.__name__: job for job in (*_STAGES, keyframes, import_path, export_path, train_path, eval_path)
}


@checked
def read_scene(project: Location) -> Scene:
    return Scene.from_project(Project.open(Path(project)))


@checked
def read_path(project: Location, name: Name = "tour") -> CameraPath:
    return CameraPath.from_project(Project.open(Path(project)), name)


@checked
def write_path(project: Location, name: Name, camera_path: InstanceOf[CameraPath]) -> None:
    """Save a path of the caller's own as `paths/NAME.json`, replacing any of that name."""
    camera_path.write(Project.open(Path(project)).path(name))


@checked
def preview(project: Location, camera: InstanceOf[Camera], *, device: Device = "auto") -> Pixels:
    """Render one picture. The splats stay loaded until their file changes. Call this from one thread at a time."""
    opened = Project.open(Path(project))
    (valid,) = CameraPath(1, camera.size, camera.world_from_camera[None], camera.lens[None]).cameras()
    files = opened.require(opened.splats, "splat"), opened.sparse if opened.sparse.exists() else opened.splats
    return _renderer(opened, tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in files), device)(valid)


@lru_cache(maxsize=1)
def _renderer(project: Project, version: object, device: Device) -> Callable[[Camera], Pixels]:
    return load_renderer(project.require_current(project.splats, "splat"), device, SILENT)
