"""Times a training step and a rendered frame, beside OpenSplat's step if a build of it is given.

python -m benchmarks.splats [DATA] [--device cuda] [--opensplat PATH]

DATA holds `scenes/studio`, a photo folder with a COLMAP model. Without it the sample home is used.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from roomreel import pipeline
from roomreel.core.arrays import Size
from roomreel.core.images import fit_within, read_image
from roomreel.core.progress import SILENT
from roomreel.scene.model import Scene
from roomreel.splats import gaussians as layout
from roomreel.splats.device import choose_rasteriser
from roomreel.splats.formats.ply import read_ply
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Rasteriser

STEP_WIDTH = 480


def mean_seconds(actions: list[Callable[[], object]], wait: Callable[[], object]) -> float:
    """Per action, after one untimed call that loads the kernels. `wait` returns when the device is idle."""
    actions[0]()
    wait()
    began = time.perf_counter()
    for action in actions:
        action()
    wait()
    return (time.perf_counter() - began) / len(actions)


def step_seconds(scene: Scene, splats: Gaussians, size: Size, steps: int, rasteriser: Rasteriser) -> float:
    """Render, loss, backward and Adam, at the learning rates of the original method, over the first `steps`."""
    table = rasteriser.upload(np.pad(splats.rows[None], [(0, 2), (0, 0), (0, 0)]))
    rates = np.full(splats.rows.shape[1], 1.25e-4)
    rates[: layout.PULL + 2] = np.repeat([1.6e-4, 5e-3, 1e-3, 5e-2, 2.5e-3, 0], [3, 3, 4, 1, 3, 2])
    photos = [rasteriser.upload(read_image(view.file, size).transpose(2, 0, 1)) for view in scene.views]

    def step(index: int) -> None:
        rows = table[0]
        _, d_colours = rasteriser.loss(rasteriser.render(rows, scene.views[index].camera.resized(size)), photos[index])
        rasteriser.adam(table, rasteriser.backward(d_colours), rates, 1e-3, 1e3)

    order = np.resize(np.random.default_rng(0).permutation(len(photos)), steps)
    return mean_seconds([partial(step, int(index)) for index in order], lambda: rasteriser.download(table[0, 0]))


def classic_start(scene: Scene) -> Gaussians:
    """As OpenSplat starts: a splat per point, as wide as the way to its 3 neighbours, 10% opaque, with SH degree 3."""
    radii = KDTree(scene.points).query(scene.points, k=4)[0][:, 1:].mean(axis=1)
    rows = Gaussians.from_points(scene.points, scene.colours, np.maximum(radii, 1e-6), 0.1).rows
    return Gaussians(np.pad(rows, [(0, 0), (0, layout.row_width(3) - layout.BLOCK)]))


def opensplat_step_seconds(binary: Path, source: Path, shrink: int, steps: int, scratch: Path) -> float:
    """From the times at which it prints its steps, so that loading and saving are left out."""
    for name in ("sparse", "images"):  # Without the transforms.json, which it would prefer and cannot read.
        (scratch / name).symlink_to((source / name).absolute())
    options = ["--cpu", "-n", str(steps + 1), "-d", str(shrink), "--num-downscales", "0", "-o", scratch / "peer.ply"]
    with subprocess.Popen([binary, scratch, *map(str, options)], stdout=subprocess.PIPE, text=True) as peer:
        times = [time.perf_counter() for line in peer.stdout or () if line.startswith("Step ")]
    if peer.returncode:
        raise SystemExit("OpenSplat failed.")
    return float(np.diff(times).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--opensplat", type=Path, help="an OpenSplat CPU executable; needs DATA")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--project", type=Path, help="time a trained project too: its step, and frames on its path")
    options = parser.parse_args()
    rasteriser = choose_rasteriser(options.device, SILENT)
    print(f"On {rasteriser.name}")

    with tempfile.TemporaryDirectory() as folder:
        source = options.data / "scenes" / "studio" if options.data else pipeline.SAMPLE_PHOTOS
        pipeline.reconstruct(source, project := Path(folder) / "project")
        scene = pipeline.read_scene(project)
        full = scene.views[0].camera.size
        size = fit_within(full, STEP_WIDTH)
        ours = step_seconds(scene, classic_start(scene), size, options.steps, rasteriser)
        print(f"Step, {len(scene.points)} splats at {size[0]}x{size[1]}: {ours * 1e3:.2f} ms")
        if options.opensplat:
            peer = opensplat_step_seconds(options.opensplat, source, full[0] // size[0], options.steps, Path(folder))
            print(f"OpenSplat's step: {peer * 1e3:.0f} ms, which is {peer / ours:.0f} times as long")

    if options.project:
        scene, splats = pipeline.read_scene(options.project), read_ply(options.project / "splats" / "scene.ply")
        size = fit_within(scene.views[0].camera.size, 2 * STEP_WIDTH)
        seconds = step_seconds(scene, splats, size, options.steps, rasteriser)
        print(f"Step, {len(splats)} splats at {size[0]}x{size[1]}: {seconds * 1e3:.1f} ms")
        rows, path = rasteriser.upload(splats.rows), pipeline.read_path(options.project)
        for size in ((960, 540), (1920, 1080)):
            cameras = path.cameras(size)[:: max(1, len(path) // 100)]
            seconds = mean_seconds([partial(rasteriser.picture, rows, camera) for camera in cameras], lambda: None)
            print(f"Render, {len(splats)} splats at {size[0]}x{size[1]}: {1 / seconds:.1f} frames a second")


if __name__ == "__main__":
    main()
