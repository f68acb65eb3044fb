"""The photos as training sees them: on the device, at the size that the schedule has reached."""

from dataclasses import dataclass
from typing import Self

from scipy.ndimage import minimum_filter

from roomreel.capture.masks import read_mask
from roomreel.core.arrays import Pixels, Size
from roomreel.core.cameras import Camera
from roomreel.core.images import resize
from roomreel.scene.model import View
from roomreel.splats.rasteriser import SSIM_WINDOW, Array, Rasteriser


@dataclass(frozen=True, eq=False)
class Target:
    camera: Camera
    photo: Array
    """(3, height, width) uint8"""
    mask: Array | None
    """(height, width), true where the photo counts."""

    @classmethod
    def of(cls, view: View, photo: Pixels, size: Size, rasteriser: Rasteriser) -> Self:
        # SSIM carries a masked pixel's error as far as its window reaches.
        mask = view.mask and rasteriser.upload(minimum_filter(read_mask(view.mask, size), 2 * SSIM_WINDOW))
        return cls(view.camera.resized(size), rasteriser.upload(resize(photo, size).transpose(2, 0, 1)), mask)
