"""A client that can either block or be polled from someone else's event loop. Use it from one thread."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, cast

import zmq
from zmq.utils.monitor import recv_monitor_message

from roomreel_protocol.codec import decode, encode
from roomreel_protocol.connection import Connection, default_file
from roomreel_protocol.errors import BackendError, BackendUnavailable, Malformed, RequestFailed
from roomreel_protocol.messages import Answer, Cancel, Error, Note, Progress, Reply, Request, Submit

Listener = Callable[[Progress | Note], None]

_NOT_RUNNING = "is not running. Start it with 'roomreel serve'."
_REFUSED = "refused this client's key. Use the connection file of the backend that is running now."
_LOSSES = {
    zmq.EVENT_CONNECT_RETRIED: _NOT_RUNNING,
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: _REFUSED,
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: _REFUSED,
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: "does not answer, or has other keys. Restart it.",
    zmq.EVENT_DISCONNECTED: "has stopped. Start it and run the job again; finished work is kept.",
}


@dataclass(eq=False)
class Call(Generic[Answer]):
    """A request that has been sent."""

    client: "Client"
    id: str
    listener: Listener
    outcome: Reply | BackendError | None = None

    @property
    def done(self) -> bool:
        """Changes only within `Client.poll`."""
        return self.outcome is not None

    def result(self) -> Answer:
        """Wait for the reply. Raises a `BackendError` if there will be none."""
        while self.outcome is None:
            # Short waits, because Ctrl-C does not interrupt one on Windows.
            self.client.poll(0.2)
        if isinstance(self.outcome, BackendError):
            raise self.outcome
        return cast(Answer, self.outcome)

    def cancel(self) -> None:
        """Ask for the submitted job to stop."""
        self.client.send(Cancel(self.id))


class Client:
    """One connection. Once it is lost every call fails, and a new client can find the jobs that still run."""

    def __init__(self, connection_file: Path | None = None, *, patience: float = 10.0) -> None:
        """Connect without waiting. A server that is frozen for `patience` seconds counts as dead."""
        file = connection_file or default_file()
        connection = Connection.from_file(file)
        self.endpoint = connection.endpoint
        self.lost: BackendUnavailable | None = None
        self._calls: dict[str, Call[Reply]] = {}
        self._context = zmq.Context()
        self._socket = socket = self._context.socket(zmq.DEALER)
        self._monitor = socket.get_monitor_socket(sum(_LOSSES))
        # With no limit on either queue, sending never blocks and an unread reply never holds up a heartbeat.
        socket.hwm = 0
        socket.heartbeat_ivl = round(patience * 100)
        socket.heartbeat_timeout = socket.handshake_ivl = round(patience * 1000)
        try:
            socket.curve_serverkey = connection.server_public_key.encode()
            socket.curve_publickey = connection.client_public_key.encode()
            socket.curve_secretkey = connection.client_secret_key.encode()
            socket.connect(connection.endpoint)
        except (zmq.ZMQError, AttributeError, TypeError):
            self.close()
            raise BackendUnavailable(f"{file} holds a broken key or address. Run 'roomreel serve'.") from None
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)

    @property
    def waiting(self) -> bool:
        """Whether any request has yet to be answered."""
        return bool(self._calls)

    def send(self, request: Request[Answer], listener: Listener = lambda event: None) -> Call[Answer]:
        """Send `request` and return at once. `poll` passes its progress and notes to `listener`."""
        call: Call[Answer] = Call(self, uuid.uuid4().hex, listener)
        if self.lost is None:
            try:
                self._socket.send_multipart(encode(call.id, request), zmq.NOBLOCK)
            except zmq.Again:
                # Only a failed handshake leaves the socket with nowhere to queue, and the monitor says why it failed.
                self._monitor.poll(1000)
            self._calls[call.id] = call
        call.outcome = self.lost
        return call

    def run(self, job: str, /, **arguments: Any) -> dict[str, Any]:
        """Submit a job and wait for its summary."""
        return self.send(Submit(job, arguments)).result().value

    def poll(self, seconds: float = 0.0) -> None:
        """Handle what has arrived, waiting up to `seconds` if nothing has."""
        if self.lost:
            return
        ready = dict(self._poller.poll(round(seconds * 1000)))
        while self._socket.poll(0):
            try:
                self._receive([frame.buffer for frame in self._socket.recv_multipart(copy=False)])
            except Malformed as error:
                return self._lose(str(error))
        if self._monitor in ready:
            event = recv_monitor_message(self._monitor)["event"]
            self._lose(f"The backend at {self.endpoint} {_LOSSES[zmq.Event(event)]}")

    def close(self) -> None:
        """Disconnect. Jobs go on running."""
        self._lose("The connection to the backend was closed.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _receive(self, frames: list[memoryview]) -> None:
        request_id, message = decode(frames)
        if isinstance(message, Reply) and (call := self._calls.pop(request_id, None)):
            call.outcome = RequestFailed(message) if isinstance(message, Error) else message
        elif isinstance(message, Progress | Note) and (call := self._calls.get(request_id)):
            call.listener(message)

    def _lose(self, reason: str) -> None:
        if self.lost:
            return
        self.lost = BackendUnavailable(reason)
        for call in self._calls.values():
            call.outcome = self.lost
        self._calls.clear()
        self._socket.disable_monitor()
        # A moment's linger lets a last Cancel or Shutdown out.
        self._context.destroy(linger=20)
