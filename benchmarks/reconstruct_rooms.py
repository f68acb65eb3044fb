"""Rooms made of patterned boxes, ray-cast in milliseconds, for captures whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.images import write_image
from roomreel.scene.poses import rays

Corner = tuple[float, float, float]

CAMERA = pycolmap.Camera(model="PINHOLE", width=320, height=240, params=[200, 200, 160, 120])
CEILING = 2.6
_TEXELS_PER_METRE = 64
_DRAW_DISTANCE = 9


@dataclass(frozen=True)
class Box:
    low: Corner
    high: Corner
    pattern: int
    """Boxes with the same pattern and size look the same."""
    blank: bool = False
    mirror: bool = False


def room(x: float, length: float, pattern: int, *, z: float = 0, doors: str = "", blank: bool = False) -> list[Box]:
    """A furnished room from `x` to `x + length` and from y = -2 to 2, with doorways in the "w" or "e" wall."""
    east, top = x + length, z + CEILING
    shell: list[tuple[Corner, Corner]] = [
        ((x, -2.1, z), (east, -2, top)),
        ((x, 2, z), (east, 2.1, top)),
        ((x, -2, top), (east, 2, top + 0.1)),
    ]
    for side, at in (("w", x), ("e", east - 0.05)):
        gap = 0.6 * (side in doors)
        shell += [((at, -2, z), (at + 0.05, -gap, top)), ((at, gap, z), (at + 0.05, 2, top))]
    things: list[tuple[Corner, Corner]] = [((x, -2, z - 0.1), (east, 2, z))]
    for k, at in enumerate(np.arange(x + 0.5, east - 1, 1.2).tolist()):
        near, far = (1.3, 2) if k % 2 else (-2, -1.4)
        things.append(((at, near, z), (at + 0.8, far, z + (0.8, 1.9, 1.2)[k % 3])))
    return [Box(a, b, 100 * pattern + k, blank and k < len(shell)) for k, (a, b) in enumerate(shell + things)]


def pose(position: Sequence[float], heading: float, pitch: float = -10) -> Floats:
    """World from camera, looking `heading` degrees anticlockwise from +X."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xz", [pitch - 90, heading - 90], degrees=True).as_matrix()
    matrix[:3, 3] = position
    return matrix


def walk(start: float, end: float, count: int, *, z: float = 1.45, sway: float = 45) -> list[Floats]:
    """Along X, weaving a little and looking from side to side."""
    return [pose((x, 0.3 * np.sin(1.3 * x), z), sway * np.sin(1.6 * x)) for x in np.linspace(start, end, count)]


def render(
    boxes: Sequence[Box], world_from_camera: Floats, camera: pycolmap.Camera = CAMERA, skew: Floats | None = None
) -> Pixels:
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1).reshape(-1, 2) + 0.5
    directions = (world_from_camera[:3, :3] @ rays(camera, pixels, skew).T).astype(np.float32)
    eye = world_from_camera[:3, 3]
    near = [box for box in boxes if np.linalg.norm(np.clip(eye, box.low, box.high) - eye) < _DRAW_DISTANCE]
    return _trace(near, eye[:, None].astype(np.float32), directions, (camera.height, camera.width))


def photograph(folder: Path, boxes: Sequence[Box], poses: Sequence[Floats], camera: pycolmap.Camera = CAMERA) -> Path:
    for number, world_from_camera in enumerate(poses):
        write_image(folder / f"{number:04}.jpg", render(boxes, world_from_camera, camera))
    return folder


def _trace(boxes: Sequence[Box], origins: Floats, directions: Floats, shape: tuple[int, int]) -> Pixels:
    lows, highs = (np.array([getattr(box, end) for box in boxes], np.float32) for end in ("low", "high"))
    inverse = 1 / np.where(directions == 0, np.float32(1e-9), directions)
    distance, hit = np.full(directions.shape[1], 1e3, np.float32), np.zeros(directions.shape[1], int)
    for index, (low, high) in enumerate(zip(lows[:, :, None], highs[:, :, None], strict=True)):
        one, other = (low - origins) * inverse, (high - origins) * inverse
        enter = np.minimum(one, other).max(axis=0)
        closer = (enter > 1e-3) & (enter < distance) & (enter <= np.maximum(one, other).min(axis=0))
        distance[closer], hit[closer] = enter[closer], index
    points = origins + directions * distance
    local = points - lows[hit].T
    axis = np.minimum(np.abs(local), np.abs(points - highs[hit].T)).argmin(axis=0)
    shifts = np.array([np.random.default_rng(box.pattern).uniform(0, 2048, 2) for box in boxes], np.float32)[hit].T
    u, v = np.where([axis == 0, axis == 2], local[1], local[::2]) * _TEXELS_PER_METRE + shifts
    image = cv2.remap(_patterns(), u.reshape(shape), v.reshape(shape), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    colours = np.asarray(image, np.uint8).reshape(-1, 3)
    blank = np.array([box.blank for box in boxes])[hit] | (distance > _DRAW_DISTANCE + 3)
    colours[blank] = (190 + 15 * axis[blank])[:, None]
    if (shiny := np.array([box.mirror for box in boxes])[hit]).any():
        bounced = directions * np.where(np.arange(3)[:, None] == axis, -1, 1).astype(np.float32)
        colours[shiny] = _trace([box for box in boxes if not box.mirror], points, bounced, shape).reshape(-1, 3)[shiny]
    return colours.reshape(*shape, 3)


@cache
def _patterns() -> Pixels:
    random = np.random.default_rng(0)
    layers = (cv2.resize(random.random((n, n, 1), np.float32), (2048, 2048), interpolation=2) for n in (90, 230, 560))
    tint = cv2.resize(random.random((40, 40, 3), np.float32), (2048, 2048))
    return np.asarray(np.clip(np.sum(list(layers), axis=0)[:, :, None] * 95 + tint * 70 - 50, 0, 255), np.uint8)
