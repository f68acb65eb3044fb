"""Times each feature through the command line, Python, the server and Blender, on a small input and a tenfold one.

python -m benchmarks.interfaces [PHOTOS] [--size WxH] [--only FEATURE ...] [--through WAY ...] [--repeat N] [--keep DIR]

PHOTOS are the frames of a walk, the sample's by default. The small input is their first tenth. Every way starts from a
copy of the same project. Each does the small input in a new process, so that it includes loading the libraries, and all
but the command line then do the large one in that same process. DIR keeps the starting projects for another run.
"""

import argparse
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from benchmarks.bpy_process import lines_from
from buildtools.environments import ROOT, interpreter
from roomreel.cli.arguments import parse
from roomreel_protocol import messages
from roomreel_protocol.client import Client


@dataclass(frozen=True)
class Feature:
    command: str
    after: str | None = None
    """The feature whose project it starts from."""
    step: str | None = None
    """The add-on's, if it has one that does the same."""


FEATURES = {
    "reconstruct": Feature("reconstruct {photos} -o {project}"),
    "splat": Feature("splat {project} --seconds {training}", "reconstruct", "build_home"),
    "path": Feature("path {project} --seconds {seconds} --size {size}", "splat", "plan_path"),
    "render": Feature("render {project}", "path"),
    "edit": Feature("edit {project}", "path"),
    "shots": Feature("media {project}", "edit", "build_film"),
    "film": Feature("export {project} --resolution {height}", "edit", "deliver"),
    "again": Feature("export {project} --resolution {height}", "film", "deliver"),
    "narrate": Feature("narrate {project}", "edit", "narrate"),
    "photos": Feature("tour {apart} -o {project} --size {size} --no-narration", None, "make_tour"),
    "inbetween": Feature("inbetween {first} {second} -o {project}/between --count {count}"),
    "convert": Feature("splat {project} --export {project}/scene.spz", "splat"),
}


@dataclass(frozen=True)
class Trial:
    """One feature on one input, in a project of its own."""

    feature: str
    values: dict[str, Any]

    @property
    def words(self) -> list[str]:
        return [word.format(**self.values) for word in FEATURES[self.feature].command.split()]

    @property
    def job(self) -> tuple[str, dict[str, Any]]:
        return ("media", {"project": self.words[1]}) if self.feature == "shots" else parse(self.words)[:2]


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def through_command(trials: list[Trial]) -> Iterator[float]:
    for trial in trials if trials[0].feature != "shots" else ():
        yield timed(subprocess.run, [sys.executable, "-m", "roomreel", *trial.words], capture_output=True, check=True)


def through_python(trials: list[Trial]) -> Iterator[float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for trial in trials:
            yield process.submit(timed, _call, *trial.job).result()


def _call(job: str, arguments: dict[str, Any]) -> None:
    from roomreel.pipeline import JOBS

    JOBS[job](**arguments)


def through_server(trials: list[Trial]) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "roomreel", "serve", "--connection-file", file := f"{folder}/connection.json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            assert server.stdout
            server.stdout.readline()
            with Client(Path(file)) as client:
                try:
                    for job, arguments in (trial.job for trial in trials):
                        yield timed(client.run, job, **arguments)
                finally:
                    client.send(messages.Shutdown()).result()


def through_blender(trials: list[Trial]) -> Iterator[float]:
    if step := FEATURES[name := trials[0].feature].step:
        job = [name, step, [trial.values for trial in trials]]
        yield from map(float, lines_from(interpreter(".venv-bpy4"), "benchmarks.interfaces_blender", job))


WAYS = {"command": through_command, "python": through_python, "server": through_server, "blender": through_blender}


class Bench:
    def __init__(self, folder: Path, walk: Path, size: str) -> None:
        self._folder, self._walk, self._size = folder, sorted(walk.iterdir()), size

    def trial(self, feature: str, scale: int) -> Trial:
        """With its project as the feature before it left one."""
        values = self._values(scale)
        shutil.rmtree(values["project"], ignore_errors=True)
        if after := FEATURES[feature].after:
            if not (start := self._folder / f"{after}-{scale}-{self._size}").exists():
                list(through_python([self.trial(after, scale)]))
                values["project"].rename(start)
            shutil.copytree(start, values["project"])
        return Trial(feature, values)

    def _values(self, scale: int) -> dict[str, Any]:
        walk = self._walk[: len(self._walk) * scale // 10]
        folders = {name: self._folder / f"{name}-{scale}" for name in ("photos", "apart", "project")}
        if not folders["photos"].exists():
            folders["photos"].mkdir(parents=True)
            for file in walk:
                shutil.copy(file, folders["photos"])
            folders["apart"].mkdir()
            for number, file in enumerate(self._walk[:: len(self._walk) // 10][:scale]):
                # Every second one is mirrored, so that they never make a scene.
                with Image.open(file) as photo:
                    (ImageOps.mirror(photo) if number % 2 else photo).save(folders["apart"] / file.name, quality=95)
        amounts = {"training": 2 * scale, "seconds": 3 * scale, "count": 15 * scale}
        others = {"size": self._size, "height": self._size.partition("x")[2], "first": walk[0], "second": walk[2]}
        return folders | amounts | others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", nargs="?", type=Path, default=ROOT / "backend/roomreel/sample/photos")
    parser.add_argument("--size", default="960x540")
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--through", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--repeat", type=int, default=1, help="give the best of this many runs")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    print(f"Seconds, small and large\n{'':12}", *(f"{way:>14}" for way in options.through))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(options.keep or scratch).absolute(), options.photos.absolute(), options.size)
        for feature in options.only:
            runs: dict[str, list[list[float]]] = {way: [] for way in options.through}
            for way in [*runs] * options.repeat:
                runs[way].append(list(WAYS[way]([bench.trial(feature, scale) for scale in (1, 10)])))
            best = ("".join(f"{min(times):7.1f}" for times in zip(*own, strict=True)) for own in runs.values())
            print(f"{feature:12}", *(f"{cell:>14}" for cell in best), flush=True)


if __name__ == "__main__":
    main()
