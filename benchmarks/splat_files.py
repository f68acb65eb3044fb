"""Checks splat files against splat-transform and Blender, and measures conversions and the memory of a large render.

python -m benchmarks.splat_files [DATA] [--splat-transform PROGRAM] [--blender PYTHON] [--splats N] [--render N]

DATA holds `formats/splat-fixtures` and `formats/playbot-sog`. Without it the splats are random. PYTHON has bpy 5.3.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit, logit

from roomreel import pipeline
from roomreel.core.arrays import Floats
from roomreel.paths.camera_path import CameraPath
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.choice import read_splats, write_splats
from roomreel.splats.formats.spz import SpzVersion
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.moving import move
from roomreel.splats.placing import Y_DOWN_FROM_WORLD

ROOMREEL = sys.executable, "-m", "roomreel"
OURS: dict[str, SpzVersion | None] = {
    "ours.ply": None,
    "ours.splat": None,
    "ours-2.spz": 2,
    "ours-3.spz": 3,
    "ours-4.spz": 4,
}
THEIRS = {
    "theirs.compressed.ply": [],
    "theirs-3.spz": ["--spz-version", "3"],
    "theirs-4.spz": [],
    "theirs.sog": ["--gpu", "cpu", "--filter-harmonics", "0"],  # Clustering harmonics on a CPU takes it minutes.
}
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A process counts its parent's peak memory as its own, so a small one starts each command."""


def random_splats(count: int, degree: int) -> Gaussians:
    """Small splats that fill the view of a camera at the origin, from 2 to 6 m away."""
    rng = np.random.default_rng(0)
    rows = np.zeros((count, layout.row_width(degree)), np.float32)
    rows[:, layout.MEAN] = rng.uniform([-1, -0.56, 1], [1, 0.56, 1], (count, 3)) * rng.uniform(2, 6, (count, 1))
    rows[:, layout.LOG_SCALE] = rng.normal(-5, 0.6, (count, 3))
    for columns, spread in ((slice(layout.WXYZ.start, layout.BASE_COLOUR.stop), 1), (layout.sh_columns(degree), 0.1)):
        rows[:, columns] = spread * rng.standard_normal(rows[:, columns].shape, np.float32)
    return Gaussians(rows)


def run(*command: object) -> tuple[float, float]:
    """A command's seconds and its peak gigabytes."""
    words = list(map(str, command))
    result = subprocess.run([sys.executable, "-c", _MEASURE, *words], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"This failed: {' '.join(words)}\n{result.stderr}")
    seconds, peak = map(float, result.stdout.split())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def differences(ours: Floats, theirs: Floats) -> str:
    """The largest difference in each attribute. Shapes are covariances, since several rotations give one ellipsoid."""
    gaps, shapes = np.abs(ours - theirs), []
    for rows in (ours, theirs):
        axes = Rotation.from_quat(rows[:, layout.WXYZ], scalar_first=True).as_matrix()
        shapes.append(axes * np.exp(2 * rows[:, None, layout.LOG_SCALE]) @ axes.mT)
    values = {
        "position": gaps[:, layout.MEAN].max(),
        "shape": (np.abs(shapes[0] - shapes[1]).max(axis=(1, 2)) / shapes[0].max(axis=(1, 2))).max(),
        "opacity": np.abs(expit(ours) - expit(theirs))[:, layout.LOGIT_OPACITY].max(),
        "SH": gaps[:, layout.BASE_COLOUR.start :].max(),
    }
    return ", ".join(f"{name} {value:.0e}" for name, value in values.items())


def compare_with_peer(peer: Path, files: list[Path], folder: Path) -> None:
    print("What we read, against what splat-transform reads:")
    for file in files:
        command = peer, "--overwrite", file, (read := folder / "read.ply")
        refused = subprocess.run(command, capture_output=True).returncode
        print(
            f"  {file.name:22}",
            "it refuses" if refused else differences(read_splats(file).rows, read_splats(read).rows),
        )


def compare_with_blender(python: Path, files: list[Path]) -> None:
    print("What we read, against what Blender imports:")
    run(python, Path(__file__).with_name("splat_files_blender.py"), *files)
    for file in files:
        if not (saved := Path(f"{file}.npz")).exists():
            print(f"  {file.name:22} it refuses")
            continue
        ours, held = read_splats(file), np.load(saved)
        if file.suffix == ".spz":
            move(ours.rows, Y_DOWN_FROM_WORLD.inverse)  # Blender stands an SPZ upright, and leaves a PLY as it is.
        theirs = np.zeros_like(ours.rows)
        theirs[:, layout.MEAN], theirs[:, layout.LOG_SCALE] = held["position"], np.log(held["scale"])
        theirs[:, layout.WXYZ], theirs[:, layout.BASE_COLOUR] = held["rotation"], held["radiance:base"][:, :3]
        theirs[:, layout.LOGIT_OPACITY] = logit(held["radiance:base"][:, 3].clip(1e-7, 1 - 1e-7))
        for k in range(ours.degree * (ours.degree + 2)):
            theirs[:, layout.BLOCK + 3 * k :][:, :3] = held[f"radiance:sh_{k}"]
        print(f"  {file.name:22}", differences(ours.rows, theirs))


def time_conversions(peer: Path | None, count: int, folder: Path) -> None:
    print(f"Whole commands on {count:,} random splats of SH degree 3:")
    for name in ("big.ply", "big.splat", "big.spz"):
        write_splats(folder / name, random_splats(count, 3))
    pairs = [("big.ply", "out.ply"), ("big.ply", "out.spz"), ("big.spz", "out.ply"), ("big.splat", "out.ply")]
    if peer:
        run(peer, folder / "big.ply", folder / "big.compressed.ply")
        pairs.append(("big.compressed.ply", "out.ply"))
    for source, target in pairs:
        commands: dict[str, tuple[object, ...]] = {"Roomreel": (*ROOMREEL, "convert", folder / source, "-o")}
        commands |= {"splat-transform": (peer, "--overwrite", folder / source)} if peer else {}
        costs = ("{} {:.1f} s, {:.2f} GB".format(who, *run(*start, folder / target)) for who, start in commands.items())
        print(f"  {source:18} to {target}: {'; '.join(costs)}")


def measure_render(count: int, folder: Path) -> None:
    print(f"{count:,} random splats of SH degree 3, all in view:")
    write_splats(file := folder / "large.spz", random_splats(count, 3))
    project, frames = folder / "project", 4
    print("  Importing them from SPZ: {:.1f} s, {:.2f} GB".format(*run(*ROOMREEL, "splat", project, "--import", file)))
    poses, lenses = np.tile(np.eye(4), (frames, 1, 1)), np.tile([960.0, 960, 960, 540], (frames, 1))
    pipeline.write_path(project, "tour", CameraPath(30, (1920, 1080), poses, lenses))
    cost = run(*ROOMREEL, "render", project, "--device", "cpu", "--passes", "alpha", "depth")
    print("  Loading them, and {} frames at 1920x1080 with alpha and depth: {:.1f} s, {:.2f} GB".format(frames, *cost))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--splat-transform", dest="peer", type=Path)
    parser.add_argument("--blender", type=Path)
    parser.add_argument("--splats", type=int, default=1_000_000, help="in the timed conversions; 0 for none")
    parser.add_argument("--render", type=int, default=3_000_000, help="splats in the large render; 0 for none")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, files = Path(temporary), []
        if options.data:
            fixtures = (options.data / "formats/splat-fixtures").iterdir()
            files += [Path(shutil.copy(file, folder)) for file in sorted(fixtures) if file.suffix != ".ksplat"]
            files += [options.data / "formats/playbot-sog/3_0/meta.json"]
        splats = read_splats(files[-1]) if files else random_splats(5000, 3)
        for name, version in OURS.items():
            write_splats(folder / name, splats, version)
            files.append(folder / name)
        if options.peer:
            for name, settings in THEIRS.items():
                run(options.peer, folder / "ours.ply", *settings, folder / name)
                files.append(folder / name)
            compare_with_peer(options.peer, files, folder)
        if options.blender:
            compare_with_blender(options.blender, [f for f in files if f.suffix == ".spz" or f.name == "ours.ply"])
        if options.splats:
            time_conversions(options.peer, options.splats, folder)
        if options.render:
            measure_render(options.render, folder)


if __name__ == "__main__":
    main()
