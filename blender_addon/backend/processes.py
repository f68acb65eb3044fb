"""Other programs that the add-on runs: quiet, with their output in a file, and stopped when their block ends."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import bpy

from . import log


class Process:
    def __init__(self, command: Sequence[str | Path], output: Path) -> None:
        """Its standard input is a pipe that closes when Blender ends, in whatever way."""
        environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
        # With a safe path, no Python imports from Blender's working folder, which may be someone else's project.
        environment |= {"PYTHONSAFEPATH": "1", "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
        if not bpy.app.online_access:
            environment["HF_HUB_OFFLINE"] = "1"
        self._output = output
        with output.open("ab") as stream:
            self._first_byte = stream.tell()
            self._popen = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=stream,
                stderr=stream,
                env=environment,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        return self._popen.poll()

    @property
    def lines(self) -> list[str]:
        """The last that it printed."""
        return log.last_lines(self._output, self._first_byte) or ["it printed nothing"]

    def stop(self) -> None:
        with self._popen:
            self._popen.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
