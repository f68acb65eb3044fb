"""A posed pinhole camera, in the conventions that the whole backend uses."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roomreel.core.arrays import Floats, Size


@dataclass(frozen=True, eq=False)
class Camera:
    """The world is in metres with Z up. The camera's x points right, y down and z forward."""

    world_from_camera: Floats
    """(4, 4), a rotation and a translation."""
    lens: Floats
    """fx, fy, cx, cy in pixels. As in COLMAP, the centre of the top left pixel is at (0.5, 0.5)."""
    size: Size

    @property
    def position(self) -> Floats:
        return self.world_from_camera[:3, 3]

    @property
    def camera_from_world(self) -> Floats:
        return np.linalg.inv(self.world_from_camera)

    @property
    def calibration(self) -> Floats:
        """(3, 3), from the camera's axes to pixels."""
        fx, fy, cx, cy = self.lens
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixels (N, 2) and depths (N,) of world points (N, 3)."""
        local = (points - self.position) @ self.world_from_camera[:3, :3]
        return local[:, :2] / local[:, 2:] * self.lens[:2] + self.lens[2:], local[:, 2]

    def unproject(self, pixels: Floats, depths: Floats) -> Floats:
        """World points (N, 3) at `depths` (N,) along the optical axis, behind `pixels` (N, 2)."""
        local = np.column_stack([(pixels - self.lens[2:]) / self.lens[:2], np.ones(len(pixels))]) * depths[:, None]
        points: Floats = local @ self.world_from_camera[:3, :3].T + self.position
        return points

    def resized(self, size: Size) -> Self:
        """The camera of this picture stretched to `size`."""
        return replace(self, lens=self.lens * np.tile(np.divide(size, self.size), 2), size=size)

    def reframed(self, size: Size) -> Self:
        """The camera of the largest centred crop with the shape of `size`, scaled to `size`."""
        lens = self.lens * np.divide(size, self.size).max()
        lens[2:] += (size - np.multiply(self.size, lens[0] / self.lens[0])) / 2
        return replace(self, lens=lens, size=size)
