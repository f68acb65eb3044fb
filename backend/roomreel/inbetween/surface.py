"""What a photo shows, as a plane for every pixel, and where that puts each pixel in another camera.

A plane is the vector p, in a camera's axes, for which the inverse depth along the ray (x, y, 1) is p . (x, y, 1).
Zero is the sky. Planes keep straight edges straight, and carry on across blank walls and out of the other photo's view.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.inbetween.segments import pixel_grid


@dataclass(frozen=True, eq=False)
class Surface:
    camera: Camera
    planes: Floats
    """(height, width, 3)"""
    trust: Floats
    """(height, width), from 0 for a guess to 1 for detail that the other photo confirms."""
    sky: Bools

    @cached_property
    def nearness(self) -> Floats:
        """(height, width): the inverse depth."""
        return np.asarray(np.maximum(np.einsum("ijk,ijk->ij", self.planes, rays_of(self.camera)), 0))

    def seen_from(self, other: Camera) -> tuple[Floats, Floats]:
        """Each pixel's place (height, width, 2) and inverse depth in `other`."""
        return carry(rays_of(self.camera), self.nearness, self.camera, other)

    def shared_with(self, other: "Surface", tolerance: float = 2.0) -> Bools:
        """The pixels that come back to within `tolerance` of where they were, by way of the other surface."""
        there = self.seen_from(other.camera)[0]
        back = sample(other.seen_from(self.camera)[0], there, cv2.INTER_LINEAR)
        zoom = np.abs(cv2.Sobel(there[..., 0], -1, 1, 0) * cv2.Sobel(there[..., 1], -1, 0, 1)) ** 0.5 / 8
        allowed = tolerance / np.clip(zoom, 0.3, 1)
        missed = back - pixel_grid(self.camera.size)
        return np.asarray(inside(there, other.camera) & (np.hypot(missed[..., 0], missed[..., 1]) < allowed))

    def overlay(self, image: Pixels, other: "Surface") -> Pixels:
        """An image of the other surface's size, laid over this one."""
        return np.asarray(sample(image, self.seen_from(other.camera)[0], cv2.INTER_LINEAR), np.uint8)


def rays_of(camera: Camera, xy: Floats | None = None) -> Floats:
    """(..., 3) in the camera's axes and one unit deep, through the pixels `xy` or through all."""
    xy = pixel_grid(camera.size) if xy is None else xy
    rays = np.ones((*xy.shape[:-1], 3), np.float32)
    for k in (0, 1):
        rays[..., k] = (xy[..., k] - float(camera.lens[2 + k])) / float(camera.lens[k])
    return rays


def carry(rays: Floats, nearness: Floats, source: Camera, target: Camera) -> tuple[Floats, Floats]:
    """Pixels (..., 2) and inverse depths in `target`. What lies behind it lands far outside its picture."""
    matrix = (target.calibration @ (target.camera_from_world @ source.world_from_camera)[:3]).astype(np.float32)
    turned = (matrix[:, :3] @ rays.reshape(-1, 3).T).reshape(3, *rays.shape[:-1])
    x, y, z = (turned[k] + nearness * matrix[k, 3] for k in range(3))
    ahead, z = z > 1e-4, np.maximum(z, 1e-4)
    return np.stack([np.where(ahead, x / z, -1e4), y / z], axis=-1, dtype=np.float32), nearness / z


def planes_in(planes: Floats, source: Camera, target: Camera) -> Floats:
    """The planes (..., 3) of one camera in another's axes."""
    pose = (source.camera_from_world @ target.world_from_camera).astype(np.float32)
    distance = 1 - planes @ pose[:3, 3:]
    return np.asarray(planes @ pose[:3, :3] / np.where(np.abs(distance) < 1e-6, np.float32(1e-6), distance))


def inside(xy: Floats, camera: Camera) -> Bools:
    x, y = xy[..., 0], xy[..., 1]
    return np.asarray((x >= 0) & (y >= 0) & (x <= camera.size[0]) & (y <= camera.size[1]))


def sample(
    image: cv2.typing.MatLike, xy: Floats, method: int = cv2.INTER_NEAREST, border: int = cv2.BORDER_REPLICATE
) -> Floats:
    """The image at the pixels `xy` (rows, columns, 2), in the image's own type."""
    places = np.clip(xy - 0.5, -30_000, 30_000, dtype=np.float32)
    return np.asarray(cv2.remap(image, places, None, method, borderMode=border))
