"""Runs one command, and turns its ending into an exit status. The backend loads only after the arguments parse."""

import io
import json
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from roomreel.cli.arguments import parse
from roomreel.core.errors import Cancelled, RoomreelError

_BATCH_JOBS = "batch", "render_on_ray"


def main(argv: Sequence[str] | None = None) -> int:
    command, options, as_json = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name may not fit the console's encoding.
    if command in ("serve", "batch"):
        # Their workers would otherwise import from the working folder, which may be someone else's project.
        os.environ["PYTHONSAFEPATH"] = "1"
    try:
        if command == "serve":
            _serve(options, as_json)
            return 0
        return _run(command, options, as_json)
    except RoomreelError as error:
        return _fail(str(error), 2, as_json)
    except (Cancelled, KeyboardInterrupt):
        return _fail("Stopped. Run the same command again to resume.", 130, as_json)


def _run(command: str, options: dict[str, Any], as_json: bool) -> int:
    from roomreel.cli.display import shown_progress
    from roomreel.cli.results import describe

    job = getattr(import_module("roomreel.batch" if command in _BATCH_JOBS else "roomreel.pipeline"), command)
    import_module("pycolmap")  # Now, since as it loads it takes SIGTERM over, and reports that as a crash.
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        """The first lets the job save its work. The second does not wait."""
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        os.write(2, b"\nStopping once the work is saved. Press Ctrl-C again to stop at once.\n")  # print may be in use.

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    with shown_progress(stop.is_set) as progress:
        result = job(**options, progress=progress)
    print(result.model_dump_json(ensure_ascii=True) if as_json else describe(result, Path(options.get("project", ""))))
    return 1 if command == "batch" and result.failed else 0


def _serve(options: dict[str, Any], as_json: bool) -> None:
    from roomreel.server.main import serve

    def announce(file: Path, endpoint: str) -> None:
        facts = {"connection_file": str(file), "endpoint": endpoint}
        print(json.dumps(facts) if as_json else f"Serving on {endpoint}. Clients connect through {file}", flush=True)

    serve(options.get("connection_file"), options.get("parent_pid"), announce)


def _fail(message: str, status: int, as_json: bool) -> int:
    print(f"roomreel: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    return status
