"""Meeting a length by choosing among shots. None is played faster, and none is cut below what it needs."""

from dataclasses import dataclass

import numpy as np

from roomreel.edit.story.board import Line


@dataclass(eq=False)
class Option:
    line: Line
    room: str
    worth: float
    seconds: tuple[float, float, float]
    """The least, the usual and the most."""
    why: str = ""
    kept: bool = False
    """Whatever the length."""


def fit(options: list[Option], seconds: float | None, fps: float) -> list[tuple[Option, float]]:
    """Those to show, in their order, each with its length."""
    if seconds is None:
        return [(option, option.seconds[1]) for option in options]
    chosen = {option for option in options if option.kept}
    for option in sorted(options, key=lambda option: -option.worth):
        if not chosen or sum(one.seconds[0] for one in chosen | {option}) <= seconds + 1e-6:
            chosen.add(option)
    shown = [option for option in options if option in chosen]
    table = np.array([option.seconds for option in shown])
    level = np.interp(seconds, table.sum(axis=0) + np.arange(3) * 1e-9, range(3))
    # The ends are rounded and not the lengths, so that the errors do not add up.
    ends = np.rint(np.cumsum([np.interp(level, range(3), row) for row in table]) * fps)
    return list(zip(shown, (np.diff(ends, prepend=0) / fps).tolist(), strict=True))
