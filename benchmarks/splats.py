"""Times training: a step, two threads against one, and the way to OpenSplat's quality if a build of it is given.

python -m benchmarks.splats [DATA] [--device cuda] [--opensplat PATH]

DATA holds `scenes/studio`, a photo folder with a COLMAP model. Without it the sample home is used.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from roomreel import pipeline
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT
from roomreel.scene.model import Scene, View
from roomreel.splats.device import Device, choose_rasteriser
from roomreel.splats.exposure import Meter
from roomreel.splats.rasteriser import Rasteriser
from roomreel.splats.schedule import Effort
from roomreel.splats.start import without_views
from roomreel.splats.state import State
from roomreel.splats.train import Trainer

PEER_STEPS, PEER_SHRINK, PEER_HOLDS = 1000, 4, "0009.jpg"
THREADS_EFFORT = Effort(steps=1000, seconds=1e6, longest_side=960, splats=150_000, degree=1)


def trained(trainer: Trainer) -> tuple[State, float]:
    """The last state, and the seconds that it took, making the first splats included."""
    began = time.perf_counter()
    state = trainer.first_state()
    while state.done < 1:
        trainer.step(state)
    return state, time.perf_counter() - began


def training_seconds(project: Path, device: Device) -> float:
    """In the steps of a whole short schedule, once the kernels are loaded."""
    trainer = Trainer(pipeline.read_scene(project), THREADS_EFFORT, choose_rasteriser(device, SILENT))
    state = trainer.first_state()
    while state.step <= 100:
        trainer.step(state)
    return trained(trainer)[0].seconds


def on_threads(count: int, project: Path) -> float:
    os.environ["NUMBA_NUM_THREADS"] = str(count)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(training_seconds, project, "cpu").result()
    finally:
        del os.environ["NUMBA_NUM_THREADS"]


def run_opensplat(binary: Path, source: Path, held: View, scratch: Path) -> tuple[float, float]:
    """The seconds in its steps, from the times at which it prints them, and the PSNR of its own last render."""
    for name in ("sparse", "images"):  # Without the transforms.json, which it would prefer and cannot read.
        (scratch / name).symlink_to((source / name).absolute())
    options = ["--cpu", "-n", PEER_STEPS, "-d", PEER_SHRINK, "--num-downscales", 0, "-o", scratch / "peer.ply"]
    options += ["--val-image", held.name, "--val-render", scratch / "renders"]
    with subprocess.Popen([binary, scratch, *map(str, options)], stdout=subprocess.PIPE, text=True) as peer:
        times = [time.perf_counter() for line in peer.stdout or () if line.startswith("Step ")]
    if peer.returncode:
        raise SystemExit("OpenSplat failed.")
    steps = np.delete(np.diff(times), np.s_[9::10])  # After every tenth it also renders the held-out photo.
    render = read_image(scratch / "renders" / f"{PEER_STEPS}.png")
    photo = read_image(source / "images" / held.name, (render.shape[1], render.shape[0]))
    return float(steps.mean() * PEER_STEPS), cv2.PSNR(render, photo)


def seconds_to_reach(psnr: float, scene: Scene, held: View, rasteriser: Rasteriser) -> tuple[int, float, float]:
    """The steps, seconds and PSNR of the first of ever longer runs that does as well on `held`."""
    scene, steps = without_views(scene, [held], SILENT), 50
    while True:
        effort = Effort(steps, 1e6, max(held.camera.size) // PEER_SHRINK, splats=40_000, degree=0)
        trainer, size = Trainer(scene, effort, rasteriser), effort.size_of(held)
        state, seconds = trained(trainer)
        splats, exposure = trainer.result(state)
        render = rasteriser.picture(
            rasteriser.upload(splats.rows), held.camera.resized(size), Meter(exposure).tone(held.camera)
        )
        if (reached := cv2.PSNR(render, read_image(held.file, size))) >= psnr or steps > 20 * PEER_STEPS:
            return steps, seconds, reached
        steps = steps * 3 // 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--opensplat", type=Path, help="an OpenSplat CPU executable; needs DATA")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        source = options.data / "scenes" / "studio" if options.data else pipeline.SAMPLE_PHOTOS
        pipeline.reconstruct(source, project := Path(folder) / "project")
        seconds = training_seconds(project, options.device)
        print(f"1,000 steps to 150,000 splats at 960 px: {seconds:.1f} s on {options.device}", flush=True)
        if options.device == "cpu":
            one, two = np.min([[on_threads(count, project) for count in (1, 2)] for _ in range(2)], axis=0)
            print(f"At best, one thread {one:.1f} s and two {two:.1f} s: {one / two:.2f} times as fast", flush=True)
        if options.opensplat:
            scene = pipeline.read_scene(project)
            held = next(view for view in scene.views if view.name == PEER_HOLDS)
            theirs, psnr = run_opensplat(options.opensplat, source, held, Path(folder))
            steps, ours, reached = seconds_to_reach(psnr, scene, held, choose_rasteriser(options.device, SILENT))
            print(f"OpenSplat: {psnr:.2f} dB on {PEER_HOLDS} after {PEER_STEPS} steps and {theirs:.0f} s")
            print(f"Roomreel: {reached:.2f} dB after {steps} steps and {ours:.2f} s, {theirs / ours:.0f} times sooner")


if __name__ == "__main__":
    main()
