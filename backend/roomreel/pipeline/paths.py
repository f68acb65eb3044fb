"""The jobs that plan, exchange and measure camera paths."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, InstanceOf, NonNegativeInt, PositiveInt

from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import Fps, FrameSize, Location, Name, Seconds, Seed
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.paths import exchange
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.evaluation import Evaluation
from roomreel.paths.keyframes import Method, check_method
from roomreel.paths.planner import Order, Request
from roomreel.paths.report import evaluate_paths
from roomreel.paths.stage import PathSummary, plan_path
from roomreel.paths.stops import Stop
from roomreel.splats.device import Device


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
    seed: Seed = 0,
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
def read_path(project: Location, name: Name = "tour") -> CameraPath:
    return CameraPath.from_project(Project.open(Path(project)), name)


@checked
def write_path(project: Location, name: Name, camera_path: InstanceOf[CameraPath]) -> None:
    """Save a path of the caller's own as `paths/NAME.json`, replacing any of that name."""
    camera_path.write(Project.open(Path(project)).path(name))
