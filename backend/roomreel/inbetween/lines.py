"""Straight edges, and the three directions at right angles that most of a building's edges follow."""

import cv2
import numpy as np

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera

_MOST = 150
_TRIALS = 400


def find_lines(pixels: Pixels, shortest: float = 0.025) -> Floats:
    """(N, 2, 2): the ends of the longest straight edges. `shortest` is a share of the picture's longest side."""
    found = cv2.createLineSegmentDetector(scale=0.6, quant=1.0).detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))[0]
    ends = np.reshape([] if found is None else found, (-1, 2, 2)) + 0.5
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    longest = np.argsort(-lengths)[:_MOST]
    return np.asarray(ends[longest[lengths[longest] > shortest * max(pixels.shape)]], float)


def straying(lines: Floats, camera: Camera, directions: Floats) -> Floats:
    """(N, ...): the pixels by which each line's ends miss running along each of the world's `directions` (..., 3)."""
    vanishing = directions.reshape(-1, 3) @ (camera.calibration @ camera.world_from_camera[:3, :3].T).T
    middle, half = lines.mean(axis=1), (lines[:, 1] - lines[:, 0]) / 2
    x, y = (vanishing[:, k] - middle[:, k, None] * vanishing[:, 2] for k in (0, 1))
    across = (half[:, :1] * y - half[:, 1:] * x) / (np.hypot(x, y) + 1e-9)
    return np.asarray(np.abs(across).reshape(len(lines), *directions.shape[:-1]))


def find_axes(lines: list[Floats], cameras: list[Camera]) -> Floats:
    """(3, 3), a direction a row. Two edges propose the first, and a third edge the second."""
    rays = np.concatenate(
        [
            camera.unproject(own.reshape(-1, 2), np.ones(2 * len(own))) - camera.position
            for own, camera in zip(lines, cameras, strict=True)
        ]
    )
    normals = np.cross(rays[0::2], rays[1::2])
    if len(normals) < 3:
        return np.eye(3)
    lengths, random = np.linalg.norm(normals, axis=1), np.random.default_rng(0)
    a, b, c = random.choice(normals, (3, _TRIALS), p=lengths / lengths.sum()) + random.normal(0, 1e-7, (3, _TRIALS, 3))
    first = np.cross(a, b)
    second = np.cross(first, c)
    trials = np.stack([first, second, np.cross(first, second)], axis=1)
    trials /= np.linalg.norm(trials, axis=2, keepdims=True)
    misses = np.concatenate([straying(own, camera, trials) for own, camera in zip(lines, cameras, strict=True)])
    return np.asarray(trials[(lengths @ (1 / (1 + misses.min(axis=2) ** 2))).argmax()])
