"""A convex solid in the scene that is to be blurred: making one from a region, and where a camera sees it."""

from itertools import combinations

import cv2
import numpy as np
from scipy.spatial import Delaunay

from roomreel.core.arrays import Bools, Floats
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within
from roomreel.edit.privacy.blur import grown, shows
from roomreel.splats.gaussians import BASE_COLOUR, BLOCK, MEAN, Gaussians

_NEAR = 0.03
_IN_FRONT = 0.35
"""Metres by which something must be nearer than a solid to count as hiding it."""
_THICKNESS = 0.025
"""The least by which a lifted region reaches before and behind its surface, as a share of its distance."""
_SPLAT_MARGIN = 0.15


def outline_in(solid: Floats, camera: Camera) -> Floats | None:
    """In shares, if the solid (N, 3) is in or near the picture."""
    local = (solid - camera.position) @ camera.world_from_camera[:3, :3]
    crossings = (
        a + (b - a) * (_NEAR - a[2]) / (b[2] - a[2])
        for a, b in combinations(local, 2)
        if (a[2] > _NEAR) != (b[2] > _NEAR)
    )
    if len(ahead := np.array([*local[local[:, 2] > _NEAR], *crossings])) < 3:
        return None
    shares = ((ahead[:, :2] / ahead[:, 2:] * camera.lens[:2] + camera.lens[2:]) / camera.size).astype(np.float32)
    around = np.array([[-1, -1], [2, -1], [2, 2], [-1, 2]], np.float32)
    area, clipped = cv2.intersectConvexConvex(cv2.convexHull(shares * 1000), around * 1000)
    return np.asarray(clipped, float).reshape(-1, 2) / 1000 if area > 0 else None


def exposed(solid: Floats, camera: Camera, depth: Floats) -> Bools:
    """Where nothing lies clearly in front of the solid, for a small `depth` map in which 0 is unknown."""
    nearest = ((solid - camera.position) @ camera.world_from_camera[:3, 2]).min()
    clear = (depth == 0) | (depth > nearest - _IN_FRONT)
    return np.asarray(cv2.dilate(clear.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def is_seen(outline: Floats, clear: Bools) -> bool:
    mask = np.zeros(clear.shape, np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull((outline * clear.shape[::-1]).astype(np.int32)), (1,))
    return not shows(outline) or not mask.any() or bool((clear & (mask > 0)).any())


def lift(outline: Floats, camera: Camera, depth: Floats) -> Floats | None:
    """A slab about the surface that lies behind an outline, as thick as that surface is uneven."""
    rows, columns = np.nonzero(depth)
    if len(rows) < 12:
        return None
    xy = (np.column_stack([columns, rows]) + 0.5) / depth.shape[::-1]
    beyond = np.maximum(outline.min(axis=0) - xy, xy - outline.max(axis=0)).max(axis=1)
    near = np.argsort(beyond)[: max(int((beyond < 0).sum()), 12)]
    middle, nearness = outline.mean(axis=0), 1 / depth[rows[near], columns[near]]
    design = np.column_stack([xy[near] - middle, np.ones(len(near))])
    plane = np.linalg.solve(design.T @ design + np.diag([1e-4, 1e-4, 0]), design.T @ nearness)
    low, high = np.quantile(nearness - design @ plane, [0.1, 0.9]) + np.array([-1, 1]) * _THICKNESS * plane[2]
    corners = grown(outline, 0.1)
    own = (corners - middle) @ plane[:2] + plane[2]
    sides = (np.clip(own + offset, plane[2] / 3, plane[2] * 3) for offset in (low, high))
    return np.vstack([camera.unproject(corners * camera.size, 1 / side) for side in sides])


def small(camera: Camera) -> Camera:
    return camera.resized(fit_within(camera.size, 128))


def flatten(splats: Gaussians, solid: Floats) -> None:
    """Give all the splats in and just around a solid their mean colour."""
    margins = _SPLAT_MARGIN * np.vstack([np.eye(3), -np.eye(3)])
    within = Delaunay((solid[:, None] + margins).reshape(-1, 3)).find_simplex(splats.rows[:, MEAN]) >= 0
    if within.any():
        splats.rows[within, BASE_COLOUR] = splats.rows[within, BASE_COLOUR].mean(axis=0)
        splats.rows[within, BLOCK:] = 0
