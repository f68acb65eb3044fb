"""Scores generators against the true frames of camera moves, beside a cross-fade and optical-flow warping."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from pydantic import BaseModel

from roomreel.capture.listing import natural_key
from roomreel.capture.photos import SUFFIXES
from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.inbetween.baselines import cross_fade, flow_warp
from roomreel.inbetween.chain import join_all, runs_of
from roomreel.inbetween.generators import Recipe, evenly
from roomreel.inbetween.learned import with_depth
from roomreel.inbetween.stage import read_keyframe
from roomreel.splats.holdout import ssim
from roomreel.splats.rasteriser import Rasteriser

BASELINES = {"cross-fade": cross_fade, "optical flow": flow_warp}
_LONGEST = 960


class Score(BaseModel):
    """Means over frames."""

    psnr: float
    ssim: float
    sharpness: float
    """The frames' mean gradient magnitude, as a share of the two photos'."""


class MoveScores(BaseModel):
    name: str
    joined: bool
    """If not, every generator scores as the cross-fade."""
    scores: dict[str, Score]


class Fidelity(BaseModel):
    means: dict[str, Score]
    moves: list[MoveScores]

    @classmethod
    def of(cls, moves: list[MoveScores]) -> Self:
        return cls(means={name: _mean([move.scores[name] for move in moves]) for name in moves[0].scores}, moves=moves)

    def gain(self, method: str) -> float:
        """Decibels over the better baseline."""
        return self.means[method].psnr - max(self.means[name].psnr for name in BASELINES)

    def joined_only(self) -> Self | None:
        joined = [move for move in self.moves if move.joined]
        return self.of(joined) if joined else None


def pictures_in(folder: Path) -> list[Path]:
    visible = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted((file for file in visible if file.suffix.lower() in SUFFIXES), key=natural_key)


def list_moves(source: Path) -> list[Path]:
    """A move is a folder of evenly timed frames. Its first and last are the keyframes."""
    folders = [source, *sorted(filter(Path.is_dir, source.iterdir()), key=natural_key)] if source.is_dir() else []
    if not (moves := [folder for folder in folders if len(pictures_in(folder)) >= 3]):
        raise RoomreelError(f"{source} holds no camera move. Give a folder of three or more frames for each.")
    return moves


def score_moves(
    moves: list[Path], recipes: Mapping[str, Recipe], rasteriser: Rasteriser, progress: Progress
) -> Fidelity:
    quiet = Progress(is_cancelled=progress.is_cancelled)
    tracked = progress.track("Scoring moves", moves, len(moves))
    return Fidelity.of([_score_move(folder, recipes, rasteriser, quiet) for folder in tracked])


def _mean(scores: list[Score]) -> Score:
    return Score(**{name: float(np.mean([getattr(score, name) for score in scores])) for name in Score.model_fields})


def mean_gradient(pixels: Pixels) -> float:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return float(np.hypot(*np.gradient(grey)).mean())


def _score_move(folder: Path, recipes: Mapping[str, Recipe], rasteriser: Rasteriser, progress: Progress) -> MoveScores:
    first, *truth, last = (read_keyframe(file, _LONGEST) for file in pictures_in(folder))
    if any(photo.size != first.size for photo in (*truth, last)):
        raise RoomreelError(f"{folder} has frames of different sizes. A move needs frames from one camera.")
    shares, photos = evenly(len(truth)), with_depth([first, last], progress)
    made = {name: baseline(first.pixels, last.pixels, shares) for name, baseline in BASELINES.items()}
    runs = runs_of(photos, join_all(photos, progress), 0)
    for name, recipe in recipes.items():
        made[name] = made["cross-fade"]
        for run in runs:
            moves = run.moves(first.size, rasteriser, relit=recipe.relights)
            made[name] = list(recipe.frames(moves, 0, shares, rasteriser, progress))
    usual = (mean_gradient(first.pixels) + mean_gradient(last.pixels)) / 2 + 1e-9

    def score(frame: Pixels, true: Pixels) -> Score:
        return Score(psnr=cv2.PSNR(frame, true), ssim=ssim(frame, true), sharpness=mean_gradient(frame) / usual)

    true = [photo.pixels for photo in truth]
    scores = {name: _mean(list(map(score, frames, true))) for name, frames in made.items()}
    return MoveScores(name=folder.name, joined=bool(runs), scores=scores)
