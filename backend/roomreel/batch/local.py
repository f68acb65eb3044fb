"""Makes homes in turn on this machine, in a worker process whose death or hang costs only its own home."""

import asyncio
import math
import sys
from collections.abc import Generator, Mapping
from functools import partial
from types import ModuleType
from typing import Any

from roomreel.batch.home import Home, Outcome
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.progress import Progress, Update
from roomreel.server.worker import CANCELLED, Worker
from roomreel_protocol import messages as m

_TICK, _GRACE = 0.1, 30.0
"""Seconds between looks at the worker, and of silence that it is allowed once it has been asked to stop."""


def make_here(
    retries: int, homes: Mapping[int, Home], patience: float, progress: Progress
) -> Generator[Outcome, None, None]:
    """A worker that is silent for `patience` minutes counts as dead."""
    worker = _started()

    def run(label: str, job: str, arguments: dict[str, Any]) -> dict[str, Any]:
        nonlocal worker
        left = retries
        while True:
            progress.update(f"{label}: Starting")
            if not worker.process.is_alive():
                worker = _started()
            reply = asyncio.run(_ask(worker, m.Submit(job, arguments), label, patience, progress))
            if isinstance(reply, m.Result):
                return reply.value
            assert isinstance(reply, m.Error)
            worker.kill()  # A failed job may have left its GPU's memory in use.
            if reply.kind != "crashed" or not left:
                raise Cancelled if reply.kind == "cancelled" else RoomreelError(reply.message)
            progress.note(f"{label}: its worker died or hung, and another resumes it")
            left -= 1

    try:
        for place, (row, home) in enumerate(homes.items(), 1):
            yield home.make(row, partial(run, f"{place}/{len(homes)} {home.output.name}"))
    finally:
        worker.kill()


def _started() -> Worker:
    """The caller's script is hidden meanwhile. The worker would run it again, and with it a second batch."""
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        return Worker()
    finally:
        sys.modules["__main__"] = script


async def _ask(worker: Worker, request: m.Submit, label: str, patience: float, progress: Progress) -> m.Reply:
    # Counted in ticks and not by the clock, which runs on while a laptop sleeps or the batch is suspended.
    silence, task = 0.0, "Starting"

    def report(event: m.Progress | m.Note) -> None:
        nonlocal silence, task
        silence = 0.0
        if isinstance(event, m.Progress):
            progress.on_update(Update(f"{label}: {(task := event.task)}", event.fraction))
        elif not event.routine:
            progress.note(f"{label}: {event.text}")

    asking = asyncio.ensure_future(worker.ask(request, report))
    try:
        while not (await asyncio.wait([asking], timeout=_TICK))[0]:
            if stopping := progress.is_cancelled():
                worker.cancel()
            if (silence := silence + _TICK) > min(60 * patience, _GRACE if stopping else math.inf):
                worker.kill()
                await asking
                hung = (
                    f"It made no progress for {patience:g} minute(s) in '{task}'. If it is just slow, raise --patience."
                )
                return CANCELLED if stopping else m.Error("crashed", hung)
        return asking.result()
    except BaseException:
        worker.kill()  # Or the loop would wait for the thread that listens to it.
        raise
