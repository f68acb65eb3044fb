"""The camera's way from one keyframe to the next."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.paths.spline import interpolate

_STEADY = np.array([np.log(2.0), np.radians(35), np.log(1.15)])
_ORBIT = np.array([np.log(3.0), np.radians(50), np.log(1.5)])
"""Changes in the subject's distance, the angle it is seen from and the focal length, between which an orbit sets in."""


@dataclass(frozen=True, eq=False)
class Course:
    """A constant slide, turn and zoom. Where that would lose the subject from view, the camera circles it."""

    first: Camera
    second: Camera
    subject: Floats | None
    """The middle of what both photos show, unless that has no distance."""
    tightening: float = 0.0
    """The share by which the lens is longer half-way, to keep out what neither photo shows."""

    @cached_property
    def orbit(self) -> float:
        """From 0 for a straight move to 1."""
        if self.subject is None:
            return 0.0
        one, other = self.first.position - self.subject, self.second.position - self.subject
        closer, longer = np.linalg.norm(one) / np.linalg.norm(other), self.first.lens[0] / self.second.lens[0]
        change = np.abs([np.log(closer), angle_at(self.subject, self.first, self.second), np.log(longer)])
        return float(np.clip(((change - _STEADY) / (_ORBIT - _STEADY)).max(), 0, 1))

    def camera(self, share: float) -> Camera:
        first, second = self.first, self.second
        [pose] = interpolate(
            np.arange(2.0), np.array([first.world_from_camera, second.world_from_camera]), np.r_[share]
        )
        lens = first.lens + share * (second.lens - first.lens)
        lens[:2] = first.lens[:2] ** (1 - share) * second.lens[:2] ** share
        if self.orbit and self.subject is not None:
            one, other = first.position - self.subject, second.position - self.subject
            arm = (_turn(one, other) ** share).apply(one) * (np.linalg.norm(other) / np.linalg.norm(one)) ** share
            pose[:3, 3] += self.orbit * (self.subject + arm - pose[:3, 3])
            start, end = (camera.project(self.subject[None])[0] for camera in (first, second))
            [wanted] = Camera(pose, lens, first.size).unproject(start + share * (end - start), np.ones(1))
            aim = _turn(wanted - pose[:3, 3], self.subject - pose[:3, 3]) ** self.orbit
            pose[:3, :3] = aim.as_matrix() @ pose[:3, :3]
        zoom, middle = 1 + self.tightening * 4 * share * (1 - share), np.r_[0, 0, np.divide(first.size, 2)]
        return replace(first, world_from_camera=pose, lens=middle + zoom * (lens - middle))


def angle_at(point: Floats, first: Camera, second: Camera) -> float:
    return float(_turn(first.position - point, second.position - point).magnitude())


def _turn(start: Floats, end: Floats) -> Rotation:
    return Rotation.align_vectors(end, start)[0]
