"""Axis-aligned boxes, and the quarter-turned frames in which they are laid out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Point = tuple[float, float, float]
Span = tuple[float, float]

_TOUCHING = 1e-6  # metres of overlap that rounding alone can cause


class Box(NamedTuple):
    """An interval in metres along each axis."""

    x: Span
    y: Span
    z: Span

    @classmethod
    def around(cls, points: ArrayLike) -> "Box":
        """The smallest box that holds the (N, 3) points."""
        rows = np.asarray(points)
        return cls(*zip(rows.min(0).tolist(), rows.max(0).tolist(), strict=True))

    @property
    def corners(self) -> Array:
        """(2, 3): the lowest corner, then the highest."""
        return np.array(self, dtype=np.float64).T

    @property
    def centre(self) -> Array:
        return np.asarray(self.corners.mean(axis=0))

    @property
    def size(self) -> Array:
        return np.asarray(np.ptp(self.corners, axis=0))

    def grown(self, x: float, y: float, z: float) -> "Box":
        """This box with a margin on both sides of each axis."""
        return Box(*((a - by, b + by) for (a, b), by in zip(self, (x, y, z), strict=True)))

    def overlaps(self, other: "Box") -> bool:
        """Whether the two share volume. Boxes that only touch do not."""
        return all(a < d - _TOUCHING and c < b - _TOUCHING for (a, b), (c, d) in zip(self, other, strict=True))

    def contains(self, other: "Box") -> bool:
        return all(a <= c + _TOUCHING and d <= b + _TOUCHING for (a, b), (c, d) in zip(self, other, strict=True))

    def without(self, holes: Iterable["Box"]) -> list["Box"]:
        """Disjoint boxes that fill what is left once the holes are cut out."""
        parts = [self]
        for hole in holes:
            parts = [rest for part in parts for rest in part._cut(hole)]
        return parts

    def _cut(self, hole: "Box") -> list["Box"]:
        if not self.overlaps(hole):
            return [self]
        parts, core = [], list(self)
        for axis, ((a, b), (c, d)) in enumerate(zip(self, hole, strict=True)):
            for low, high in ((a, c), (d, b)):
                if high - low > _TOUCHING:
                    core[axis] = (low, high)
                    parts.append(Box(*core))
            core[axis] = (max(a, c), min(b, d))
        return parts


def around(centre: float, width: float) -> Span:
    """The span of a given width about a centre."""
    return (centre - width / 2, centre + width / 2)


@dataclass(frozen=True)
class Frame:
    """Where a wall or a piece stands: x runs along its back, y out of its front, z up."""

    origin: Point
    turns: int = 0
    """Anticlockwise quarter turns. With none, the front faces the world's +y."""

    @property
    def rotation(self) -> Array:
        cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[self.turns % 4]
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], dtype=np.float64)

    def to_world(self, points: ArrayLike) -> Array:
        return np.asarray(np.asarray(points) @ self.rotation.T + self.origin)

    def box(self, x: Span, y: Span, z: Span) -> Box:
        """The world's box for spans given in this frame."""
        for _ in range(self.turns % 4):
            x, y = (-y[1], -y[0]), x
        return Box(*((a + o, b + o) for (a, b), o in zip((x, y, z), self.origin, strict=True)))

    def local(self, box: Box) -> Box:
        """A world box as this frame sees it."""
        return Box.around((box.corners - self.origin) @ self.rotation)

    def moved(self, x: float = 0, y: float = 0, z: float = 0, turns: int = 0) -> "Frame":
        """A frame at a point of this one, turned further."""
        east, north, up = self.to_world((x, y, z)).tolist()
        return Frame((east, north, up), (self.turns + turns) % 4)


def distances(points: Array, boxes: Sequence[Box]) -> Array:
    """(N, B) metres from each of N points to each box; zero inside it."""
    spans = np.array(boxes)  # (B, 3, 2)
    outside = np.maximum(spans[..., 0] - points[:, None], points[:, None] - spans[..., 1])
    return np.asarray(np.linalg.norm(outside.clip(min=0), axis=-1))


def ray_hits(origin: Array, directions: Array, boxes: Sequence[Box]) -> Array:
    """(N, B) multiples of each direction at which its ray enters each box; inf for a miss."""
    safe = np.where(directions == 0, 1e-12, directions)
    crossings = (np.array(boxes) - origin[:, None]) / safe[:, None, :, None]  # (N, B, 3, 2)
    enter, leave = crossings.min(-1).max(-1), crossings.max(-1).min(-1)
    return np.where((enter <= leave) & (enter > 0), enter, np.inf)
