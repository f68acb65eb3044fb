"""A change of frame that keeps shapes: a rotation, a uniform scale and a shift."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera


@dataclass(frozen=True, eq=False)
class Similarity:
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    scale: float = 1.0
    offset: Floats = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_matrix(cls, matrix: Floats) -> Self:
        """From three or four rows of four. Raises ValueError if they shear, mirror or flatten."""
        scale = float(np.cbrt(np.linalg.det(matrix[:3, :3])))
        if not (scale > 0 and np.allclose(matrix[:3, :3] @ matrix[:3, :3].T / scale**2, np.eye(3), atol=0.01)):
            raise ValueError("it is not a rotation, a uniform scale and a shift")
        return cls(matrix[:3, :3] / scale, scale, matrix[:3, 3])

    @property
    def matrix(self) -> Floats:
        """(3, 4)"""
        return np.column_stack([self.rotation * self.scale, self.offset])

    @property
    def inverse(self) -> Self:
        return type(self)(self.rotation.T, 1 / self.scale, -self.offset @ self.rotation / self.scale)

    def __matmul__(self, first: "Similarity") -> Self:
        return type(self)(self.rotation @ first.rotation, self.scale * first.scale, self.points(first.offset))

    def points(self, points: Floats) -> Floats:
        return points @ self.rotation.T * self.scale + self.offset

    def camera(self, camera: Camera) -> Camera:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self.rotation @ camera.world_from_camera[:3, :3], self.points(camera.position)
        return replace(camera, world_from_camera=pose)
