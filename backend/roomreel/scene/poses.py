"""The cameras of a capture while they are being solved, and the rays through their pixels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pycolmap

from roomreel.core.arrays import Floats, Size
from roomreel.scene.features import SEARCH_SIZE


@dataclass(frozen=True, eq=False)
class Poses:
    """One row per frame. Only the frames that tracks pass through are really placed."""

    cameras: list[pycolmap.Camera]
    rotations: Floats
    """(N, 3, 3), world from camera."""
    positions: Floats
    depths: Floats
    """(N,) the usual distance to what each frame shows."""
    skews: Floats
    """(N, 3) rolling shutter: how far the view turns while the sensor is read, as a rotation vector."""

    @classmethod
    def unplaced(cls, cameras: list[pycolmap.Camera]) -> Self:
        count = len(cameras)
        return cls(
            cameras, np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3)), np.ones(count), np.zeros((count, 3))
        )

    def placing(self, poses: dict[int, pycolmap.Rigid3d]) -> Self:
        """With these frames moved to COLMAP's camera-from-world poses."""
        rotations, positions = self.rotations.copy(), self.positions.copy()
        for frame, pose in poses.items():
            rotations[frame], positions[frame] = pose.inverse().rotation.matrix(), pose.inverse().translation
        return replace(self, rotations=rotations, positions=positions)

    def rays(self, xy: list[Floats]) -> list[Floats]:
        """Each frame's features as unit directions in the world."""
        return [rays(self.cameras[k], points, self.skews[k]) @ self.rotations[k].T for k, points in enumerate(xy)]

    def tolerances(self) -> Floats:
        """Each frame's error in radians that a true match can have."""
        return np.array([tolerance(camera) / camera.mean_focal_length() for camera in self.cameras])


def tolerance(camera: pycolmap.Camera) -> float:
    """The error in pixels that a true match can have."""
    return float(max(2.0, 2.5 * max(camera.width, camera.height) / SEARCH_SIZE))


def readout_time(xy: Floats, size: Size) -> Floats:
    """(..., 1) from -0.5 to 0.5. A sensor is read line by line, and its lines run along its long side."""
    axis = int(size[0] >= size[1])
    return np.asarray(xy[..., axis, None] / size[axis] - 0.5)


def rays(camera: pycolmap.Camera, xy: Floats, skew: Floats | None = None) -> Floats:
    """(N, 3) unit vectors in the camera's axes, as they lie halfway through the readout."""
    plane = np.column_stack([np.nan_to_num(camera.cam_from_img(xy.reshape(-1, 2))), np.ones(len(xy))])
    if skew is not None and skew.any():
        plane -= np.cross(skew * readout_time(xy, (camera.width, camera.height)), plane)
    return np.asarray(plane / np.linalg.norm(plane, axis=1, keepdims=True))


def misses(first: Floats, second: Floats, step: Floats) -> Floats:
    """The angle by which pairs of unit rays (N, 3) fail to meet in front of two cameras that are `step` apart."""
    if not step.any():
        return np.asarray(np.linalg.norm(first - second, axis=1))
    step = step / np.linalg.norm(step)
    along_first, along_second = first @ step, second @ step
    sine = np.sqrt(np.maximum(1 - (along_first**2 + along_second**2) / 2, 1e-6))
    x, y, z = step
    off_plane = np.abs(np.einsum("ij,ij->i", first @ [[0, -z, y], [z, 0, -x], [-y, x, 0]], second))
    return np.asarray(np.maximum(off_plane, along_second - along_first) / sine)
