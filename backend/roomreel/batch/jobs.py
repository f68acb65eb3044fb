"""The Python API for batches and clusters."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt

from roomreel.batch.cluster import Cluster, connected, require_shared, watchdog
from roomreel.batch.home import Home, Outcome
from roomreel.batch.local import make_here
from roomreel.batch.plan import read_plan
from roomreel.batch.ranges import render_ranges
from roomreel.batch.results import Results
from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import FrameSize, Location, Name
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.pipeline import JOBS, RenderSummary, read_path
from roomreel.splats.device import Device, check_device
from roomreel.splats.frames import Pass

Retries = Annotated[int, Field(ge=0, le=100)]


class BatchSummary(BaseModel):
    homes: list[Outcome]
    failed: int = 0
    results: str | None = None
    """The table's file, unless the homes were only checked."""
    passed_over: list[str] = []
    """In a folder of homes, the folders that hold nothing to show."""


@checked
def batch(
    homes: Location,
    output: Location | None = None,
    *,
    settings: dict[str, Any] | None = None,
    check: bool = False,
    ray: str | None = None,
    retries: Retries = 2,
    patience: Annotated[float, Field(gt=0, le=10_000)] = 30,
    progress: Progress = SILENT,
) -> BatchSummary:
    """Make the film of each row of a CSV file, or of each folder or video in a folder.

    `settings` fill the empty cells, by column. `check` stops after checking. `retries` is how often a home is resumed
    after its process dies, or reports no progress for `patience` minutes.
    """
    plan = read_plan(Path(homes), Path(output) if output else None, settings or {}, progress)
    results, passed_over = Results(plan, progress), list(map(str, plan.passed_over))
    with ExitStack() as stack:
        cluster = stack.enter_context(connected(ray, retries)) if ray else None
        for device in {home.device for home in plan.homes.values()}:
            (cluster.needs if cluster else check_device)(device)
        if check:
            return BatchSummary(homes=list(results.outcomes.values()), passed_over=passed_over)
        stack.enter_context(results.kept())
        make = partial(_make_on, cluster) if cluster else partial(make_here, retries)
        for outcome in stack.enter_context(closing(make(plan.homes, patience, progress))):
            results.add(outcome)
    outcomes = list(results.outcomes.values())
    failed = sum(one.status == "failed" for one in outcomes)
    return BatchSummary(homes=outcomes, failed=failed, results=str(plan.results), passed_over=passed_over)


@checked
def render_on_ray(
    project: Location,
    ray: str,
    *,
    name: Name = "tour",
    size: FrameSize | None = None,
    frames: tuple[NonNegativeInt, NonNegativeInt | None] | None = None,
    passes: list[Pass] | None = None,
    device: Device = "auto",
    retries: Retries = 2,
    progress: Progress = SILENT,
) -> RenderSummary:
    """As `pipeline.render`, with the frames shared among the machines of the cluster at the address `ray`."""
    opened, cameras = Project.open(Path(project)), read_path(project, name).cameras(size)
    with connected(ray, retries) as cluster:
        return render_ranges(cluster, opened, name, cameras, frames, passes or (), device, progress)


def _make_on(
    cluster: Cluster, homes: Mapping[int, Home], patience: float, progress: Progress
) -> Generator[Outcome, None, None]:
    work = {}
    for row, home in homes.items():
        try:
            Project.create(home.output)
            work[row] = partial(_make_there, row, home, patience), home.device
        except (RoomreelError, OSError) as error:
            yield home.outcome(row, status="failed", message=str(error))
    for row, made in cluster.run("Making the films", work, progress):
        yield made if isinstance(made, Outcome) else homes[row].outcome(row, status="failed", message=str(made))


def _make_there(row: int, home: Home, patience: float) -> Outcome:
    with watchdog(60 * patience) as progress:
        require_shared(home.output)
        return home.make(row, lambda job, given: JOBS[job](**given, progress=progress).model_dump(mode="json"))
