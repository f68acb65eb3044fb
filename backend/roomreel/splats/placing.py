"""Finds the frame that a splat file was trained in, by trying each one that the project knows against its photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomreel.core.images import fit_within, read_image
from roomreel.core.progress import Progress
from roomreel.core.similarity import Similarity
from roomreel.scene.model import View
from roomreel.splats import gaussians as layout
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.moving import move
from roomreel.splats.rasteriser import Rasteriser

OWN_FRAME = "the project"
Y_DOWN_FROM_WORLD = Similarity(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]))
"""Into the axes in which web viewers show a splat file upright."""
_HALF_TURN = Y_DOWN_FROM_WORLD @ Y_DOWN_FROM_WORLD
"""Some tools write an SPZ without turning it from the PLY's axes, so it reads as turned."""

_VIEWS, _SIDE = 6, 128
_LEAST_LIKENESS = 0.45
"""Wrong frames score up to about 0.3, barely trained splats in the right one 0.55, and good ones over 0.9."""


@dataclass(frozen=True, eq=False)
class Placement:
    frame: str
    world_from_file: Similarity
    likeness: float
    """The correlation of renders and photos. Unlike an error, it does not mind another exposure."""
    psnr: float

    @property
    def fits(self) -> bool:
        return self.likeness >= _LEAST_LIKENESS


def possible_frames(origins: dict[str, Similarity], trained_from_data: Similarity | None) -> dict[str, Similarity]:
    """World from each frame that a file may be in. `trained_from_data` is a change that its trainer made."""
    frames = {OWN_FRAME: Similarity(), **origins}
    if trained_from_data:
        return {f"{name}, as nerfstudio moved it": one @ trained_from_data.inverse for name, one in frames.items()}
    turned = {f"{name}, upside down": one @ _HALF_TURN for name, one in frames.items()}
    return {**frames, f"{OWN_FRAME}, with Y down": Y_DOWN_FROM_WORLD.inverse, **turned}


def best_placement(
    gaussians: Gaussians,
    frames: dict[str, Similarity],
    views: Sequence[View],
    rasteriser: Rasteriser,
    progress: Progress,
) -> Placement:
    views = views[:: -(-len(views) // _VIEWS)]
    cameras = [view.camera.resized(fit_within(view.camera.size, _SIDE)) for view in views]
    photos = [read_image(view.file, camera.size) for view, camera in zip(views, cameras, strict=True)]
    placements = []
    for name, world_from_file in progress.track("Placing the splats", frames.items(), len(frames)):
        move(plain := gaussians.rows[:, : layout.BLOCK].copy(), world_from_file)
        rows = rasteriser.upload(plain)
        pairs = [(rasteriser.picture(rows, camera), photo) for camera, photo in zip(cameras, photos, strict=True)]
        likeness = np.mean([cv2.matchTemplate(*pair, cv2.TM_CCOEFF_NORMED).item() for pair in pairs])
        psnr = np.mean([cv2.PSNR(*pair) for pair in pairs])
        placements.append(Placement(name, world_from_file, float(likeness), float(psnr)))
    return max(placements, key=lambda one: one.likeness)
