"""A queue of requests and the worker that takes them in turn."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from roomreel.server.worker import CANCELLED, Worker
from roomreel_protocol import messages as m

Follower = Callable[[m.Message], None]

MOST_WAITING = 1000
"""Requests in one lane's queue."""
MOST_FOLLOWERS = 50
"""Of one job. Each is sent its progress up to 20 times a second."""
_GRACE_SECONDS = 5.0
"""How long a cancelled request has to save its work before its worker is killed."""
_STALE = m.Error("stale", "A newer request replaced this one.")
_FULL = m.Error("busy", f"The backend has its limit of {MOST_WAITING} waiting requests. Send this again later.")


@dataclass(eq=False)
class Ticket:
    """One request on its way through a lane."""

    request: m.Request[m.Reply]
    topic: Hashable | None = None
    """While it waits, a ticket gives way to a newer one with the same topic."""
    worker: Worker | None = None
    progress: m.Progress | None = None
    reply: m.Reply | None = None
    followers: list[Follower] = field(default_factory=list)

    def follow(self, follower: Follower) -> None:
        """Tell `follower` how things stand, and everything from now on."""
        if len(self.followers) >= MOST_FOLLOWERS:
            return follower(m.Error("busy", f"That job has its limit of {MOST_FOLLOWERS} followers. Use ListJobs."))
        if latest := self.reply or self.progress:
            follower(latest)
        if not self.reply:
            self.followers.append(follower)

    def report(self, message: m.Progress | m.Note | m.Reply) -> None:
        for follower in self.followers:
            follower(message)
        if isinstance(message, m.Progress):
            self.progress = message
        elif isinstance(message, m.Reply):
            self.reply, self.worker, self.followers = message, None, []

    def kill_if_running(self) -> None:
        if self.worker:
            self.worker.kill()


class Lane:
    def __init__(self, idle_seconds: float) -> None:
        """The worker starts on demand, and gives its memory back after `idle_seconds` without work."""
        self._idle_seconds = idle_seconds
        self._waiting: deque[Ticket] = deque()
        self._arrival = asyncio.Event()
        self._worker: Worker | None = None
        self._current: Ticket | None = None

    def add(self, ticket: Ticket) -> None:
        """Queue the ticket, or give it an error for its reply if the queue is full."""
        if ticket.topic is not None:
            for stale in [other for other in self._waiting if other.topic == ticket.topic]:
                self._drop(stale, _STALE)
        if len(self._waiting) >= MOST_WAITING:
            return ticket.report(_FULL)
        self._waiting.append(ticket)
        self._arrival.set()

    def cancel(self, ticket: Ticket) -> None:
        if ticket in self._waiting:
            self._drop(ticket, CANCELLED)
        elif ticket.worker:
            ticket.worker.cancel()
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, ticket.kill_if_running)

    def retire_if_idle(self) -> None:
        if self._current is None:
            self._retire()

    async def run(self) -> None:
        try:
            while True:
                ticket = self._current = await self._next()
                if self._worker is None or not self._worker.process.is_alive():
                    self._worker = Worker()
                ticket.worker = self._worker
                ticket.report(await self._worker.ask(ticket.request, ticket.report))
                self._current = None
        finally:
            self._retire()

    async def _next(self) -> Ticket:
        while not self._waiting:
            self._arrival.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._idle_seconds):
                    await self._arrival.wait()
            if not self._arrival.is_set():
                self._retire()
        return self._waiting.popleft()

    def _drop(self, ticket: Ticket, reason: m.Error) -> None:
        self._waiting.remove(ticket)
        ticket.report(reason)

    def _retire(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None
