"""Build surfaces from grids of points: rounded boxes, turned shapes, tubes and cloth."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sample_home.boxes import Array, Box, Frame, Span
from sample_home.models.finishes import Finish, Painter, Texture


@dataclass(frozen=True)
class Patch:
    """Grids of quads. The normals follow the direction of rising rows crossed with columns."""

    points: Array  # (..., rows, columns, 3)
    normals: Array  # (..., rows, columns, 3)
    uv: Array  # (..., rows, columns, 2)
    finish: Finish


@dataclass(frozen=True)
class Sketch:
    """Collects patches and bulbs in world space, drawn in coordinates of its own."""

    rng: np.random.Generator
    rotation: Array = field(default_factory=lambda: np.eye(3))
    origin: Array = field(default_factory=lambda: np.zeros(3))
    patches: list[Patch] = field(default_factory=list)
    bulbs: list[Array] = field(default_factory=list)

    def at(
        self, x: float = 0, y: float = 0, z: float = 0, *, tilt: float = 0, roll: float = 0, spin: float = 0
    ) -> "Sketch":
        """The same drawing from another origin, turned by degrees about x, y and then z."""
        turn = Rotation.from_euler("xyz", (tilt, roll, spin), degrees=True).as_matrix()
        return replace(self, rotation=self.rotation @ turn, origin=self.origin + self.rotation @ (x, y, z))

    def within(self, frame: Frame) -> "Sketch":
        return self.at(*frame.origin, spin=90 * frame.turns)

    def pick(self, options: Sequence[str]) -> str:
        return options[int(self.rng.integers(len(options)))]

    def unique(self, painter: Painter, width: float, height: float, roughness: float = 1) -> Finish:
        """A finish with an image of its own, fitted to a surface of that size."""
        texture = Texture(painter, (width, height), int(self.rng.integers(2**31)), fitted=True)
        return Finish(roughness=roughness, texture=texture)

    def bulb(self, z: float) -> None:
        self.bulbs.append(self.at(z=z).origin)

    def surface(self, points: Array, finish: Finish) -> None:
        """A smooth sheet through a (rows, columns, 3) grid."""
        steps = [np.gradient(points, axis=axis) for axis in (0, 1)]
        lengths = [np.linalg.norm(step, axis=-1).cumsum(axis) for axis, step in enumerate(steps)]
        self._add(points, np.cross(steps[0], steps[1]), np.stack(lengths, -1), finish)

    def flakes(self, centres: Array, size: float, finish: Finish) -> None:
        """A small diamond, turned at random, at each of (N, 3) centres."""
        turns = Rotation.from_quat(self.rng.normal(size=(len(centres), 4))).as_matrix()
        diamond = size * np.array([[(-1, 0, 0), (0, 0.6, 0)], [(0, -0.6, 0), (1, 0, 0)]])
        points = centres[:, None, None] + diamond @ turns[:, None]
        self._add(points, np.broadcast_to(turns[:, None, None, 2], points.shape), points[..., :2], finish)

    def sheet(self, x: Array, y: Array, finish: Finish) -> None:
        """A flat shape at z = 0 through a grid of x and y, with its texture laid on unbent."""
        points = np.stack(np.broadcast_arrays(x, y, 0), -1)
        self._add(points, np.broadcast_to([0.0, 0, 1], points.shape), points[..., :2], finish)

    def panel(self, x: Span, y: float, z: Span, finish: Finish) -> None:
        """A flat upright rectangle that faces +y."""
        self.surface(np.array([[(a, y, b) for b in z] for a in x[::-1]]), finish)

    def box(self, x: Span, y: Span, z: Span, finish: Finish, bevel: float = 0.004) -> None:
        """A box with rounded edges. Wood grain runs along each face's longer side."""
        box = Box(x, y, z)
        low, high = np.sort(box.corners, axis=0)
        radius = min(bevel, 0.499 * box.size.min())
        inset = radius * np.array([0, 0.55, 1] if radius > 0.012 else [0, 1] if radius else [0])
        ticks = [np.r_[a + inset, b - inset[::-1]] for a, b in zip(low, high, strict=True)]
        for axis, sign in product(range(3), (-1, 1)):
            u, v = ((axis + 1) % 3, (axis + 2) % 3)[::sign]
            flat = np.empty((len(ticks[u]), len(ticks[v]), 3))
            flat[..., axis] = (high if sign > 0 else low)[axis]
            flat[..., u], flat[..., v] = ticks[u][:, None], ticks[v]
            core = flat.clip(low + radius, high - radius)
            normals = _unit(flat - core + 1e-9 * sign * np.eye(3)[axis])
            fitted = finish.texture is not None and finish.texture.fitted
            order = sorted((u, v)) if fitted else sorted((u, v), key=lambda a: low[a] - high[a])
            self._add(core + radius * normals, normals, flat[..., order], finish)

    def turned(self, profile: ArrayLike, finish: Finish, stretch: float = 1, square: float = 2) -> None:
        """Spin (radius, z) points about z. `stretch` scales x; `square` above 2 squares it off."""
        radius, z = np.asarray(profile, dtype=float).T
        # Extra rings near each corner keep the faces between corners flat-shaded.
        along = np.unique((np.arange(len(z))[:, None] + (-0.1, 0.1)).clip(0, len(z) - 1))
        radius, z = (np.interp(along, np.arange(len(z)), values) for values in (radius, z))
        angle = np.linspace(0, 2 * np.pi, 49 if radius.max() > 0.12 else 21)[:, None]
        cos, sin = np.cos(angle), np.sin(angle)
        radius = radius / (abs(cos) ** square + abs(sin) ** square) ** (1 / square)
        self.surface(np.stack(np.broadcast_arrays(stretch * radius * cos, radius * sin, z), -1), finish)

    def tube(self, path: ArrayLike, radius: float | Sequence[float], finish: Finish) -> None:
        """A round rod along a path, with one radius or one for each point."""
        centres = np.asarray(path, dtype=float)
        tangent = _unit(np.gradient(centres, axis=0))
        side = _unit(np.cross(tangent, np.eye(3)[np.abs(tangent).max(0).argmin()]))
        angle = np.linspace(0, 2 * np.pi, 9)[:, None, None]
        ring = np.cos(angle) * side + np.sin(angle) * np.cross(tangent, side)
        self.surface(centres + np.reshape(radius, (-1, 1)) * ring, finish)

    def cushion(self, width: float, height: float, thickness: float, finish: Finish) -> None:
        """A plump cushion standing on its lower seam, facing +y."""
        ticks = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 15))
        u, v = np.meshgrid(ticks, ticks, indexing="ij")
        puff = thickness / 2 * ((1 - u**2) * (1 - v**2)).clip(0) ** 0.4
        x, z = u * (0.93 + 0.07 * v**2) * width / 2, (1 + v * (0.93 + 0.07 * u**2)) * height / 2
        for side in (-1, 1):
            self.surface(np.stack([x, side * puff, z], -1), finish)

    def _add(self, points: Array, normals: Array, metres: Array, finish: Finish) -> None:
        uv = metres - metres.reshape(-1, 2).min(0)
        if texture := finish.texture:
            extent = uv.reshape(-1, 2).max(0)
            spare = (texture.metres - extent).clip(0) * self.rng.random(2)
            uv = uv / extent if texture.fitted else (uv + spare) / texture.metres
        turn = self.rotation.T
        self.patches.append(Patch(points @ turn + self.origin, _unit(normals) @ turn, uv, finish))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-15))
