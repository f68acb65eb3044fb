"""Hides most poses of true walks, and measures how well each method brings them back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Floats
from roomreel.core.poses import pose_gaps
from roomreel.core.progress import Progress
from roomreel.paths.diffuser.walks import Walk
from roomreel.paths.keyframes import Baseline, Method, fill_in
from roomreel.paths.metrics import frame_metrics, shape_metrics

METHODS: dict[str, Method | Baseline] = {
    "linear": "linear",
    "catmull-rom": "spline",
    "natural cubic": "natural",
    "diffuser": "diffuser",
}
SPACINGS = 5, 10, 15
FRAME_SECONDS = 0.5
_PICTURES = 20
"""Per walk, spacing and method."""

CompareViews = Callable[[Floats, Floats], tuple[float, float]]
"""The PSNR and SSIM between what two poses see."""


class Row(BaseModel):
    every: int
    method: str
    metrics: dict[str, float]


class Evaluation(BaseModel):
    walks: int
    rows: list[Row]
    mse_reduction: float
    """Percent by which the diffuser's mean squared error is below Catmull-Rom's, as the mean over the spacings."""
    files: list[str] = []


@dataclass(frozen=True, eq=False)
class Trial:
    """One method on one walk. The poses run from the first known frame to the last."""

    every: int
    truth: Floats
    poses: Floats

    @property
    def hidden(self) -> tuple[Floats, Floats]:
        frames = np.arange(len(self.truth)) % self.every > 0
        return self.poses[frames], self.truth[frames]


Trials = dict[tuple[int, str], list[Trial]]


def run_trials(walks: Sequence[Walk], weights: Path | None, progress: Progress) -> Trials:
    """Each walk must last one of the widest spacings."""
    trials: Trials = {}
    cases = list(product(SPACINGS, METHODS, walks))
    for every, name, walk in progress.track("Filling in poses", cases, len(cases)):
        times = np.arange(int(walk.seconds / FRAME_SECONDS + 1e-6) // every * every + 1) * FRAME_SECONDS
        truth = walk.at(walk.times[0] + times)
        poses = fill_in(METHODS[name], times[::every], truth[::every], times, weights=weights)
        trials.setdefault((every, name), []).append(Trial(every, truth, poses))
    return trials


def pooled_errors(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    metres, radians = np.hstack([pose_gaps(*trial.hidden) for trial in trials])
    return metres, radians


def summarise(trials: Trials, compare_views: CompareViews | None, progress: Progress) -> Evaluation:
    """Errors of single frames are pooled over the walks. Distances between whole curves are the mean over walks."""
    rows = {}
    for (every, name), group in progress.track("Measuring", trials.items(), len(trials)):
        shapes = [shape_metrics(trial.poses[:, :3, 3], trial.truth[:, :3, 3]) for trial in group]
        metrics = frame_metrics(*pooled_errors(group)) | {k: float(np.mean([s[k] for s in shapes])) for k in shapes[0]}
        if compare_views:
            pairs = [np.stack(trial.hidden, axis=1) for trial in group]
            views = [compare_views(*pair) for walk in pairs for pair in walk[:: -(-len(walk) // _PICTURES)]]
            metrics["psnr"], metrics["ssim"] = np.mean(views, axis=0).tolist()
        rows[every, name] = Row(every=every, method=name, metrics=metrics)
    ours, spline = (np.array([rows[n, name].metrics["mse"] for n in SPACINGS]) for name in ("diffuser", "catmull-rom"))
    reduction = float(100 * np.mean((spline - ours) / np.maximum(spline, 1e-12)))
    return Evaluation(walks=len(group), rows=list(rows.values()), mse_reduction=reduction)
