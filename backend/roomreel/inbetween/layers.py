"""A photo as another camera would see it.

The splat rasteriser settles what hides what: each pixel is a flat splat whose colour is its plane. The picture is then
read from the photo itself through those planes, which keeps it as sharp as the photo.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Bools, Floats, Pixels, unit
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within
from roomreel.inbetween.filling import fill
from roomreel.inbetween.segments import pixel_grid
from roomreel.inbetween.surface import Surface, carry, inside, planes_in, rays_of, sample
from roomreel.splats import gaussians as layout
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Rasteriser

_UNIT = 10.0
"""Metres for each unit of the surface, which keeps all of it beyond the rasteriser's near limit."""
_FARTHEST = 1e4
_RADIUS_PX = 0.5
_FEATHER = 0.06
"""The share of a photo's side over which it gives way to the other."""


@dataclass(frozen=True, eq=False)
class Layer:
    colours: Floats
    """(height, width, 3)"""
    seen: Bools
    real: Bools
    """Seen, and not painted over a passer-by."""
    nearness: Floats
    merit: Floats
    """How well the photo shows each pixel, from 0 to 1: less at its border, and on passers-by."""
    trust: Floats
    sky: Floats
    """From 0 to 1."""
    backdrop: Floats | None
    """The photo's sky, carried on behind everything."""
    fineness: Floats
    """The logarithm of how many of the photo's pixels span one of the frame's."""


@dataclass(frozen=True, eq=False)
class Source:
    pixels: Pixels
    surface: Surface
    slip: Floats
    """(height, width, 2) in the surface's pixels: how far from each detail the surface lays the other photo's."""
    merit: Floats
    clear: Bools
    splats: Floats
    span: float
    """The planes' largest component, by which they are packed into colours."""

    @classmethod
    def of(cls, pixels: Pixels, clear: Bools, surface: Surface, slip: Floats) -> Self:
        # An edge's blurred pixels belong to the nearer side, or they would stay behind as an outline.
        planes, nearness = surface.planes.copy(), surface.nearness
        nearest = nearness + 1.5 / np.float32(surface.camera.lens[0])
        for shift, axis in ((1, 0), (-1, 0), (1, 1), (-1, 1)):
            index = np.clip(np.arange(nearness.shape[axis]) + shift, 0, nearness.shape[axis] - 1)
            nearer = nearness.take(index, axis) > 1.08 * nearest
            planes[nearer] = surface.planes.take(index, axis)[nearer]
        surface = Surface(surface.camera, planes, np.asarray(cv2.blur(surface.trust, (9, 9))), surface.sky)
        size, span = surface.camera.size, float(np.abs(planes).max()) + 1e-6
        grid = pixel_grid(size)
        border = (np.minimum(grid, size - grid) / (_FEATHER * max(size))).clip(0, 1).prod(axis=2)
        merit = border * np.maximum(cv2.blur(clear.astype(np.float32), (5, 5)) * 2 - 1, 1e-3)
        return cls(pixels, surface, slip, merit.astype(np.float32), clear, _splats(surface, span), span)

    def layer(self, camera: Camera, share: float, rasteriser: Rasteriser) -> Layer:
        """What `camera` sees from `share` of the way to the other photo."""
        own, pose = self.surface.camera, self.surface.camera.camera_from_world @ camera.world_from_camera
        pose[:3, 3] *= _UNIT
        coarse = Camera(pose, camera.lens, camera.size).resized(fit_within(camera.size, 2 * max(own.size)))
        drawn = rasteriser.download(rasteriser.render(rasteriser.upload(self.splats), coarse))
        image = cv2.resize(cv2.merge(list(drawn[:4])), camera.size)
        planes = (image[..., :3] / np.maximum(image[..., 3:], 1e-6) - 1) * np.float32(self.span)
        rays = rays_of(camera)
        nearness = np.maximum(np.einsum("ijk,ijk->ij", planes_in(planes, own, camera), rays), 0)
        xy, theirs = carry(rays, nearness, camera, own)
        # Between a near and a far splat lies a mixed plane, which leads to some other part of the photo.
        astray = np.abs(sample(self.surface.nearness, xy) - theirs) * np.float32(np.linalg.norm(pose[:3, 3]) / _UNIT)
        seen = (image[..., 3] > 0.4) & inside(xy, own) & (astray * own.lens[0] < 2.5)
        seen = (
            cv2.morphologyEx(seen.view(np.uint8), cv2.MORPH_OPEN, np.ones((2 * (max(camera.size) // 400) + 1,) * 2)) > 0
        )
        zoom = np.float32(np.divide(self.pixels.shape[1::-1], own.size))
        places = (xy - np.float32(share) * sample(self.slip, xy, cv2.INTER_LINEAR)) * zoom
        across, down = (cv2.Sobel(places, -1, k, 1 - k) / 8 for k in (1, 0))
        area = np.abs(across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0])
        return Layer(
            self._read(places, float(np.median(area[seen])) ** 0.5 if seen.any() else 1),
            seen,
            seen & (sample(self.clear.view(np.uint8), xy) > 0),
            nearness,
            sample(self.merit, xy, cv2.INTER_LINEAR) * seen,
            sample(self.surface.trust, xy),
            sample(self.surface.sky.astype(np.float32), xy, cv2.INTER_LINEAR),
            self._backdrop(rays, camera),
            np.log(np.clip(area, 0.02, 1)) / 2,
        )

    @cached_property
    def _sky(self) -> Floats | None:
        inner = cv2.erode(self.surface.sky.view(np.uint8), np.ones((3, 3)))
        known = cv2.resize(inner, self.pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
        return fill(self.pixels.astype(np.float32), known) if known.any() else None

    def _backdrop(self, rays: Floats, camera: Camera) -> Floats | None:
        if self._sky is None:
            return None
        own = self.surface.camera.resized((self.pixels.shape[1], self.pixels.shape[0]))
        places = carry(rays, np.zeros(rays.shape[:2], np.float32), camera, own)[0]
        return sample(self._sky, places, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)

    def _read(self, places: Floats, shrink: float) -> Floats:
        """A photo that shows much smaller is first blurred, or its detail would shimmer."""
        blur = 0.4 * np.sqrt(max(shrink**2 - 1.5, 0))
        pixels = cv2.GaussianBlur(self.pixels, (0, 0), blur) if blur else self.pixels
        return sample(pixels, places, cv2.INTER_CUBIC).astype(np.float32)


def _splats(surface: Surface, span: float) -> Floats:
    """In the camera's own axes. Each covers its pixel, and so is longer down its plane's slope."""
    rays, planes = rays_of(surface.camera).reshape(-1, 3), surface.planes.reshape(-1, 3)
    depths = _UNIT / np.maximum(surface.nearness.reshape(-1, 1), 1 / _FARTHEST)
    directions = unit(rays)
    normals = unit(planes + directions * np.float32(1 / _FARTHEST))
    level = unit(np.cross(normals, directions + np.array([1e-4, 2e-4, 0], np.float32)))
    slant = np.maximum(np.abs((normals * directions).sum(axis=1)), 0.08)
    rows = Gaussians.from_points(
        rays * depths, np.zeros(3, np.uint8), _RADIUS_PX * depths / surface.camera.lens[0]
    ).rows
    rows[:, layout.LOG_SCALE] -= np.log(np.column_stack([np.ones_like(slant), slant, np.full_like(slant, 10)]))
    frames = np.stack([level, np.cross(normals, level), normals], axis=2)
    rows[:, layout.WXYZ] = Rotation.from_matrix(frames, assume_valid=True).as_quat(scalar_first=True)
    rows[:, layout.BASE_COLOUR] = (planes / span + 0.5) / layout.SH_0
    return rows
