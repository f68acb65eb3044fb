"""Judges splats on photos that they were not trained on."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.files import atomic
from roomreel.core.images import read_image, write_image
from roomreel.scene.model import View
from roomreel.splats.rasteriser import SSIM_C1, SSIM_C2, SSIM_TAPS, SSIM_WINDOW
from roomreel.splats.schedule import Effort


class Scores(BaseModel):
    """Means over the held-out photos, from the 8-bit images."""

    photos: int
    psnr: float
    ssim: float


def held_out(views: Sequence[View], every: int | None) -> list[View]:
    """Every `every`-th view in name order, starting with the first."""
    return sorted(views, key=lambda view: view.name)[::every] if every else []


def score(draw: Callable[[Camera], Pixels], views: Sequence[View], effort: Effort, folder: Path) -> Scores:
    """Write `folder/{render,photo}/NAME.png` and compare them."""
    figures = []
    with atomic(folder) as draft:
        for view in views:
            size = effort.size_of(view)
            render, photo = draw(view.camera.resized(size)), read_image(view.file, size)
            write_image((draft / "render" / view.name).with_suffix(".png"), render)
            write_image((draft / "photo" / view.name).with_suffix(".png"), photo)
            figures.append((cv2.PSNR(render, photo), ssim(render, photo)))
    return Scores(photos=len(views), **dict(zip(("psnr", "ssim"), np.mean(figures, axis=0), strict=True)))


def ssim(a: Pixels, b: Pixels) -> float:
    """SSIM with the usual Gaussian window, over the windows that lie inside the picture."""

    def mean(image: Floats) -> Floats:
        edge = SSIM_WINDOW // 2
        return np.asarray(cv2.sepFilter2D(image, -1, SSIM_TAPS, SSIM_TAPS), np.float64)[edge:-edge, edge:-edge]

    x, y = a / 255, b / 255
    means, mixed = mean(x) ** 2 + mean(y) ** 2, mean(x) * mean(y)
    pattern = (2 * (mean(x * y) - mixed) + SSIM_C2) / (mean(x * x + y * y) - means + SSIM_C2)
    return float(np.mean((2 * mixed + SSIM_C1) / (means + SSIM_C1) * pattern))
