"""A splat file loaded on a device, ready to draw any camera."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.progress import Progress
from roomreel.splats.device import Device, choose_rasteriser
from roomreel.splats.exposure import Meter
from roomreel.splats.formats.ply import read_ply


@dataclass(frozen=True, eq=False)
class Planes:
    """One render, in float32."""

    colour: Floats
    """(height, width, 3) sRGB over black, so already multiplied by alpha. White is 1, and nothing is clipped."""
    alpha: Floats
    """(height, width), from 0 where nothing is to 1."""
    depth: Floats
    """(height, width): metres along the optical axis, as the mean of what shows in the pixel, or 0 if nothing does."""


class Renderer:
    """Use one from one thread at a time. Its results belong to the caller."""

    def __init__(self, splats: Path, device: Device, progress: Progress) -> None:
        self._rasteriser = choose_rasteriser(device, progress)
        gaussians = read_ply(splats)
        self._rows, self._meter = self._rasteriser.upload(gaussians.rows), Meter.beside(splats, gaussians)

    def picture(self, camera: Camera) -> Pixels:
        return self._rasteriser.picture(self._rows, camera, self._meter.tone(camera))

    def planes(self, camera: Camera) -> Planes:
        planes = self._rasteriser.download(self._rasteriser.render(self._rows, camera, tone=self._meter.tone(camera)))
        alpha = planes[3].clip(0, 1)
        depth = np.divide(planes[4], alpha, out=np.zeros_like(alpha), where=alpha > 0)
        return Planes(np.dstack(list(planes[:3])), alpha, depth)
