"""Times frames along a trained project's tour, and compares them with the reference rasteriser's and Blender's.

python -m benchmarks.splat_frames PROJECT [--device cuda] [--blender PYTHON]

PYTHON has `bpy` 5.3 or later.
"""

import argparse
import importlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from roomreel import pipeline
from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT
from roomreel.splats import gaussians as layout
from roomreel.splats.device import choose_rasteriser
from roomreel.splats.formats.ply import read_ply
from roomreel.splats.rasteriser import NEAR
from roomreel.splats.renderer import Renderer

_WINDOW, _WINDOWS = 16, 60


def reference_window(rows: Floats, camera: Camera, left: int, top: int) -> Pixels:
    """The tests' plain-torch rasteriser on a few pixels, given only the splats that could reach them."""
    pixels, depths = camera.project(rows[:, layout.MEAN])
    stretch = np.hypot(1, np.linalg.norm((pixels - camera.lens[2:]) / camera.lens[:2], axis=1).clip(max=2))
    reach = 3.4 * (np.exp(rows[:, layout.LOG_SCALE].max(axis=1)) * camera.lens[0] / depths * stretch + 1) + _WINDOW
    near = (depths > NEAR) & (np.linalg.norm(pixels - np.add((left, top), _WINDOW / 2), axis=1) < reach)
    oracle = importlib.import_module("tests.oracle")
    colours = oracle.render(torch.tensor(rows[near]).double(), camera, window=(left, top, _WINDOW, _WINDOW))[:3]
    return np.asarray((colours.permute(1, 2, 0) * 255).round().clamp(0, 255).byte())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--blender", type=Path)
    parser.add_argument("--samples", type=int, default=16, help="for Cycles")
    options = parser.parse_args()
    file, path = options.project / "splats" / "scene.ply", pipeline.read_path(options.project)
    renderer, rows = Renderer(file, options.device, SILENT), read_ply(file).rows
    for size in ((960, 540), (1920, 1080)):
        cameras = path.cameras(size)[:: max(1, len(path) // 100)]
        renderer.picture(cameras[0])
        began = time.perf_counter()
        for camera in cameras:
            renderer.picture(camera)
        rate = len(cameras) / (time.perf_counter() - began)
        print(f"{len(rows)} splats at {size[0]}x{size[1]}: {rate:.1f} frames a second")

    rng, pairs, rasteriser = np.random.default_rng(0), [], choose_rasteriser(options.device, SILENT)
    on_device = rasteriser.upload(rows)
    for camera in (cameras[k] for k in rng.integers(len(cameras), size=_WINDOWS)):
        left, top = rng.integers(np.subtract(camera.size, _WINDOW)).tolist()
        ours = rasteriser.picture(on_device, camera)[top : top + _WINDOW, left : left + _WINDOW]
        pairs.append((ours, reference_window(rows, camera, left, top)))
    agreement = cv2.PSNR(np.vstack([ours for ours, _ in pairs]), np.vstack([exact for _, exact in pairs]))
    print(f"Against the reference, on {_WINDOWS} random windows of {_WINDOW}x{_WINDOW}: {agreement:.1f} dB")

    if options.blender:
        with tempfile.TemporaryDirectory() as folder:
            camera, picture = cameras[len(cameras) // 2], Path(folder) / "frame.png"
            job = [str(file), str(picture), options.samples, camera.world_from_camera.tolist(), camera.lens.tolist()]
            script = Path(__file__).with_name("splat_frames_blender.py")
            subprocess.run([options.blender, script, json.dumps([*job, camera.size])], check=True)
            print(
                f"Its frame against ours: {cv2.PSNR(read_image(picture), rasteriser.picture(on_device, camera)):.1f} dB"
            )


if __name__ == "__main__":
    main()
