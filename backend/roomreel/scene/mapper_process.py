"""Running COLMAP's mapper in a child process, which can be stopped at once and cannot crash or log into ours."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pycolmap

from roomreel.core.progress import Progress


def run_mapper(database: Path, output: Path, progress: Progress) -> None:
    command = [sys.executable, "-m", __name__, str(database), str(output)]
    with (
        output.with_suffix(".log").open("wb") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log) as child,
    ):
        try:
            while child.poll() is None:
                progress.update("Placing cameras")
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
        finally:
            child.kill()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _map(database: Path, output: Path) -> None:
    pycolmap.calibrate_view_graph(database)
    options = pycolmap.GlobalPipelineOptions(random_seed=0)
    options.mapper.track_required_tracks_per_view = 200
    options.mapper.ba_num_iterations = 2
    options.mapper.bundle_adjustment.ceres.solver_options.max_num_iterations = 20
    output.mkdir()
    pycolmap.global_mapping(database, output, output, options)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _map(*map(Path, sys.argv[1:]))
