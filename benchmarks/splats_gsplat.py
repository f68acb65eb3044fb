"""On a GPU: gsplat's default strategy and settings, against our trainer given half of its time.

python -m benchmarks.splats_gsplat [DATA] [--steps N]

Both train on `studio` (or the sample) at 960 px with every 8th photo held out, and use the same loss and rasteriser.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import gsplat
import numpy as np
import torch
from scipy.spatial import KDTree

from benchmarks.splat_quality import EVERY, WIDTH, photos_of
from roomreel import pipeline
from roomreel.core.arrays import Floats
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT
from roomreel.presets import PRESETS
from roomreel.scene.model import Scene
from roomreel.splats import gaussians as layout
from roomreel.splats.cuda import GsplatRasteriser
from roomreel.splats.device import choose_rasteriser
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.holdout import held_out, score
from roomreel.splats.schedule import Effort

_COLUMNS: dict[str, tuple[slice | int, float]] = {
    "means": (layout.MEAN, 1.6e-4),
    "scales": (layout.LOG_SCALE, 5e-3),
    "quats": (layout.WXYZ, 1e-3),
    "opacities": (layout.LOGIT_OPACITY, 5e-2),
    "sh0": (layout.BASE_COLOUR, 2.5e-3),
    "shN": (layout.sh_columns(3), 2.5e-3 / 20),
}
"""gsplat's name for each part of a splat, with our columns and its default rate."""


def train_by_default(
    scene: Scene, effort: Effort, steps: int, rasterization: Callable[..., Any], device: str
) -> tuple[Floats, float]:
    """The splats, and the seconds in the steps."""
    ours, rng = GsplatRasteriser(rasterization, device), np.random.default_rng(0)
    radii = np.sqrt(np.square(KDTree(scene.points).query(scene.points, k=4)[0][:, 1:]).mean(axis=1)).clip(1e-6)
    start = np.pad(Gaussians.from_points(scene.points, scene.colours, radii, 0.1).rows, [(0, 0), (0, 3 * layout.BLOCK)])
    start[:, layout.WXYZ] = rng.random((len(start), 4))
    splats = {name: torch.nn.Parameter(ours.upload(start[:, columns])) for name, (columns, _) in _COLUMNS.items()}
    adams = {name: torch.optim.Adam([splats[name]], rate, eps=1e-15) for name, (_, rate) in _COLUMNS.items()}
    positions = np.array([view.camera.position for view in scene.views])
    scale = 1.1 * float(np.linalg.norm(positions - positions.mean(axis=0), axis=1).max())
    strategy = gsplat.DefaultStrategy()
    memory = strategy.initialize_state(scale)
    cameras = [view.camera.resized(effort.size_of(view)) for view in scene.views]
    poses, lenses = (
        ours.upload(np.array([getattr(camera, name) for camera in cameras], np.float32))
        for name in ("camera_from_world", "calibration")
    )
    photos = [ours.upload(read_image(view.file, effort.size_of(view)).transpose(2, 0, 1)) for view in scene.views]

    began = time.perf_counter()
    for step, k in enumerate(rng.integers(len(photos), size=steps).tolist()):
        image, _, facts = rasterization(
            means=splats["means"],
            quats=splats["quats"],
            scales=splats["scales"].exp(),
            opacities=splats["opacities"].sigmoid(),
            colors=torch.cat([splats["sh0"], splats["shN"]], dim=1).reshape(-1, 16, 3),
            viewmats=poses[k : k + 1],
            Ks=lenses[k : k + 1],
            width=cameras[k].size[0],
            height=cameras[k].size[1],
            sh_degree=min(step // 1000, 3),
            packed=False,
        )
        strategy.step_pre_backward(splats, adams, memory, step, facts)
        colours = image[0].permute(2, 0, 1)
        colours.backward(ours.loss(colours, photos[k])[1][:3])
        adams["means"].param_groups[0]["lr"] = _COLUMNS["means"][1] * scale * 0.01 ** (step / steps)
        for adam in adams.values():
            adam.step()
            adam.zero_grad()
        strategy.step_post_backward(splats, adams, memory, step, facts)
    rows = np.zeros((len(splats["means"]), layout.row_width(3)), np.float32)
    for name, (columns, _) in _COLUMNS.items():
        rows[:, columns] = ours.download(splats[name].detach())
    return rows, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--steps", type=int, default=30_000, help="for gsplat")
    options = parser.parse_args()
    cuda, effort = choose_rasteriser("cuda", SILENT), replace(PRESETS["standard"].effort, longest_side=WIDTH)
    with tempfile.TemporaryDirectory() as folder:
        pipeline.reconstruct(photos_of("studio", options.data), project := Path(folder) / "project")
        scene = pipeline.read_scene(project)
        held = held_out(scene.views, EVERY)
        scene = replace(scene, views=[view for view in scene.views if view not in held])
        rows, seconds = train_by_default(scene, effort, options.steps, gsplat.rasterization, "cuda")
        on_gpu = cuda.upload(rows)
        theirs = score(lambda camera: cuda.picture(on_gpu, camera), held, effort, Path(folder) / "peer")
        print(f"gsplat's defaults: {theirs} in {seconds:.0f} s, with {len(rows)} splats")
        ours = pipeline.splat(project, seconds=seconds / 2, width=WIDTH, holdout=EVERY, device="cuda")
        print(f"Roomreel: {ours.holdout} in {ours.seconds:.0f} s, with {ours.splats} splats")
        here, there = [
            np.vstack([pipeline.preview(project, view.camera, device=device) for view in held])
            for device in ("cpu", "cuda")
        ]
        print(f"The CPU's pictures against CUDA's: {cv2.PSNR(here, there):.1f} dB")


if __name__ == "__main__":
    main()
