"""Prints the figures of docs/inbetween.md.

python -m benchmarks.inbetween fidelity MOVES [--data DATA] [--generator NAME ...] [--ablation NAME=WEIGHTS ...]
python -m benchmarks.inbetween downstream DATA
python -m benchmarks.inbetween pairs DATA -o OUT
python -m benchmarks.inbetween speed [--generator NAME]

MOVES is the folder that `benchmarks.inbetween_homes` wrote. DATA holds `scenes/lounge` with its `true_poses.txt`,
`scenes/sacre-coeur` and `scenes/villa`. `pairs` writes the frames between neighbouring photos of the last two.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.inbetween_moves import copy_steady_moves
from roomreel import pipeline
from roomreel.cli.results import describe
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT
from roomreel.inbetween.evaluation import list_moves, mean_gradient, pictures_in, score_moves
from roomreel.inbetween.generators import Recipe
from roomreel.splats.device import choose_rasteriser


def fidelity(args: argparse.Namespace, scratch: Path) -> None:
    recipes = {name: Recipe(name) for name in args.generator or ("guide", "model", "both")}
    recipes |= {name: Recipe("model", Path(file)) for name, file in (text.split("=", 1) for text in args.ablation)}
    if args.data:
        copy_steady_moves(args.data / "scenes" / "lounge", scratch)
    for title, folder in (("Unseen sample homes", args.folder), *[("lounge", scratch)] * bool(args.data)):
        scores = score_moves(list_moves(folder), recipes, choose_rasteriser("auto", SILENT), SILENT)
        print(title, describe(pipeline.InbetweenEvaluation(fidelity=scores), Path()), sep=": ", flush=True)


def downstream(args: argparse.Namespace, _: Path) -> None:
    for scene in ("sacre-coeur", "lounge"):
        result = pipeline.eval_inbetween(photos=args.folder / "scenes" / scene / "images", count=3, seconds=4)
        print(scene, describe(result, Path()), sep=": ", flush=True)


def pairs(args: argparse.Namespace, scratch: Path) -> None:
    """Flicker is the largest second difference of a frame's mean colour, in grey levels."""
    for scene in ("sacre-coeur", "villa"):
        for number, pair in enumerate(pairwise(pictures_in(args.folder / "scenes" / scene / "images"))):
            try:
                made = pipeline.inbetween(list(pair), (args.output or scratch) / f"{scene}-{number}")
            except RoomreelError as error:
                print(f"{scene} {number}: {str(error).partition('joined: ')[2].partition('. ')[0] or error}")
                continue
            frames = [read_image(Path(made.folder, name)) for name in made.gaps[0].files]
            flicker = np.abs(np.diff([frame.mean(axis=(0, 1)) for frame in frames], 2, axis=0)).max()
            sharpness = np.mean(list(map(mean_gradient, frames))) / np.mean(
                [mean_gradient(read_image(f)) for f in pair]
            )
            print(f"{scene} {number}: joined, sharpness {sharpness:.0%}, flicker {flicker:.1f}", flush=True)


def speed(args: argparse.Namespace, scratch: Path) -> None:
    """The whole command for one gap at 960 x 540, after a run that compiles the kernels."""
    photos = [str(pipeline.SAMPLE_PHOTOS / name) for name in ("0003.jpg", "0007.jpg")]
    for generator in args.generator or ["guide"]:
        command = [sys.executable, "-m", "roomreel", "inbetween", *photos, f"-o{scratch}", f"--generator={generator}"]
        subprocess.run([*command, "--count", "1"], check=True, capture_output=True)
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"{generator}: {time.perf_counter() - began:.1f} s")


def main() -> None:
    tasks = {task.__name__: task for task in (fidelity, downstream, pairs, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--generator", nargs="+")
    parser.add_argument("--ablation", nargs="+", default=[])
    parser.add_argument("-o", "--output", type=Path)
    args = parser.parse_args()
    if args.task != "speed" and not args.folder:
        parser.error(f"{args.task} needs a folder")
    with tempfile.TemporaryDirectory() as scratch:
        tasks[args.task](args, Path(scratch))


if __name__ == "__main__":
    main()
