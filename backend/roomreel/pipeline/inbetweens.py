"""The jobs that make, train and measure in-betweens."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, PositiveInt

from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import Fps, FrameSize, Location, Name, Seconds, Seed
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.delivery.video import write_h264
from roomreel.inbetween.bridges import Bridges, bridge_cuts
from roomreel.inbetween.downstream import Downstream, list_photos, run_trials
from roomreel.inbetween.evaluation import Fidelity, list_moves, score_moves
from roomreel.inbetween.gap import FRAMES_PER_GAP, Generator
from roomreel.inbetween.generators import Recipe
from roomreel.inbetween.kfcw.recipe import BATCH, STEPS, InbetweenTrainingSummary
from roomreel.inbetween.stage import InbetweenSummary, make_inbetweens
from roomreel.paths.camera_path import CameraPath
from roomreel.pipeline.splats import splat
from roomreel.scene.stage import Masks
from roomreel.splats.device import Device, choose_rasteriser
from roomreel.splats.renderer import Renderer

_Count = Annotated[int, Field(ge=1, le=1000)]


class InbetweenEvaluation(BaseModel):
    fidelity: Fidelity | None = None
    downstream: dict[str, Downstream] = {}
    """By generator."""


@checked
def inbetween(
    sources: list[Location],
    output: Location,
    *,
    generator: Generator = "guide",
    light: int | str = 1,
    count: _Count = FRAMES_PER_GAP,
    size: FrameSize | None = None,
    fps: Fps = 15.0,
    masks: Masks = "auto",
    weights: Path | None = None,
    seed: Seed = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> InbetweenSummary:
    """Write `count` frames between each two of 2 to 5 photos into `output/frames/`, and `output/inbetween.mp4`.

    `light` is the photo that lends its light and, without a `size`, its size: its name, or its place from 1.
    """
    if not 2 <= len(sources) <= 5:
        raise RoomreelError(
            f"In-betweens need 2 to 5 photos, not {len(sources)}. Name the files, in the order to show."
        )
    return make_inbetweens(
        list(map(Path, sources)),
        Path(output),
        Recipe(generator, weights, seed, device),
        light=light,
        count=count,
        size=size,
        masks=masks,
        write_clip=partial(write_h264, fps=fps),
        progress=progress,
    )


@checked
def bridge(
    project: Location,
    *,
    name: Name = "tour",
    generator: Generator = "guide",
    weights: Path | None = None,
    seed: Seed = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> Bridges:
    """Make in-betweens across the cuts of the path `name`, for `edit` to use in place of dissolves."""
    opened, recipe = Project.open(Path(project)), Recipe(generator, weights, seed, device)
    recipe.check()
    with opened.exclusive():
        return bridge_cuts(opened, name, CameraPath.from_project(opened, name), recipe, progress)


@checked
def train_inbetween(
    sources: Annotated[list[Location], Field(min_length=1)],
    output: Location,
    *,
    steps: PositiveInt = STEPS,
    start: Path | None = None,
    scratch: bool = False,
    base: str | None = None,
    multiview: bool = True,
    illumination: bool = True,
    transients: bool = True,
    size: FrameSize | None = None,
    batch: PositiveInt = BATCH,
    seed: Seed = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> InbetweenTrainingSummary:
    """Adapt the shipped KFC-W weights, or those in `start`, to the photos, videos and projects in `sources`.

    `scratch` trains a new compact model, and `base` a LoRA on that Wan model.
    """
    from roomreel.inbetween.kfcw import training  # torch takes a second to load.

    return training.train_inbetween(
        list(map(Path, sources)), Path(output), steps=steps, start=start, scratch=scratch, base=base,
        multiview=multiview, illumination=illumination, transients=transients, size=size, batch=batch, seed=seed,
        device=device, progress=progress,
    )  # fmt: skip


@checked
def eval_inbetween(
    source: Location | None = None,
    *,
    photos: Path | None = None,
    generators: list[Generator] | None = None,
    weights: Path | None = None,
    sets: _Count = 8,
    count: _Count = FRAMES_PER_GAP,
    seconds: Seconds = 10,
    seed: Seed = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> InbetweenEvaluation:
    """Score `generators` against the true frames of the moves in `source`, and test their use on `photos`.

    That test takes `sets` random sets of the photos, makes `count` frames a gap, and trains splats for `seconds`.
    """
    if not (source or photos):
        raise RoomreelError(
            "There is nothing to measure. Name a folder of camera moves, or one of photos with --photos."
        )
    names: list[Generator] = generators or (["guide", "model", "both"] if source or weights else ["guide"])
    recipes = {name: Recipe(name, weights if name in ("model", "both") else None, seed, device) for name in names}
    moves, files = list_moves(Path(source)) if source else [], list_photos(photos) if photos else []
    for recipe in recipes.values():
        recipe.check()

    def train(project: Project) -> Callable[[Camera], Pixels]:
        quiet = Progress(is_cancelled=progress.is_cancelled)
        splat(project.root, preset="draft", seconds=seconds, device=device, progress=quiet)
        return Renderer(project.splats, device, quiet).picture

    rasteriser, result = choose_rasteriser(device, progress), InbetweenEvaluation()
    result.fidelity = score_moves(moves, dict(recipes.items()), rasteriser, progress) if moves else None
    for name, recipe in recipes.items() if files else ():
        result.downstream[name] = run_trials(files, sets, count, recipe, train, rasteriser, progress)
    return result
