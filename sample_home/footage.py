"""The command line that films many homes in small frames, for training the in-between model."""

import argparse
import sys
from pathlib import Path

import numpy as np

from sample_home.__main__ import at_least, parse_lens
from sample_home.home import Home
from sample_home.lens import Lens
from sample_home.moves import draw_moves

TRAINING_SEEDS = 1000
"""Homes from this seed up are kept for evaluation."""
_STEADY_MOVES = 3


def film(seed: int, folder: Path, lens: Lens, samples: int) -> None:
    """Write a folder of frames for each move, each with a lens, exposure and white balance of its own."""
    from sample_home.cycles import studio  # bpy is optional, and slow to import

    home, rng = Home.from_seed(seed), np.random.default_rng(seed)
    studio.build_scene(home, lens, samples)
    for number, move in enumerate(draw_moves(home, rng, _STEADY_MOVES)):
        studio.set_camera(lens, zoom=1 + 0.7 * rng.random() ** 2, stops=rng.uniform(-1.2, 0.6))
        tint = np.exp(rng.normal(0, 0.05) * np.array([1, 0, -1]) + rng.normal(0, 0.015, 3))
        table = (tint[:, None] * np.arange(256)).clip(0, 255).round().astype(int).ravel().tolist()
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        for frame, pose in enumerate(move):
            studio.photograph(pose).point(table).save(folder / str(number) / f"{frame:02d}.png")


def main() -> None:
    parser = argparse.ArgumentParser("python -m sample_home.footage", description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="folder to write, or to resume")
    add("--first", type=at_least(0), default=0, metavar="SEED", help="the first home (default: %(default)s)")
    add("--homes", type=at_least(1), default=20, metavar="N", help="how many homes (default: %(default)s)")
    add("--size", type=parse_lens, default=Lens(128, 80), metavar="WxH", help="frame size (default: 128x80)")
    add("--samples", type=at_least(1), default=2, help="Cycles samples per pixel (default: %(default)s)")
    args = parser.parse_args()
    if args.first + args.homes > TRAINING_SEEDS:
        parser.error(f"seeds from {TRAINING_SEEDS} up are kept for evaluation: lower --first or --homes")
    for seed in range(args.first, args.first + args.homes):
        folder, draft = args.output / f"{seed:03d}", args.output / f".{seed:03d}"
        if not folder.exists():
            film(seed, draft, args.size, args.samples)
            print(draft.rename(folder), file=sys.stderr)


if __name__ == "__main__":
    main()
