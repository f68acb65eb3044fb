"""Finding or starting the backend, and awaiting its replies."""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

import bpy

from roomreel_protocol import messages as m
from roomreel_protocol.client import Client
from roomreel_protocol.errors import BackendError

from . import tasks
from .errors import Cancelled, TourError
from .properties import preferences
from .tour import absolute

_START_SECONDS = 60
_ADVICE = "In the add-on's preferences, set Backend to the Python that has Roomreel installed."


class _Server:
    """A backend of this Blender's own. It watches Blender's process, so it ends even if Blender crashes."""

    def __init__(self, command: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="roomreel-", ignore_cleanup_errors=True)
        self.connection_file = Path(self._folder.name) / "connection.json"
        self._log = Path(self._folder.name) / "backend.log"
        self._command = command
        # Not resolved: a virtual environment's Python is a link, and what it links to has no Roomreel.
        program = Path(bpy.path.abspath(command)).expanduser()
        module = ["-m", "roomreel"] if Path(command).name.lower().startswith("python") else []
        options = ["--connection-file", str(self.connection_file), "--parent-pid", str(os.getpid())]
        try:
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    [program, *module, "serve", *options],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env={name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")},
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            raise TourError(f"The backend '{command}' cannot be run ({error.strerror}). {_ADVICE}") from None

    async def ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.connection_file.exists():
            if self._process.poll() is not None or time.monotonic() > deadline:
                lines = self._log.read_text(errors="replace").strip().splitlines() or ["it printed nothing"]
                raise TourError(f"The backend '{self._command}' did not start ({lines[-1]}). {_ADVICE}")
            await tasks.pause()

    def stop(self) -> None:
        """Its workers notice and follow."""
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()


_server: _Server | None = None
_client: Client | None = None


def connected() -> bool:
    return _client is not None and not _client.lost


def stop() -> None:
    """Disconnect, and end the backend if this Blender started it."""
    global _client, _server
    if _client:
        _client.close()
    if _server:
        _server.stop()
    _client = _server = None


async def ask(request: m.Request[m.Answer]) -> m.Answer:
    """Send `request` to a backend, showing its progress until the reply comes."""
    return await _exchange(await _connect(), request)


async def run(job: str, **arguments: object) -> dict[str, object]:
    """Run one of the pipeline's jobs, and return its summary."""
    return (await ask(m.Submit(job, arguments))).value


async def _connect() -> Client:
    global _client, _server
    if _client:
        _client.poll()
        if not _client.lost:
            return _client
    stop()
    tasks.report("Starting the backend")
    named = preferences().connection_file
    with contextlib.suppress(BackendError):
        _client = Client(absolute(named) if named else None)
        await _exchange(_client, m.Hello())
        return _client
    _server = _Server(preferences().command)
    await _server.ready()
    _client = Client(_server.connection_file)
    return _client


async def _exchange(client: Client, request: m.Request[m.Answer]) -> m.Answer:
    call = client.send(request, _show)
    try:
        while not call.done:
            await tasks.pause()
            client.poll()
    except Cancelled:
        call.listener = lambda event: None
        if isinstance(request, m.Submit):
            call.cancel()
        raise
    return call.result()


def _show(event: m.Progress | m.Note) -> None:
    if isinstance(event, m.Note):
        tasks.note(event.text)
    else:
        tasks.report(event.task, event.fraction)
