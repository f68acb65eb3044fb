"""Running work on threads, with progress and prompt cancelling."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TypeVar

from roomreel.core.progress import Progress, Update

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a decoded photo and its pyramid, a few hundred MB.
_MAX_THREADS = 12


def map_threads(task: str, work: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    """`work` on each item, in order. It should spend its time in code that releases the GIL."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        return list(progress.track(task, pool.map(work, items), max(len(items), 1)))
    finally:
        pool.shutdown(cancel_futures=True)


def within(progress: Progress, start: float, end: float) -> Progress:
    """Report a step's progress from 0 to 1 as its task's from `start` to `end`."""

    def on_update(update: Update) -> None:
        progress.on_update(replace(update, fraction=start + (update.fraction or 0) * (end - start)))

    return replace(progress, on_update=on_update)


def wait_for(
    task: str, work: Callable[[], Result], progress: Progress, stop: Callable[[], None] = lambda: None
) -> Result:
    """Run one long native call on a thread, so that a cancel or Ctrl-C is seen at once and can `stop` it."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, so that a download which was given up does not keep the process alive.
    threading.Thread(target=run, daemon=True).start()
    try:
        while not wait([future], timeout=0.1).done:
            progress.update(task)
    except BaseException:
        stop()
        wait([future], timeout=1)
        raise
    return future.result()
