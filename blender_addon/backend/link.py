"""Finding or starting the backend, and awaiting its replies."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import bpy

from roomreel_protocol import messages as m
from roomreel_protocol.client import Client
from roomreel_protocol.connection import default_file
from roomreel_protocol.errors import BackendError, RequestFailed

from .. import tasks
from ..errors import TourError
from ..tour import absolute, preferences
from . import advice, installer, log
from .processes import Process

_START_SECONDS = 60
_ADVICE = "In the add-on's preferences, install the backend, or name a Python that has Roomreel."


class _Server:
    """A backend of this Blender's own. It watches Blender's process, so it ends even if Blender crashes."""

    def __init__(self) -> None:
        self.made_with = _conditions()
        self._command = command = preferences().command or _installed_python()
        # Not resolved: a virtual environment's Python is a link, and what it links to has no Roomreel.
        program = Path(bpy.path.abspath(command)).expanduser()
        if program.is_dir() and not (program := installer.python(program)).exists():
            raise TourError(f"The backend '{command}' is a folder, but not a virtual environment. {_ADVICE}")
        module = ["-m", "roomreel"] if program.name.lower().startswith("python") else []
        self._folder = tempfile.TemporaryDirectory(prefix="roomreel-", ignore_cleanup_errors=True)
        self.connection_file = Path(self._folder.name) / "connection.json"
        options = ["--connection-file", str(self.connection_file), "--parent-pid", str(os.getpid())]
        try:
            self._process = Process([program, *module, "serve", *options], log.file())
        except OSError as error:
            self._folder.cleanup()
            raise TourError(f"The backend '{command}' cannot be run ({error.strerror}). {_ADVICE}") from None

    def wait(self) -> Generator[None, None, None]:
        deadline = time.monotonic() + _START_SECONDS
        while not self.connection_file.exists():
            if self._process.exit_code is not None or time.monotonic() > deadline:
                raise TourError(f"The backend '{self._command}' did not start ({self._process.lines[-1]}). {_ADVICE}")
            yield

    def stop(self) -> None:
        """Its workers notice and follow."""
        self._process.stop()
        self._folder.cleanup()


_server: _Server | None = None
_client: Client | None = None
_attempt: Generator[None, None, None] | None = None
checkup: dict[str, Any] | None = None
"""What the backend last said of the machine."""


def connected() -> bool:
    return _client is not None and _attempt is None and not _client.lost


def is_own() -> bool:
    return _server is not None


def available() -> bool:
    """Whether there is a backend to try, without trying it."""
    return bool(connected() or preferences().command or _shared_file().exists() or installer.state() == "ready")


def connection_file() -> Path:
    return _server.connection_file if _server else _shared_file()


def stop() -> None:
    """Disconnect, and end the backend if this Blender started it."""
    global _attempt, _client, _server
    if _client:
        _client.close()
    if _server:
        _server.stop()
    _attempt = _client = _server = None


def client() -> Client | None:
    """The connection, or None while it is being made. Call again until there is one. It never blocks."""
    global _attempt
    if _attempt is None:
        if _client and not (_server and _server.made_with != _conditions() and not _client.waiting):
            _client.poll()
            if not _client.lost:
                return _client
        stop()
        _attempt = _connect()
    try:
        next(_attempt)
    except StopIteration:
        _attempt = None
        return _client
    except Exception:
        stop()
        raise
    return None


async def ready() -> Client:
    while not (connection := client()):
        tasks.report("Starting the backend")
        await tasks.pause()
    return connection


async def ask(request: m.Request[m.Answer], watch: Callable[[], None] = lambda: None) -> m.Answer:
    """Send `request` to a backend, showing its progress until the reply comes. `watch` may raise to give it up."""
    call = (connection := await ready()).send(request, _show)
    try:
        while not call.done:
            await tasks.pause()
            connection.poll()
            watch()
    except BaseException:
        call.listener = lambda event: None
        if isinstance(request, m.Submit):
            call.cancel()
        raise
    if isinstance(call.outcome, RequestFailed):
        call.outcome.args = (advice.for_blender(str(call.outcome)),)
    return call.result()


async def run(job: str, watch: Callable[[], None] = lambda: None, /, **arguments: object) -> dict[str, Any]:
    """Run one of the pipeline's jobs, and return its summary."""
    return (await ask(m.Submit(job, arguments), watch)).value


def _conditions() -> tuple[str, bool]:
    """A backend is started anew when these have changed."""
    return preferences().command, bpy.app.online_access


def _installed_python() -> str:
    if (state := installer.state()) == "missing":
        raise TourError("The backend is not installed yet. Press Install Backend.")
    if state == "outdated":
        raise TourError("The backend was installed for another version of this add-on. Press Update Backend.")
    return str(installer.python())


def _shared_file() -> Path:
    return absolute(named) if (named := preferences().connection_file) else default_file()


def _connect() -> Generator[None, None, None]:
    global _client, _server
    with contextlib.suppress(BackendError):
        _client = Client(_shared_file())
        hello = _client.send(m.Hello())
        while not hello.done:
            yield
            _client.poll()
        hello.result()
        return
    _server = _Server()
    yield from _server.wait()
    _client = Client(_server.connection_file)


def _show(event: m.Progress | m.Note) -> None:
    if isinstance(event, m.Progress):
        tasks.report(event.task, event.fraction)
    elif event.routine:
        log.write(event.text)
    else:
        tasks.note(advice.for_blender(event.text))
