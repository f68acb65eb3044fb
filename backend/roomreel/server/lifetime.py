"""Noticing that another process has ended, so that nothing outlives the program that started it."""

import contextlib
import os
import sys
import time


def wait_for_exit(pid: int) -> None:
    """Block until the process `pid` is gone."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            import _winapi

            # `os.kill(pid, 0)` would send Ctrl-C there.
            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid), _winapi.INFINITE)
        else:
            # A dead parent keeps its pid until it is reaped, but its children get a new parent at once.
            is_parent = os.getppid() == pid
            while not is_parent or os.getppid() == pid:
                os.kill(pid, 0)
                time.sleep(0.25)
