"""A process that answers one request at a time, so that a crash in it fails that request only."""

import asyncio
import ctypes
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from roomreel.core.errors import Cancelled, NoOverlap, RoomreelError
from roomreel.core.progress import Progress, Update
from roomreel_protocol import messages as m

CANCELLED = m.Error("cancelled", "Cancelled. Running the job again resumes it.")
_SECONDS_BETWEEN_UPDATES = 0.05


class Worker:
    """The server's end of a worker process."""

    def __init__(self) -> None:
        # Forking would copy ZeroMQ's threads' locks, and CUDA does not survive it.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        # A bare flag, because an Event's lock would stay held if the worker died inside it.
        self._cancelled = context.RawValue(ctypes.c_bool)
        self.process = context.Process(target=_work, args=(theirs, self._cancelled))
        self.process.start()
        theirs.close()

    async def ask(self, request: m.Request[m.Reply], report: Callable[[m.Progress | m.Note], None]) -> m.Reply:
        self._cancelled.value = False
        try:
            await asyncio.to_thread(self._pipe.send, request)
            while not isinstance(message := await asyncio.to_thread(self._pipe.recv), m.Reply):
                report(message)
        except (EOFError, OSError):
            self.kill()
            return CANCELLED if self._cancelled.value else self._crash()
        return message

    def cancel(self) -> None:
        """Have the request stop when it next reports progress."""
        self._cancelled.value = True

    def kill(self) -> None:
        self.process.kill()
        self.process.join()

    def _crash(self) -> m.Error:
        code = self.process.exitcode or 0
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return m.Error(
            "crashed",
            f"The backend's worker died ({cause}), most often for lack of memory. "
            "Run the job again to resume it, with a lighter preset if it dies again.",
        )


def _work(pipe: "Connection[m.Message, m.Request[m.Reply]]", cancelled: ctypes.c_bool) -> None:
    # Ctrl-C reaches the whole process group, and the server decides what becomes of its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sending = threading.Lock()
    last_task, last_time = "", 0.0

    def send(message: m.Message) -> None:
        with sending:
            pipe.send(message)

    def on_update(update: Update) -> None:
        nonlocal last_task, last_time
        now = time.monotonic()
        if update.task != last_task or update.fraction == 1 or now - last_time > _SECONDS_BETWEEN_UPDATES:
            last_task, last_time = update.task, now
            send(m.Progress(update.task, update.fraction))

    progress = Progress(
        on_update,
        lambda text: send(m.Note(text)),
        lambda: cancelled.value,
        lambda text: send(m.Note(text, routine=True)),
    )
    try:
        while True:
            send(_reply(pipe.recv(), progress))
    except (EOFError, OSError):
        return


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _reply(request: m.Request[m.Reply], progress: Progress) -> m.Reply:
    try:
        # Imported here, so that the server itself stays small and quick to start.
        from roomreel.server.answers import answer

        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # pycolmap, as it loads, has a plain stop reported as a crash.
        return answer(request, progress)
    except Cancelled:
        return CANCELLED
    except NoOverlap as error:
        return m.Error("apart", str(error))
    except (RoomreelError, OSError) as error:
        return m.Error("input", str(error))
    except Exception as error:
        traceback.print_exc()
        return m.Error("bug", f"The backend failed: {type(error).__name__}: {error}", traceback.format_exc())
