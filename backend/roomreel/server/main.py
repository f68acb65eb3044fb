"""The server's socket, its keys, and when it starts and stops."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import zmq
import zmq.asyncio
from filelock import FileLock, Timeout
from zmq.auth.asyncio import AsyncioAuthenticator

from roomreel.core.errors import RoomreelError
from roomreel.server.dispatch import Dispatcher
from roomreel_protocol import messages as m
from roomreel_protocol.codec import decode, encode
from roomreel_protocol.connection import Connection, default_file
from roomreel_protocol.errors import BackendUnavailable, Malformed

MAX_FRAME_BYTES = 64 << 20
"""A client that sends a larger frame is disconnected. An hour of camera path at 60 fps takes 28 MB."""


def serve(connection_file: Path | None, parent_pid: int | None, on_ready: Callable[[Path, str], None]) -> None:
    """Serve until a client asks to shut down, the process `parent_pid` ends, or SIGTERM or Ctrl-C arrives.

    `on_ready` receives the connection file and the endpoint once clients can connect. Call this on the main thread.
    """
    file = (connection_file or default_file()).absolute()
    # pyzmq cannot use the loop that Windows has by default.
    with _claim(file), asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_serve(file, parent_pid, on_ready))


@contextlib.contextmanager
def _claim(file: Path) -> Iterator[None]:
    """Keep a second server from taking over the connection file, and remove the file afterwards."""
    try:
        if file.exists() and (file.is_dir() or file.stat().st_size):
            Connection.from_file(file)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        claim = FileLock(f"{file}.lock").acquire(timeout=0)
    except Timeout:
        raise RoomreelError(f"A backend is already serving {file}. Use it, or name another connection file.") from None
    except BackendUnavailable:
        raise RoomreelError(f"{file} exists, and is not a connection file. Delete it, or name another.") from None
    except OSError as error:
        raise RoomreelError(f"{file} cannot be written ({error.strerror}). Name another connection file.") from None
    with claim:
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


@dataclass(frozen=True)
class _OnlyKey:
    """The authenticator's test of a client."""

    public_key: bytes

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self.public_key


async def _serve(file: Path, parent_pid: int | None, on_ready: Callable[[Path, str], None]) -> None:
    dispatcher = Dispatcher()
    stop = partial(asyncio.get_running_loop().call_soon_threadsafe, dispatcher.stopping.set)
    signal.signal(signal.SIGTERM, lambda number, frame: stop())
    with _listen() as (socket, connection):
        connection.write(file)
        on_ready(file, connection.endpoint)
        async with asyncio.TaskGroup() as group:
            loops = [_receive(socket, dispatcher), dispatcher.long.run(), dispatcher.warm.run()]
            if parent_pid is not None:
                loops.append(_stop_after(parent_pid, dispatcher.stopping))
            tasks = [group.create_task(loop) for loop in loops]
            await dispatcher.stopping.wait()
            for task in tasks:
                task.cancel()


async def _stop_after(pid: int, stopping: asyncio.Event) -> None:
    # A negative pid gives a ValueError.
    with contextlib.suppress(psutil.NoSuchProcess, ValueError):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(0.25)
    stopping.set()


@contextlib.contextmanager
def _listen() -> Iterator[tuple[zmq.asyncio.Socket, Connection]]:
    """Bind a free loopback port, for the holders of one new client key."""
    context = zmq.asyncio.Context()
    (server_public, server_secret), (client_public, client_secret) = zmq.curve_keypair(), zmq.curve_keypair()
    authenticator = AsyncioAuthenticator(context)
    authenticator.start()
    try:
        authenticator.configure_curve_callback(credentials_provider=_OnlyKey(client_public))
        socket = context.socket(zmq.ROUTER)
        socket.curve_server, socket.curve_secretkey = True, server_secret
        socket.maxmsgsize = MAX_FRAME_BYTES
        endpoint = f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}"
        yield socket, Connection(endpoint, server_public.decode(), client_public.decode(), client_secret.decode())
    finally:
        authenticator.stop()
        context.destroy(linger=500)


async def _receive(socket: zmq.asyncio.Socket, dispatcher: Dispatcher) -> None:
    def respond(client: bytes, request_id: str, message: m.Message) -> None:
        # A ROUTER never waits: it drops what is meant for a client that has gone.
        socket.send_multipart([client, *encode(request_id, message)], copy=False)

    while True:
        client, *frames = await socket.recv_multipart()
        try:
            request_id, message = decode(frames)
        except Malformed as error:
            respond(client, error.request_id, m.Error("protocol", str(error)))
        else:
            dispatcher.handle(client, request_id, message, partial(respond, client, request_id))
        # A receive that is ready does not yield, and a flood must not starve the lanes.
        await asyncio.sleep(0)
