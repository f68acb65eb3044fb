"""How a running job reports progress and learns that it should stop."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from roomreel.core.errors import Cancelled

T = TypeVar("T")


@dataclass(frozen=True)
class Update:
    """The state of one task of a job."""

    task: str
    """What is being done, in words for the user, such as "Training splats"."""
    fraction: float | None
    """From 0 to 1, or None where the length of the task is unknown."""


@dataclass(frozen=True)
class Progress:
    """A job's line to its caller. The default ignores everything and never cancels."""

    on_update: Callable[[Update], None] = lambda update: None
    on_note: Callable[[str], None] = lambda text: None
    """Receives lines that the user should read: a photo left out, a download, a file set aside."""
    is_cancelled: Callable[[], bool] = lambda: False
    on_routine: Callable[[str], None] | None = None
    """Receives, in place of `on_note`, the lines that only a log needs, such as that a stage was skipped."""

    def update(self, task: str, fraction: float | None = None) -> None:
        """Report progress, and raise `Cancelled` if the caller has asked to stop."""
        if self.is_cancelled():
            raise Cancelled
        self.on_update(Update(task, fraction))

    def note(self, text: str, *, routine: bool = False) -> None:
        (self.on_routine if routine and self.on_routine else self.on_note)(text)

    def track(self, task: str, items: Iterable[T], total: int) -> Iterator[T]:
        """Yield `items`, reporting before each one and after the last."""
        for done, item in enumerate(items):
            self.update(task, done / total)
            yield item
        self.update(task, 1.0)


SILENT = Progress()
_running: dict[int, Progress] = {}
"""By thread, that of its outermost job."""
_met: dict[int, set[object]] = {}


@contextmanager
def made_current(progress: Progress) -> Iterator[None]:
    if (thread := threading.get_ident()) in _running or progress is SILENT:
        yield
        return
    _running[thread], _met[thread] = progress, set()
    try:
        yield
    finally:
        del _running[thread], _met[thread]


def is_first(thing: object) -> bool:
    """Whether the running job asks this about `thing` for the first time."""
    met = _met.get(threading.get_ident(), set())
    first = thing not in met
    met.add(thing)
    return first


def current_progress() -> Progress:
    """For what may happen anywhere in a job, such as a download. A thread with no job helps the newest."""
    jobs = _running.copy()
    return jobs.get(threading.get_ident()) or next(reversed(jobs.values()), SILENT)
