"""Installs Roomreel outside the checkout, from its wheel and from a git URL, and makes the demo with each.

python -m benchmarks.install [--borrow] [--tiny]

The first demo may download models. The second runs with the hub out of reach, and must lack nothing that the first had.
The git URL gives the last commit. A whole run takes two installations and two demos.
"""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import av

ROOT = Path(__file__).resolve().parents[1]


def run(*command: str | Path, cwd: Path, **variables: str) -> tuple[str, float]:
    """Its output, and the seconds that it took."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | variables
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.strip(), time.perf_counter() - start


def install(requirement: str, folder: Path, *, borrow: bool) -> Path:
    """Returns the folder of the installed package."""
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    python = program(folder, "python")
    # The version alone, since on Linux the newest torch is a CUDA build of several GB.
    others = "--no-deps" if borrow else f"torch=={version('torch').partition('+')[0]}"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", requirement, others, cwd=folder)
    if borrow:
        libraries, _ = run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))", cwd=folder)
        Path(libraries, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    package = Path(run(python, "-c", "import roomreel; print(roomreel.__file__)", cwd=folder)[0]).parent
    assert package.is_relative_to(folder), package
    return package


def program(environment: Path, name: str) -> Path:
    return Path(sysconfig.get_path("scripts", "venv", {"base": str(environment)}), name)


def make_film(folder: Path, package: Path, *, tiny: bool, **variables: str) -> tuple[dict[str, Any], float]:
    command = ["demo"]
    if tiny:
        (folder / "photos").mkdir()
        for photo in sorted((package / "sample" / "photos").glob("*.jpg"))[::60]:
            shutil.copy(photo, folder / "photos")
        command = ["tour", "photos", "-o", "demo", "--size", "320x180", "--no-narration"]
    said, seconds = run(program(folder, "roomreel"), *command, "--json", cwd=folder, **variables)
    summary: dict[str, Any] = json.loads(said)
    with av.open(folder / "demo" / "tour.mp4") as film:
        assert sum(1 for _ in film.decode(video=0)) == summary["frames"] > 0
    return summary, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--borrow", action="store_true", help="use this environment's dependencies")
    parser.add_argument("--tiny", action="store_true", help="a silent tour of two photos, in place of the demo")
    options, lacks = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        top, offline = Path(scratch).resolve(), {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, cwd=top)
        (wheel,) = top.glob("*.whl")
        print(f"The wheel is {wheel.stat().st_size / 1e6:.1f} MB")
        for name, requirement, variables in (("wheel", str(wheel), {}), ("git", f"git+{ROOT.as_uri()}", offline)):
            package = install(requirement, folder := top / name, borrow=options.borrow)
            helps = [run(program(folder, "roomreel"), "--help", cwd=folder)[1] for _ in range(11)]
            summary, seconds = make_film(folder, package, tiny=options.tiny, **variables)
            lacks.append((summary["narration"] or {}).get("missing", []))
            print(
                f"From {name}{', offline' if variables else ''}: --help in {statistics.median(helps):.3f} s, and a "
                f"film of {summary['seconds']:.0f} s in {seconds:.0f} s. It lacks: {'; '.join(lacks[-1]) or 'nothing'}",
                flush=True,
            )
            shutil.rmtree(folder)
    assert len(lacks[1]) <= len(lacks[0]), "The film that was made offline lacks more"


if __name__ == "__main__":
    main()
