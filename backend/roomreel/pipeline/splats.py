"""The jobs that train, import, export and convert splats."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import Location, Seconds, Side
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.privacy.veils import Veils
from roomreel.paths.planner import Request
from roomreel.paths.stage import planner_of
from roomreel.presets import PRESETS, PresetName
from roomreel.scene.space import FreeSpace
from roomreel.splats import exchange
from roomreel.splats.device import Device
from roomreel.splats.exchange import IMPORT_STAGE, ImportSummary, SplatFileSummary, current_splats
from roomreel.splats.floaters import Route
from roomreel.splats.formats.spz import SpzVersion
from roomreel.splats.stage import SplatSummary, train_splats


@checked
def splat(
    project: Location,
    *,
    preset: PresetName = "standard",
    seconds: Seconds | None = None,
    psnr: Annotated[float, Field(ge=10, le=60)] | None = None,
    width: Side | None = None,
    budget: Annotated[int, Field(ge=100, le=10_000_000)] | None = None,
    holdout: Annotated[int, Field(ge=2)] | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> SplatSummary:
    """Train up to `budget` splats into `splats/scene.ply` for `seconds`, on photos no longer than `width`.

    It stops sooner if the photos are matched to `psnr` decibels.
    `holdout` leaves out every K-th photo in name order, starting with the first, and scores the splats on those.
    """
    opened, effort = Project.open(Path(project)), PRESETS[preset].effort
    effort = replace(effort, steps=None, seconds=seconds) if seconds else effort
    with opened.exclusive():
        effort = replace(effort, longest_side=width or effort.longest_side, splats=budget or effort.splats, psnr=psnr)
        summary = train_splats(opened, effort, holdout, device, progress, partial(_route, opened, progress))
        opened.forget(IMPORT_STAGE)
    return summary


def _route(project: Project, progress: Progress) -> Route | None:
    """The default tour's. A path of the user's own may go through a wall."""
    try:
        space = FreeSpace.from_project(project)
        path, _ = planner_of(project).plan(Request(), replace(SILENT, is_cancelled=progress.is_cancelled))
    except RoomreelError:  # Splats are worth having without a tour, and `path` will say what is wrong.
        return None
    positions = path.world_from_camera[:, :3, 3]
    return Route(positions, space.clearance(positions))


@checked
def import_splats(
    project: Location,
    source: Location,
    *,
    transform: Path | None = None,
    as_is: bool = False,
    progress: Progress = SILENT,
) -> ImportSummary:
    """Make `splats/scene.ply` from a splat file, in place of training. Creates the project if there is none.

    The splats are moved into the scene from whichever known frame makes them look like its photos, unless `as_is`.
    `transform` is the `dataparser_transforms.json` that nerfstudio wrote when it trained them.
    """
    return exchange.import_splats(Path(source), Path(project), transform, as_is, progress)


@checked
def export_splats(
    project: Location,
    output: Location,
    *,
    y_down: bool = False,
    spz_version: SpzVersion | None = None,
    progress: Progress = SILENT,
) -> SplatFileSummary:
    """Write the splats as a `.ply`, `.splat` or `.spz`. `y_down` turns them so that web viewers show them upright.

    An SPZ says which way is up, so a levelled scene's splats are always turned for one.
    Those that `privacy.json` leaves out are dropped, and those that it blurs lose their pattern.
    """
    splats = current_splats(opened := Project.open(Path(project)))
    y_down = y_down or (Path(output).suffix.lower() == ".spz" and opened.sparse.exists())
    veils = Veils(Material(opened, progress))
    return exchange.convert(splats, Path(output), spz_version, progress, y_down=y_down, change=veils.hide_in)


@checked
def convert(
    source: Location, output: Location, *, spz_version: SpzVersion | None = None, progress: Progress = SILENT
) -> SplatFileSummary:
    """Write any splat file as a `.ply`, `.splat` or `.spz`."""
    return exchange.convert(Path(source), Path(output), spz_version, progress)
