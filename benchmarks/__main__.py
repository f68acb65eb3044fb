"""Runs every benchmark whose figures stand in the docs, one after another.

python -m benchmarks -o DIR [--data DATA] [--only NAME ...] [--list] [--opensplat PATH] [--splat-transform PROGRAM]
                     [--photogrammetry-importer FOLDER]

Each prints its figures, which are also kept in DIR/NAME.txt. One that needs DATA is passed over without it.
"""

import argparse
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from buildtools.environments import ROOT, interpreter

Command = list[str | Path]
LAYOUTS = 701, 702, 704, 705, 706, 707, 708


@dataclass(frozen=True)
class Benchmark:
    page: str
    commands: list[Command]
    needs_data: bool = False


def benchmarks(options: argparse.Namespace) -> dict[str, Benchmark]:
    out, data = options.output.absolute(), (options.data or Path("DATA")).absolute()
    bpy4, bpy5 = (interpreter(f".venv-bpy{version}") for version in (4, 5))

    def run(module: str, *arguments: str | Path, python: str | Path = sys.executable) -> Command:
        return [python, "-m", module if module in ("roomreel", "sample_home") else f"benchmarks.{module}", *arguments]

    def peer(flag: str, path: Path | None) -> Command:
        return [flag, path.absolute()] if path else []

    def home(folder: Path, size: str, samples: int, *more: str) -> Command:
        return run("sample_home", "-o", folder, "--size", size, "--samples", str(samples), *more, python=bpy4)

    demo, studio, moves = run("roomreel", "demo", "-o", out / "demo"), out / "splats" / "studio", out / "moves"
    homes = {seed: out / f"home-{seed}" for seed in LAYOUTS}
    return {
        "commands": Benchmark("commands.md", [run("commands", *peer("--data", options.data))]),
        "interfaces": Benchmark("commands.md", [run("interfaces", data / "scenes/lounge/images")], needs_data=True),
        "reconstruct": Benchmark(
            "reconstruction.md",
            [home(out / "blank", "640x360", 4, "--blank-walls"), run("reconstruct", data, "--blank", out / "blank")],
            needs_data=True,
        ),
        "growth": Benchmark("reconstruction.md", [run("reconstruct_growth", kind) for kind in ("photos", "video")]),
        "splats": Benchmark(
            "splats.md",
            [
                run("splat_quality", data, "--keep", studio.parent),
                run("splats", data, *peer("--opensplat", options.opensplat)),
                run("roomreel", "path", studio),
                run("splat_frames", studio, "--blender", bpy5, "--samples", "2"),
            ],
            needs_data=True,
        ),
        "splat-files": Benchmark(
            "splat-files.md",
            [run("splat_files", data, "--blender", bpy5, *peer("--splat-transform", options.splat_transform))],
            needs_data=True,
        ),
        "paths": Benchmark("paths.md", [run("paths"), demo, run("paths", "--project", out / "demo")]),
        "walks": Benchmark(
            "paths.md", [run("roomreel", "eval", "path", data / "walks/eval", "-o", out / "walks")], needs_data=True
        ),
        "inbetween": Benchmark(
            "inbetween.md",
            [
                run("inbetween_homes", moves, python=bpy4),
                run("inbetween", "fidelity", moves, "--data", data),
                run("inbetween", "pairs", data, "-o", out / "pairs"),
                run("inbetween", "downstream", data),
                run("inbetween", "speed"),
            ],
            needs_data=True,
        ),
        "narration": Benchmark(
            "narration.md",
            [run("narration_rooms", data / "rooms", "-o", out / "rooms", *more) for more in ([], ["--timed"])],
            needs_data=True,
        ),
        "layouts": Benchmark(
            "narration.md",
            [
                *(home(folder, "400x224", 2, "--seed", str(seed)) for seed, folder in homes.items()),
                run("narration_layouts", *homes.values()),
            ],
        ),
        "narrator": Benchmark("narrator-model.md", [run("narrator", "-o", out / "narrator")]),
        "edit": Benchmark("editing.md", [run("edit")]),
        "blender": Benchmark(
            "blender.md", [demo, run("blender", out / "demo", *peer("--peer", options.photogrammetry_importer))]
        ),
        "install": Benchmark("faults.md", [run("install")]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    for flag in ("--data", "--opensplat", "--splat-transform", "--photogrammetry-importer"):
        parser.add_argument(flag, type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--list", action="store_true", help="print the commands, and run none")
    options, failed = parser.parse_args(), []
    known = benchmarks(options)
    if unknown := set(options.only or ()) - known.keys():
        parser.error(f"{unknown.pop()} is none of {', '.join(known)}")
    for name in options.only or known:
        print(f"\n== {name}, for docs/{known[name].page}", flush=True)
        if options.list:
            print(*(shlex.join(map(str, command)) for command in known[name].commands), sep="\n")
        elif known[name].needs_data and not options.data:
            print("Passed over: it needs --data.")
        elif not _run(known[name], options.output / f"{name}.txt"):
            failed.append(name)
    print(f"\nFailed: {', '.join(failed)}" if failed else "", end="")
    return int(bool(failed))


def _run(benchmark: Benchmark, record: Path) -> bool:
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_bytes(b"")
    for command in benchmark.commands:
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=False)
        if not {"sample_home", "benchmarks.inbetween_homes"} & set(command):  # Blender logs each sample.
            print(done.stdout.decode(), end="", flush=True)
            record.write_bytes(record.read_bytes() + done.stdout)
        if done.returncode:
            return False
    return True


if __name__ == "__main__":
    sys.exit(main())
