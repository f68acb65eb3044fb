"""Running long work as a coroutine: to its end in background mode, and from a timer when there is a window."""

import sys
import time
import traceback
import types
from collections.abc import Coroutine, Generator
from dataclasses import dataclass, field
from typing import Any

import bpy

from .backend import log
from .errors import EXPECTED, Cancelled, TourError

Work = Coroutine[float, None, Any]
"""It yields the seconds after which it wants its next turn."""

_TURN_SECONDS = 0.012
"""After this long, work gives way to the interface at its next `breathe`."""
_SECONDS_BETWEEN_REDRAWS = 0.25


@types.coroutine
def pause(seconds: float = 0.02) -> Generator[float, None, None]:
    """Give Blender a turn. `Cancelled` is raised here. Blender data must be looked up again afterwards."""
    yield seconds


def overdue() -> bool:
    """Whether the work has held the interface for long enough."""
    return latest is not None and time.monotonic() - latest.turn_began > _TURN_SECONDS


async def breathe() -> None:
    """As `pause`, but only when `overdue`, and to go on at once."""
    if overdue():
        await pause(0.001)


@dataclass(eq=False)
class Task:
    """One piece of work, and what the sidebar shows of it."""

    title: str
    work: Work
    step: str = ""
    """Which part of a long task is running."""
    doing: str = "Starting"
    fraction: float | None = None
    notes: list[str] = field(default_factory=list)
    done: bool = False
    value: Any = None
    error: Exception | None = None
    turn_began: float = 0.0
    first_report: tuple[float, float] = (0.0, 0.0)
    """The time and fraction at which `doing` was first reported."""

    @property
    def seconds_left(self) -> float | None:
        """Of what it is doing now, once there is enough to go by."""
        began, start = self.first_report
        elapsed = time.monotonic() - began
        if self.fraction is None or self.fraction <= start or elapsed < 2:
            return None
        return elapsed * (1 - self.fraction) / (self.fraction - start)

    def result(self) -> Any:
        """The value of a finished task, or its error raised."""
        if not self.done:
            raise TourError(f"{self.title} is still running.")
        if self.error:
            raise self.error
        return self.value

    def advance(self, interruption: Exception | None = None) -> float:
        """Run the work up to its next pause, and return the seconds that it asks for."""
        self.turn_began = time.monotonic()
        try:
            return self.work.throw(interruption) if interruption else self.work.send(None)
        except StopIteration as end:
            self.done, self.value = True, end.value
        except Exception as error:
            self.done, self.error = True, error
            expected = isinstance(error, (*EXPECTED, Cancelled))
            log.write(f"{self.title}: {error if expected else traceback.format_exc()}")
        return 0.0


latest: Task | None = None
"""The task that is running, or ran last. There is one at a time."""
_redrawn = 0.0


def busy() -> bool:
    return latest is not None and not latest.done


def start(title: str, work: Work) -> Task:
    """In background mode, return the finished task or raise its error. With a window, return at once."""
    global latest
    if latest and not latest.done:
        work.close()
        raise TourError(f"{latest.title} is still running. Wait for it, or cancel it.")
    latest = task = Task(title, work)
    if not bpy.app.background:
        if not bpy.app.timers.is_registered(_tick):
            bpy.app.timers.register(_tick)
        return task
    try:
        while not task.done:
            time.sleep(task.advance() / 4)
    finally:
        cancel()
    # As a Python module, Blender has no program, and Python sets the exit status by itself.
    if task.error and bpy.app.binary_path and sys.excepthook is sys.__excepthook__:
        sys.excepthook = _exit_on_failure
    task.result()
    return task


def cancel() -> None:
    """Stop the running task, and the backend's job with it."""
    if latest and not latest.done:
        latest.advance(Cancelled("Cancelled. Finished work is kept."))
        redraw()


def cancel_before_load(*_: object) -> None:
    global latest
    cancel()
    latest = None


def report(doing: str, fraction: float | None = None) -> None:
    if latest is None:
        return
    if doing != latest.doing and bpy.app.background:
        print(f"Roomreel: {doing}", flush=True)
    if doing != latest.doing or latest.fraction is None or (fraction or 0) < latest.fraction:
        latest.first_report = time.monotonic(), fraction or 0
    latest.doing, latest.fraction = doing, fraction


def begin_step(name: str) -> None:
    """Name the next part of the task."""
    if latest:
        if latest.step:
            keep()
        latest.step = name


def keep() -> None:
    """Make the task's changes so far an undo step. Its operator returned long ago, so that one's cannot hold them."""
    if latest and not bpy.app.background:
        bpy.ops.ed.undo_push(message=latest.title)


def note(text: str) -> None:
    print(f"Roomreel: {text}", flush=True)
    log.write(text)
    if latest and text not in latest.notes:
        latest.notes.append(text)


def redraw() -> None:
    global _redrawn
    _redrawn = time.monotonic()
    if bpy.app.background:
        return
    for window in bpy.context.window_manager.windows:
        # No area stands for the status bar, but clearing its text redraws it.
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set_internal(None)
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI" or area.type == "PREFERENCES":
                    region.tag_redraw()


def _tick() -> float | None:
    if latest is None or latest.done:
        return None
    seconds = latest.advance()
    if latest.done:
        keep()
    if latest.done or time.monotonic() - _redrawn > _SECONDS_BETWEEN_REDRAWS:
        redraw()
    return None if latest.done else seconds


def _exit_on_failure(kind: type[BaseException], error: BaseException, trace: types.TracebackType | None) -> None:
    """Without --python-exit-code, Blender prints a script's uncaught exception and then exits with 0."""
    if isinstance(error, EXPECTED):
        print(f"Roomreel: {error}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
    if latest and error is latest.error and not hasattr(sys, "ps1"):
        sys.exit(1)
