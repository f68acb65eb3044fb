"""Running one step per photo or pair on every core, with progress and prompt cancelling."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from roomreel.core.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a decoded photo and its SIFT pyramid, a few hundred MB.
_MAX_THREADS = 12


def map_threads(task: str, work: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    """`work` on each item, in order. It should spend its time in code that releases the GIL."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    with threadpool_limits(1):
        try:
            return list(progress.track(task, pool.map(work, items), len(items)))
        finally:
            pool.shutdown(cancel_futures=True)
