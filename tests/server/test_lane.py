"""A lane's worker is kept between requests, and given up when idle."""

import asyncio

from roomreel.server.lane import Lane, Ticket
from roomreel_protocol.messages import ReadScene, Scene


def test_a_worker_is_reused_until_it_has_been_idle(small_project):
    async def answered_by(lane):
        workers, ticket = asyncio.Queue(), Ticket(ReadScene(str(small_project)))
        ticket.follow(lambda message: workers.put_nowait(ticket.worker))
        lane.add(ticket)
        worker = await workers.get()
        assert isinstance(ticket.reply, Scene)
        return worker

    async def scenario():
        lane = Lane(idle_seconds=0.3)
        running = asyncio.create_task(lane.run())
        first = await answered_by(lane)
        assert await answered_by(lane) is first
        await asyncio.sleep(0.6)
        assert not first.process.is_alive()
        assert await answered_by(lane) is not first
        running.cancel()

    asyncio.run(scenario())
