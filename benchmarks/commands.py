"""Times whole commands as a user runs them, with their peak memory.

python -m benchmarks.commands [--data DATA] [--only NAME ...] [--keep FOLDER]

With DATA, it also makes the default film of `scenes/office`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil


def measure(*arguments: str | Path) -> tuple[Any, str]:
    """The result of a `roomreel` command, and its time and peak memory in words."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as printed:
        job = psutil.Popen([sys.executable, "-m", "roomreel", *arguments, "--json"], stdout=printed)
        while job.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, job.memory_info().rss)
            time.sleep(0.1)
        if job.returncode:
            raise subprocess.CalledProcessError(job.returncode, arguments)
        printed.seek(0)
        return json.load(printed), f"{time.perf_counter() - start:.0f} s, {peak / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=["demo", "office"])
    parser.add_argument("--keep", type=Path, help="where to leave the projects")
    options = parser.parse_args()
    commands: dict[str, list[str | Path]] = {"demo": ["demo"]}
    if options.data:
        commands["office"] = ["tour", options.data / "scenes/office/images"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in (name for name in commands if name in (options.only or commands)):
            made, cost = measure(*commands[name], "-o", Path(options.keep or scratch, name))
            print(
                f"{name}: a film of {made['seconds']:.0f} s with {made['narration']['cues']} cue(s) in {cost}",
                flush=True,
            )


if __name__ == "__main__":
    main()
