"""Resampling a picture from any COLMAP camera model to a pinhole with no empty border."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import pycolmap

from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.images import fit_within, resize
from roomreel.scene.poses import rays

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
        along = np.linspace(0, 1, 65)
        sides = [np.column_stack([along, np.full(65, edge)]) for edge in (0, 1)]
        border = np.concatenate(sides + [side[:, ::-1] for side in sides]) * np.subtract(size, 1) + 0.5

        def in_source(xy: Floats, zoom: float) -> Floats:
            ahead = np.column_stack([(xy - centre) / (focal * zoom), np.ones(len(xy))])
            return np.asarray(source.img_from_cam(ahead) * scale)

        zoom, lookup = 1.0, None
        if not np.abs(in_source(border, 1.0) - border).max() < _NEGLIGIBLE_PX:
            low, zoom = max(1.0, float((np.abs(border - centre) / focal).max()) / _MAX_TANGENT), 8.0
            for _ in range(20):
                middle = (low + zoom) / 2
                found = in_source(border, middle)
                low, zoom = (
                    (low, middle) if ((found >= 0.5) & (found <= np.subtract(size, 0.5))).all() else (middle, zoom)
                )
            # The mapping is smooth, so every 8th pixel is exact enough.
            cells = -(-np.array(size) // 8) + 4
            coarse = (_pixel_centres((cells[0], cells[1])) - 2) * 8
            shift = (in_source(coarse.reshape(-1, 2), zoom).reshape(coarse.shape) - coarse).astype(np.float32)
            fine = np.asarray(cv2.resize(shift, None, fx=8, fy=8))[16 : 16 + size[1], 16 : 16 + size[0]]
            lookup = (_pixel_centres(size) - 0.5 + fine).astype(np.float32)
        pinhole = pycolmap.Camera(model="PINHOLE", width=size[0], height=size[1], params=[*focal * zoom, *centre])
        return cls(source, pinhole, lookup)

    @property
    def size(self) -> Size:
        return self.pinhole.width, self.pinhole.height

    def picture(self, pixels: Pixels, skew: Floats | None = None) -> Pixels:
        """`skew` straightens what a rolling shutter has bent."""
        pixels, lookup = resize(pixels, self.size), self.lookup
        if skew is not None and skew.any():
            lookup = _pixel_centres(self.size).astype(np.float32) - 0.5 if lookup is None else lookup
            coarse = _pixel_centres((32, 32)).reshape(-1, 2) * self.size / 32
            shift = self.pinhole.img_from_cam(rays(self.pinhole, coarse, -skew)) - coarse
            lookup = lookup + cv2.resize(shift.reshape(32, 32, 2).astype(np.float32), self.size)
        if lookup is None:
            return pixels
        return np.asarray(
            cv2.remap(pixels, lookup[..., 0], lookup[..., 1], cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
        )

    def points(self, xy: Floats, skew: Floats | None = None) -> Floats:
        return np.asarray(self.pinhole.img_from_cam(rays(self.source, xy, skew)))


def _pixel_centres(size: Size) -> Floats:
    return np.stack(np.meshgrid(np.arange(size[0]), np.arange(size[1])), axis=-1) + 0.5
