"""What the server does with each request, and its record of jobs."""

import asyncio
import os
from dataclasses import dataclass
from importlib.metadata import version

from roomreel.server.lane import Follower, Lane, Ticket
from roomreel_protocol import messages as m

_ENDED_JOBS_KEPT = 100


@dataclass(frozen=True)
class _Job:
    submit: m.Submit
    ticket: Ticket
    lane: Lane

    @property
    def state(self) -> m.JobState:
        match self.ticket.reply:
            case None:
                return "running" if self.ticket.worker else "queued"
            case m.Error(kind):
                return "cancelled" if kind in ("cancelled", "stale") else "failed"
        return "done"

    def describe(self, job_id: str) -> m.Job:
        pid = self.ticket.worker.process.pid if self.ticket.worker else None
        return m.Job(job_id, self.submit.job, self.submit.arguments, self.state, pid)


class Dispatcher:
    """Long jobs take turns in one lane. What a user is waiting to see goes to another, the warm lane."""

    def __init__(self) -> None:
        self.long = Lane(idle_seconds=60)
        self.warm = Lane(idle_seconds=1800)
        self.stopping = asyncio.Event()
        self._welcome = m.Welcome(version("roomreel"), os.getpid())
        self._jobs: dict[str, _Job] = {}

    def handle(self, client: bytes, request_id: str, message: m.Message, respond: Follower) -> None:
        match message:
            case m.Hello():
                respond(self._welcome)
            case m.Submit() if request_id in self._jobs:
                respond(m.Error("protocol", f"There is already a job with the id {request_id}."))
            case m.Submit():
                self._submit(client, request_id, message, respond)
            case m.Preview():
                self.warm.add(Ticket(message, topic=client, followers=[respond]))
            case m.ReadScene() | m.ReadPath() | m.WritePath():
                self.warm.add(Ticket(message, followers=[respond]))
            case m.Watch(job_id) | m.Cancel(job_id) if job_id not in self._jobs:
                respond(m.Error("input", f"The backend knows no job with the id {job_id}."))
            case m.Watch(job_id):
                self._jobs[job_id].ticket.follow(respond)
            case m.Cancel(job_id):
                self._jobs[job_id].lane.cancel(self._jobs[job_id].ticket)
                respond(m.Result())
            case m.ListJobs():
                respond(m.Jobs([job.describe(job_id) for job_id, job in self._jobs.items()]))
            case m.FreeMemory():
                self.long.retire_if_idle()
                self.warm.retire_if_idle()
                respond(m.Result())
            case m.Shutdown():
                respond(m.Result())
                self.stopping.set()
            case _:
                respond(m.Error("protocol", f"{type(message).__name__} is not a request."))

    def _submit(self, client: bytes, job_id: str, submit: m.Submit, respond: Follower) -> None:
        ended = [other for other, job in self._jobs.items() if job.ticket.reply]
        for other in ended[:-_ENDED_JOBS_KEPT]:
            del self._jobs[other]
        ticket, lane = Ticket(submit, followers=[respond]), self.long
        if submit.job in ("path", "read_settings"):
            lane = self.warm
        if submit.job == "path":
            ticket.topic = client, str(submit.arguments.get("project")), str(submit.arguments.get("name"))
        lane.add(ticket)
        if not ticket.reply:
            self._jobs[job_id] = _Job(submit, ticket, lane)
