"""The settings of a narrator's training, with the paper's as defaults, and its result."""

from typing import Annotated

from pydantic import BaseModel, Field

from roomreel.core.limits import Seed

MOST_FRAMES = 96
REQUEST = "These frames follow a walk through a home. Write the tour of it for a property listing."
"""What a narrator is asked in training."""

Frames = Annotated[int, Field(ge=1, le=MOST_FRAMES)]
Side = Annotated[int, Field(ge=64, le=2048, multiple_of=64)]
Rank = Annotated[int, Field(ge=1, le=512)]
Epochs = Annotated[float, Field(gt=0, le=10_000)]
Rate = Annotated[float, Field(gt=0, le=0.1)]
BatchSize = Annotated[int, Field(ge=1, le=4096)]


class Recipe(BaseModel, frozen=True):
    base: str
    frames: Frames = MOST_FRAMES
    """The most that are shown of one tour."""
    side: Side = 512
    """Pictures are shrunk to fit this many pixels."""
    rank: Rank = 64
    batch: BatchSize = 8
    """Tours in a step, for each process."""
    epochs: tuple[Epochs, Epochs] = 8, 8
    """Of each stage."""
    rates: tuple[Rate, Rate, Rate] = 2e-4, 1e-4, 1e-6
    """The LoRA's in the first stage, then the adapter's and the LoRA's in the second."""
    seed: Seed = 0


class NarratorTraining(BaseModel):
    folder: str
    base: str
    tours: int
    posed: int
    """The tours that had poses. With none, there is no second stage and no adapter."""
    steps: list[int]
    """Of each stage."""
    losses: list[float]
    """Over the last steps of each stage that ran."""
