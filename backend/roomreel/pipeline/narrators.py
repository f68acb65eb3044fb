"""The jobs that train a narrator and score summaries."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import Location, Seed
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import SILENT, Progress
from roomreel.narration.scoring.scores import NarrationEvaluation
from roomreel.narration.spatial.recipe import BatchSize, Epochs, Frames, NarratorTraining, Rank, Rate, Recipe, Side
from roomreel.narration.spatial.tours import list_tours
from roomreel.splats.device import Device

_PAPER = Recipe(base="")


@checked
def train_narrator(
    source: Location,
    output: Location,
    *,
    base: str | None = None,
    frames: Frames = _PAPER.frames,
    side: Side = _PAPER.side,
    rank: Rank = _PAPER.rank,
    batch: BatchSize = _PAPER.batch,
    epochs: tuple[Epochs, Epochs] = _PAPER.epochs,
    rates: tuple[Rate, Rate, Rate] = _PAPER.rates,
    scrub: bool = True,
    seed: Seed = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> NarratorTraining:
    """Teach the image-text model `base` to write like the tours in the folder `source`, and keep it in `output`.

    Without `scrub`, written texts are learnt with their names and addresses. Transcripts never are.
    """
    if Path(output).is_file():
        raise RoomreelError(f"{output} is a file. Name a folder for the narrator.")
    tours = list_tours(Path(source), Path(output), progress)

    from roomreel.narration.loading import chosen  # torch and transformers take seconds to load.
    from roomreel.narration.spatial.corpus import read_examples
    from roomreel.narration.spatial.training import train

    with _needing_models():
        recipe = Recipe(
            base=base or chosen("vision", device), frames=frames, side=side, rank=rank, batch=batch, epochs=epochs,
            rates=rates, seed=seed,
        )  # fmt: skip
        examples = read_examples(tours, Path(output), recipe, scrub, device, progress)
        return train(examples, Path(output), recipe, device, progress)


@checked
def eval_narration(
    references: Location,
    methods: Annotated[list[Location], Field(min_length=1)],
    *,
    judge: str | None = None,
    once: bool = False,
    seed: Seed = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> NarrationEvaluation:
    """Score the summaries in each folder of `methods` against `references`. The chat model `judge` ranks them.

    With `once` it sees each pair in one order only, as in the paper.
    """
    from roomreel.narration.scoring.evaluation import evaluate  # Its libraries are optional.

    with _needing_models():
        return evaluate(Path(references), list(map(Path, methods)), judge, seed, once, device, progress)


@contextmanager
def _needing_models() -> Iterator[None]:
    try:
        yield
    except ModelUnavailable as error:
        raise RoomreelError(
            f"A model is needed, but {error}. Check its name and the network, or name a folder."
        ) from None
