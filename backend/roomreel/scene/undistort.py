"""Resampling a picture from any COLMAP camera model to a pinhole with no empty border."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import pycolmap

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.images import fit_within, resize

_NEGLIGIBLE_PX = 0.2
_MAX_TANGENT = 2.0
"""A fisheye is cropped to 127 degrees, beyond which a pinhole spends most of its pixels on the corners."""


@dataclass(frozen=True, eq=False)
class Undistortion:
    source: pycolmap.Camera
    pinhole: pycolmap.Camera
    lookup: Floats | None
    """(height, width, 2): where each pixel lies in the source, once that is scaled to the pinhole's size."""

    @classmethod
    def from_camera(cls, source: pycolmap.Camera, longest: int) -> Self:
        """Keep the picture's shape and principal point, and zoom in just enough to fill it."""
        full = source.width, source.height
        size = fit_within(full, longest)
        scale = np.divide(size, full)
        focal, centre = np.diag(source.calibration_matrix())[:2] * scale, source.calibration_matrix()[:2, 2] * scale
        pixels = np.stack(np.meshgrid(np.arange(size[0]), np.arange(size[1])), axis=-1) + 0.5
        border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])

        def in_source(xy: Floats, zoom: float) -> Floats:
            rays = np.column_stack([(xy - centre) / (focal * zoom), np.ones(len(xy))])
            return np.asarray(source.img_from_cam(rays) * scale)

        zoom, lookup = 1.0, None
        if not np.abs(in_source(border, 1.0) - border).max() < _NEGLIGIBLE_PX:
            low, zoom = max(1.0, float((np.abs(border - centre) / focal).max()) / _MAX_TANGENT), 8.0
            for _ in range(20):
                middle = (low + zoom) / 2
                found = in_source(border, middle)
                low, zoom = (
                    (low, middle) if ((found >= 0.5) & (found <= np.subtract(size, 0.5))).all() else (middle, zoom)
                )
            lookup = (in_source(pixels.reshape(-1, 2), zoom) - 0.5).reshape(pixels.shape).astype(np.float32)
        pinhole = pycolmap.Camera(model="PINHOLE", width=size[0], height=size[1], params=[*focal * zoom, *centre])
        return cls(source, pinhole, lookup)

    def picture(self, pixels: Pixels) -> Pixels:
        pixels = resize(pixels, (self.pinhole.width, self.pinhole.height))
        if self.lookup is None:
            return pixels
        x, y = self.lookup.transpose(2, 0, 1)
        return np.asarray(cv2.remap(pixels, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))

    def points(self, xy: Floats) -> Floats:
        return np.asarray(self.source.cam_from_img(xy) * self.pinhole.params[:2] + self.pinhole.params[2:])
