"""The camera's move between two joined photos, and its frames."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within, resize
from roomreel.inbetween.compose import Frame, compose
from roomreel.inbetween.course import Course
from roomreel.inbetween.join import Join
from roomreel.inbetween.layers import Source
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.segments import pixel_grid
from roomreel.inbetween.surface import Surface, sample
from roomreel.scene.guided import even_detail
from roomreel.splats.rasteriser import Rasteriser

_MOST_SLIP_PX = 6.0
_TIGHTENINGS = 0.0, 0.1, 0.22, 0.4
_ZOOM_PRICE = 0.1


@dataclass(frozen=True, eq=False)
class Move:
    sources: tuple[Source, Source]
    course: Course

    @classmethod
    def of(cls, photos: tuple[Photo, Photo], join: Join, ends: tuple[Camera, Camera]) -> Self:
        first, second = (
            Source.of(photo.pixels, photo.clear(surface.camera.size), surface, _slip(photo, surface, other, theirs))
            for photo, surface, other, theirs in zip(
                photos, join.surfaces, photos[::-1], join.surfaces[::-1], strict=True
            )
        )
        return cls((first, second), Course(*ends, join.subject))

    def tightened(self, rasteriser: Rasteriser) -> Self:
        """Where the lens changes or the camera circles, with the least zoom that hides what neither photo shows.

        A plain move keeps its lens, since a zoom would make it look unsteady.
        """
        first, second = (source.surface.camera.size for source in self.sources)
        if first == second and not self.course.orbit:
            return self
        options = [replace(self, course=replace(self.course, tightening=amount)) for amount in _TIGHTENINGS]
        costs = [option.smeared(rasteriser) + _ZOOM_PRICE * option.course.tightening for option in options]
        return options[int(np.argmin(costs))]

    def smeared(self, rasteriser: Rasteriser) -> float:
        """The usual share of a frame that has to be guessed."""
        small = fit_within(self.course.first.size, 200)
        frames = (self.frame(share, rasteriser, self.course.camera(share).resized(small)) for share in (0.3, 0.5, 0.7))
        return float(np.mean([frame.smeared for frame in frames]))

    def frame(self, share: float, rasteriser: Rasteriser, camera: Camera | None = None) -> Frame:
        camera = camera or self.course.camera(share)
        first, second = (
            s.layer(camera, own, rasteriser) for s, own in zip(self.sources, (share, 1 - share), strict=True)
        )
        towards = self.course.second.world_from_camera[0, 2] >= 0
        return compose(first, second, share, np.linspace(-1, 1, camera.size[0], dtype=np.float32) * (2 * towards - 1))


def _slip(photo: Photo, surface: Surface, other: Photo, theirs: Surface) -> Floats:
    """The few pixels by which planes miss a curve or a lens's distortion. Smooth, so that edges do not ripple."""
    laid, shared = surface.overlay(resize(other.pixels, theirs.camera.size), theirs), surface.shared_with(theirs, 4)
    own, laid = even_detail(resize(photo.pixels, surface.camera.size), 6), even_detail(laid, 6)
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = solver.calc(own, np.where(shared, laid, own), None)  # type: ignore[call-overload]
    moved = sample(laid, pixel_grid(surface.camera.size) + flow, cv2.INTER_LINEAR)
    fits = cv2.blur(cv2.absdiff(own, moved), (9, 9)) < 22
    weight = (shared & fits & (np.linalg.norm(flow, axis=2) < _MOST_SLIP_PX)).astype(np.float32)
    total, weight = (cv2.GaussianBlur(image, (0, 0), 5) for image in (flow * weight[..., None], weight))
    return np.asarray(total / (weight[..., None] + np.float32(0.05)))
