"""Pictures of an evaluation: the paths from above, and recall against distance."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from roomreel.core.files import atomic
from roomreel.paths.evaluation import METHODS, SPACINGS, Trials, pooled_errors

_MOST_WALKS, _MOST_FRAMES = 8, 121


def plot_trials(trials: Trials, folder: Path) -> list[Path]:
    figures = {folder / "from-above.png": _from_above(trials), folder / "recall.png": _recall(trials)}
    for file, figure in figures.items():
        figure.axes[0].legend()
        with atomic(file) as draft:
            figure.savefig(draft, dpi=100)
    return list(figures)


def _from_above(trials: Trials) -> Figure:
    count = min(len(trials[SPACINGS[0], "diffuser"]), _MOST_WALKS)
    figure = Figure((15, 4 * count), layout="constrained")
    for walk, row in enumerate(figure.subplots(count, len(SPACINGS), squeeze=False)):
        for every, axes in zip(SPACINGS, row, strict=True):
            truth = trials[every, "diffuser"][walk].truth[:_MOST_FRAMES]
            axes.plot(*truth[:, :2, 3].T, color="0.8", linewidth=5, label="true")
            for name in METHODS:
                axes.plot(*trials[every, name][walk].poses[:_MOST_FRAMES, :2, 3].T, linewidth=1, label=name)
            axes.quiver(*truth[::every, :2, 3].T, *truth[::every, :2, 2].T, width=0.004, scale=18, zorder=3)
            axes.set_aspect("equal", adjustable="datalim")
            axes.set(title=f"Walk {walk + 1}, first minute, every {every}th pose known", xlabel="m")
    return figure


def _recall(trials: Trials) -> Figure:
    figure = Figure((15, 4.5), layout="constrained")
    for every, axes in zip(SPACINGS, figure.subplots(1, len(SPACINGS)), strict=True):
        limits = np.linspace(0, every / 10, 200)
        for name in METHODS:
            metres = np.sort(pooled_errors(trials[every, name])[0])
            axes.plot(limits, 100 * np.searchsorted(metres, limits) / len(metres), label=name)
        axes.set(title=f"Every {every}th pose known", xlabel="Distance (m)", ylabel="Frames within it (%)")
    return figure
