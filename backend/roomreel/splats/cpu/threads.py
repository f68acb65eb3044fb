"""Runs one kernel on every core. Threads claim jobs from a counter, so a slow core holds nobody up."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import NDArray

_WORTH_SHARING = 30_000
THREADS: int = numba.config.NUMBA_NUM_THREADS
_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="rasteriser")


class _Jobs(types.SimpleIteratorType):  # type: ignore[misc]
    """Numba's view of what `jobs` returns."""


@register_model(_Jobs)
class _Model(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("counter", types.CPointer(types.int64)), ("count", types.int64)])


@intrinsic  # type: ignore[untyped-decorator]
def jobs(_: Any, counter: Any, count: Any) -> Any:
    """Iterate over the numbers below `count` that no other thread has taken."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return cgutils.make_anonymous_struct(builder, [data, arguments[1]])

    return _Jobs("jobs", types.int64)(counter, types.int64), generate


@lower_builtin("iternext", _Jobs)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _claim(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    counter, count = cgutils.unpack_tuple(builder, arguments[0], 2)
    job = builder.atomic_rmw("add", counter, count.type(1), "monotonic")
    result.set_valid(builder.icmp_signed("<", job, count))
    result.yield_(job)


def on_all_cores(kernel: Callable[..., None], *arguments: object) -> None:
    """Call `kernel(counter, *arguments)` on each thread, this one included."""
    counter = np.zeros(1, np.int64)
    others = [_pool.submit(kernel, counter, *arguments) for _ in range(THREADS - 1)]
    try:
        kernel(counter, *arguments)
    finally:
        for other in others:
            if not other.cancel():
                other.result()


def sort(keys: NDArray[np.int64]) -> None:
    """In place. Splitting at the median costs a fraction of a sort, and lets two threads share the rest."""
    if THREADS == 1 or len(keys) < _WORTH_SHARING:
        keys.sort()
        return
    keys.partition(half := len(keys) // 2)
    other = _pool.submit(keys[:half].sort)
    keys[half:].sort()
    other.result()
