"""Blender's camera axes and lens shift, to and from the backend's poses and pinhole lenses.

A Blender camera looks down its -z with y up; the backend's looks down +z with y down. Both have Z up in the world.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from roomreel_protocol.messages import Array, Size

from ..errors import TourError

_FLIP = np.diag([1.0, -1.0, -1.0, 1.0])
_SENSOR_MM = 36.0


def matrix_from_pose(world_from_camera: Array) -> Array:
    """The matrices (..., 4, 4), relative to the root, of Blender cameras at the backend's poses."""
    matrices: Array = world_from_camera @ _FLIP
    return matrices


def pose_from_matrix(camera_matrix: Array, root_matrix: Array) -> Array:
    """The backend's pose (4, 4) of a Blender camera, from its world matrix and that of the scene's root."""
    if np.linalg.det(camera_matrix) <= 0 or np.linalg.det(root_matrix) <= 0:
        raise TourError("The camera or the home's root is mirrored or has a scale of 0. Give both a positive scale.")
    # Blender's view takes no notice of the camera's own scale.
    unscaled = camera_matrix / np.append(np.linalg.norm(camera_matrix[:3, :3], axis=0), 1)
    pose: Array = np.linalg.solve(root_matrix, unscaled) @ _FLIP
    left, stretch, right = np.linalg.svd(pose[:3, :3])
    if stretch[0] > stretch[2] * 1.001:
        raise TourError("The home's root or the camera's parent is stretched. Scale it equally along X, Y and Z.")
    pose[:3, :3] = left @ right
    return pose


def euler_angles(matrices: Array) -> Array:
    """Blender's XYZ angles (N, 3) for a run of matrices (N, 4, 4), with no jump of a whole turn."""
    x, z = np.arctan2(matrices[:, 2, 1], matrices[:, 2, 2]), np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])
    return np.unwrap(np.column_stack([x, -np.arcsin(matrices[:, 2, 0].clip(-1, 1)), z]), axis=0)


def tilted(matrix: Array, lens: "Lens") -> Array:
    """A camera's matrix, turned up or down to face what its lens shift puts in the middle of the picture."""
    angle = np.arctan(lens.shift_y * lens.sensor_width / lens.lens)
    turn = np.eye(4)
    turn[1:3, 1:3] = (np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))
    return matrix @ turn


def pinhole_of_projection(projection: Array, size: Size) -> Array:
    """fx, fy, cx, cy for a picture of `size` that fills a view with this perspective matrix."""
    half = np.divide(size, 2)
    return np.concatenate([half * projection.diagonal()[:2], half * (1 + projection[:2, 2] * (-1, 1))])


@dataclass(frozen=True)
class Lens:
    """The settings of a perspective camera that decide where a point lands, under their names in Blender."""

    lens: float
    shift_x: float
    """In units of the side of the picture that the sensor fits, like `shift_y`."""
    shift_y: float
    sensor_fit: str
    sensor_width: float
    sensor_height: float

    @classmethod
    def from_pinhole(cls, pinhole: Array, size: Size) -> Self:
        """The lens that equals `pinhole` (fx, fy, cx, cy) at `size`, with pixels of `pixel_aspect(pinhole)`."""
        (fx, fy, cx, cy), (width, height) = pinhole.tolist(), size
        return cls(
            lens=fx / width * _SENSOR_MM,
            shift_x=(width / 2 - cx) / width,
            shift_y=(cy - height / 2) / fy * fx / width,
            sensor_fit="HORIZONTAL",
            sensor_width=_SENSOR_MM,
            sensor_height=_SENSOR_MM * (height / fy) / (width / fx),
        )

    @classmethod
    def of(cls, camera_data: object) -> Self:
        return cls(*(getattr(camera_data, field.name) for field in fields(cls)))

    def apply(self, camera_data: object) -> None:
        for name, value in vars(self).items():
            setattr(camera_data, name, value)

    def pinhole(self, size: Size, pixel_aspect: tuple[float, float]) -> Array:
        """fx, fy, cx, cy in pixels, for a picture of `size`."""
        extent = np.multiply(size, pixel_aspect)
        fitted = {"HORIZONTAL": extent[0], "VERTICAL": extent[1], "AUTO": extent.max()}[self.sensor_fit]
        # Automatic fit uses the sensor's width even for the height of a tall picture.
        sensor = self.sensor_height if self.sensor_fit == "VERTICAL" else self.sensor_width
        pixels_per_unit = fitted / np.array(pixel_aspect)
        centre = np.divide(size, 2) + pixels_per_unit * (-self.shift_x, self.shift_y)
        return np.concatenate([pixels_per_unit * self.lens / sensor, centre])


def pixel_aspect(pinhole: Array) -> tuple[float, float]:
    """A scene's pixel aspect for a lens whose fx and fy differ. Blender allows no value under 1."""
    fx, fy = pinhole[:2].tolist()
    return max(fx, fy) / fx, max(fx, fy) / fy
