"""Makes homes in turn on this machine, in a worker process whose death costs only its own home."""

import asyncio
from collections.abc import Generator, Mapping
from functools import partial
from typing import Any

from roomreel.batch.home import Home, Outcome
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.progress import Progress, Update
from roomreel.server.worker import Worker
from roomreel_protocol import messages as m


def make_here(homes: Mapping[int, Home], retries: int, progress: Progress) -> Generator[Outcome, None, None]:
    worker = Worker()

    def run(label: str, job: str, arguments: dict[str, Any]) -> dict[str, Any]:
        nonlocal worker
        for attempt in range(retries + 1):
            progress.update(f"{label}: Starting")
            if not worker.process.is_alive():
                worker = Worker()
            reply = asyncio.run(_ask(worker, m.Submit(job, arguments), label, progress))
            if isinstance(reply, m.Result):
                return reply.value
            assert isinstance(reply, m.Error)
            worker.kill()  # A failed job may have left its GPU's memory in use.
            if reply.kind != "crashed" or attempt == retries:
                break
            progress.note(f"{label}: its worker died, and another resumes it")
        assert isinstance(reply, m.Error)
        raise Cancelled if reply.kind == "cancelled" else RoomreelError(reply.message)

    try:
        for count, (row, home) in enumerate(homes.items(), 1):
            yield home.make(row, partial(run, f"{count}/{len(homes)} {home.output.name}"))
    finally:
        worker.kill()


async def _ask(worker: Worker, request: m.Submit, label: str, progress: Progress) -> m.Reply:
    def report(event: m.Progress | m.Note) -> None:
        if isinstance(event, m.Progress):
            progress.on_update(Update(f"{label}: {event.task}", event.fraction))
        elif not event.routine:
            progress.note(f"{label}: {event.text}")

    asking = asyncio.ensure_future(worker.ask(request, report))
    try:
        while not (await asyncio.wait([asking], timeout=0.1))[0]:
            if progress.is_cancelled():
                worker.cancel()
        return asking.result()
    except BaseException:
        worker.kill()  # Or the loop would wait for the thread that listens to it.
        raise
