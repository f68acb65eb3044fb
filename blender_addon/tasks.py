"""Running long work as a coroutine: to its end in background mode, and from a timer when there is a window."""

import time
import traceback
import types
from collections.abc import Coroutine, Generator
from dataclasses import dataclass, field
from typing import Any

import bpy

from .errors import EXPECTED, Cancelled, TourError

Work = Coroutine[None, None, Any]

_TICK_SECONDS = 0.02


@types.coroutine
def pause() -> Generator[None, None, None]:
    """Give Blender a turn. `Cancelled` is raised here. Blender data must be looked up again afterwards."""
    yield


@dataclass(eq=False)
class Task:
    """One piece of work, and what the sidebar shows of it."""

    title: str
    work: Work
    doing: str = "Starting"
    fraction: float | None = None
    notes: list[str] = field(default_factory=list)
    done: bool = False
    value: Any = None
    error: Exception | None = None

    def result(self) -> Any:
        """The value of a finished task, or its error raised."""
        if not self.done:
            raise TourError(f"{self.title} is still running.")
        if self.error:
            raise self.error
        return self.value

    def advance(self, interruption: Exception | None = None) -> None:
        """Run the work up to its next pause."""
        try:
            self.work.throw(interruption) if interruption else self.work.send(None)
        except StopIteration as end:
            self.done, self.value = True, end.value
        except Exception as error:
            self.done, self.error = True, error


latest: Task | None = None
"""The task that is running, or ran last. There is one at a time."""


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
            task.advance()
            time.sleep(_TICK_SECONDS)
    finally:
        cancel()
    task.result()
    return task


def cancel() -> None:
    """Stop the running task, and the backend's job with it."""
    if latest and not latest.done:
        latest.advance(Cancelled("Cancelled. Finished work is kept."))
        _redraw()


def cancel_before_load(*_: object) -> None:
    global latest
    cancel()
    latest = None


def report(doing: str, fraction: float | None = None) -> None:
    if latest and (doing, fraction) != (latest.doing, latest.fraction):
        if bpy.app.background and doing != latest.doing:
            print(f"Roomreel: {doing}", flush=True)
        latest.doing, latest.fraction = doing, fraction
        _redraw()


def note(text: str) -> None:
    print(f"Roomreel: {text}", flush=True)
    if latest and text not in latest.notes:
        latest.notes.append(text)


def _tick() -> float | None:
    if latest is None or latest.done:
        return None
    latest.advance()
    if not latest.done:
        return _TICK_SECONDS
    if latest.error and not isinstance(latest.error, (*EXPECTED, Cancelled)):
        traceback.print_exception(latest.error)
    # The operator returned long before its changes were made, so its own undo step could not hold them.
    bpy.ops.ed.undo_push(message=latest.title)
    _redraw()
    return None


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI":
                    region.tag_redraw()
