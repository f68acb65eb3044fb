"""The command line: write a home's truth, then take whichever photos are missing."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from sample_home.album import photo_name, save_photo
from sample_home.boxes import Array
from sample_home.home import DEFAULT_SEED, Home
from sample_home.lens import Lens
from sample_home.plan_picture import draw_home
from sample_home.truth import home_json, write_truth


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    if not args.geometry_only and find_spec("bpy") is None:
        parser.error("photos need Blender's bpy module: run `pip install bpy`, or pass --geometry-only")
    folder: Path = args.output
    home = Home.from_seed(args.seed, blank_walls=args.blank_walls)
    poses = home.walk.poses(args.photos)
    described = folder / "home.json"
    if any(folder.glob("photos/*.jpg")) and not (
        described.exists() and described.read_text() == home_json(home, args.size, poses)
    ):
        parser.error(f"{folder / 'photos'} holds photos of another home or camera: remove it, or use another -o")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_truth(folder, home, args.size, poses)
    except OSError as error:
        parser.error(f"cannot write to {folder} ({error.strerror}): use another -o")
    draw_home(home, poses).save(folder / "plan.png", optimize=True)
    if not args.geometry_only:
        paths = (folder / "photos" / photo_name(i) for i in range(len(poses)))
        missing = [(path, pose) for path, pose in zip(paths, poses, strict=True) if not path.exists()]
        if missing:
            _take(missing[: args.limit], home, args.size, args.samples)


def _take(shots: list[tuple[Path, Array]], home: Home, lens: Lens, samples: int) -> None:
    from sample_home.cycles import studio  # bpy is optional, and slow to import

    studio.build_scene(home, lens, samples)
    for done, (path, pose) in enumerate(shots, 1):
        path.parent.mkdir(exist_ok=True)
        save_photo(studio.photograph(pose), path)
        print(f"{path} ({done} of {len(shots)})", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m sample_home", description="Make a synthetic home and photograph it.")
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="folder to write, or to resume")
    add("--seed", type=at_least(0), default=DEFAULT_SEED, help="which home (default: %(default)s, the sample)")
    add("--geometry-only", action="store_true", help="write all but the photos, with no need of bpy")
    add("--blank-walls", action="store_true", help="hang nothing on the walls")
    add("--size", type=parse_lens, default=Lens(), metavar="WxH", help="photo size (default: 960x540)")
    add("--samples", type=at_least(1), default=6, help="Cycles samples per pixel (default: %(default)s)")
    add("--photos", type=at_least(2), metavar="N", help="photos along the walk (default: as many as it needs)")
    add("--limit", type=at_least(1), metavar="N", help="stop after N new photos")
    return parser


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} up, not {text!r}")
        return int(text)

    return parse


def parse_lens(text: str) -> Lens:
    if not re.fullmatch(r"[1-9]\d+x[1-9]\d+", text):
        raise argparse.ArgumentTypeError(f"expected a size such as 960x540, 10x10 at least, not {text!r}")
    return Lens(*map(int, text.split("x")))


if __name__ == "__main__":
    main()
