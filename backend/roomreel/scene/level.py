"""Finding up and the run of the walls, from straight lines in the photos and flat patches of depth."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Floats
from roomreel.core.images import fit_within, read_image
from roomreel.core.progress import Progress
from roomreel.scene.model import View
from roomreel.scene.stereo import DepthMap

_MAX_VIEWS = 40
_MIN_LINES = 30
_TILTS_TRIED = 30
_PATCH = 32
_PATCH_WEIGHT = 0.3
"""A flat patch counts as much as a line of this length in radians."""


def level_rotation(views: Sequence[View], maps: Sequence[DepthMap], progress: Progress) -> Floats:
    """The (3, 3) rotation that makes Z point up and, where there are walls, X and Y run along them."""
    lines = map_threads("Levelling", _line_planes, views[:: len(views) // _MAX_VIEWS + 1], progress)
    cameras = np.array([view.camera.world_from_camera[:3, :3] for view in views])
    patches = [_patch_directions(one, usual_up(cameras)) for one in maps[:: len(maps) // _MAX_VIEWS + 1]]
    return rotation_from_lines(np.concatenate(lines + patches), cameras)


def usual_up(world_from_cameras: Floats, pitch_weight: float = 0.02) -> Floats:
    """People pitch a camera freely but seldom roll it. The mean pitch settles only what a straight walk leaves open."""
    right, down = world_from_cameras[:, :, 0], world_from_cameras[:, :, 1].mean(axis=0)
    up = -np.linalg.solve(right.T @ right / len(right) + pitch_weight * np.eye(3), down)
    return np.asarray(up / np.linalg.norm(up))


def _patch_directions(one: DepthMap, up: Floats) -> Floats:
    """Directions that are square to an axis, as a line's are: two within a floor, a wall's normal, and that raised."""
    rows, columns = (side // _PATCH for side in one.depth.shape)
    tiles = one.points()[: rows * _PATCH, : columns * _PATCH].reshape(rows, _PATCH, columns, _PATCH, 3)
    patches = tiles.swapaxes(1, 2).reshape(-1, _PATCH**2, 3)
    patches = patches[np.isfinite(patches[:, :, 0]).mean(axis=1) > 0.7]
    patches = np.nan_to_num(patches - np.nanmean(patches, axis=1, keepdims=True))
    _, spread, axes = np.linalg.svd(patches, full_matrices=False)
    axes = axes[spread[:, 2] < 0.1 * spread[:, 1]]
    lying = np.abs(axes[:, 2] @ up) > 0.7
    directions = np.vstack([axes[lying, :2].reshape(-1, 3), axes[~lying, 2], (axes[~lying, 2] + up) / 2**0.5])
    return np.column_stack([directions, np.full(len(directions), _PATCH_WEIGHT)])


def rotation_from_lines(lines: Floats, world_from_cameras: Floats) -> Floats:
    """`lines` (N, 4) has the normal of the plane through each image line and its camera, and the line's weight."""
    guess = Rotation.align_vectors([[0, 0, 1]], [usual_up(world_from_cameras)])[0]
    if len(lines) < _MIN_LINES:
        return np.asarray(guess.as_matrix())
    normals, weights = lines[:, :3], lines[:, 3]

    def support(axes: Floats, tolerance: float, weights: Floats) -> Floats:
        some = slice(None, None, len(lines) // 1500 + 1)
        return np.asarray(np.exp(-((axes @ normals[some].T / tolerance) ** 2)) @ weights[some])

    tilts = np.radians(np.mgrid[-24:25:1.5, -24:25:1.5, 0:1].reshape(3, -1).T)
    tilted = Rotation.from_rotvec(tilts) * guess
    ups = tilted.as_matrix()[:, 2]
    rolls = ((ups @ world_from_cameras[:, :, 0].T) ** 2).mean(axis=1)
    prior = np.exp(-(tilts**2).sum(axis=1) / np.radians(35) ** 2 - rolls / np.radians(8) ** 2)
    standing, options = support(ups, 0.025, weights), []
    for index in np.argsort(-standing * prior)[:_TILTS_TRIED].tolist():
        # An upright line fits any wall that points at it, so it has no say in how the walls run.
        lying = weights * (np.abs(normals @ ups[index]) > 0.05)
        turned = Rotation.from_rotvec(np.radians(np.arange(0, 90, 1.5))[:, None] * [0, 0, 1]) * tilted[index]
        along = support(turned.as_matrix()[:, :2], 0.025, lying).sum(axis=1)
        options.append(((standing[index] + along.max()) * prior[index], turned[int(along.argmax())], lying))
    _, rotation, lying = max(options, key=lambda option: option[0])
    for tolerance in np.geomspace(0.03, 0.008, 12):
        turned_normals = rotation.apply(normals)
        axis = np.where(lying > 0, np.abs(turned_normals[:, :2]).argmin(axis=1), 2)
        residual = turned_normals[np.arange(len(axis)), axis]
        weight = weights * np.where(axis == 2, 1, 0.3) / (1 + (residual / tolerance) ** 2) ** 2
        jacobian = np.cross(turned_normals, np.eye(3)[axis])
        step = np.linalg.solve((jacobian.T * weight) @ jacobian + 1e-6 * np.eye(3), -(jacobian.T * weight) @ residual)
        rotation = Rotation.from_rotvec(step) * rotation
    return np.asarray(rotation.as_matrix())


def _line_planes(view: View) -> Floats:
    camera = view.camera.resized(fit_within(view.camera.size, 640))
    grey = cv2.cvtColor(read_image(view.file, camera.size), cv2.COLOR_RGB2GRAY)
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    ends = np.reshape([] if found is None else found, (-1, 2)) + 0.5
    rays = camera.unproject(ends, np.ones(len(ends))) - camera.position
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    normals = np.cross(rays[::2], rays[1::2])
    length = np.linalg.norm(normals, axis=1, keepdims=True)
    return np.asarray(np.hstack([normals / np.maximum(length, 1e-9), length])[length[:, 0] * camera.lens[0] > 20])
