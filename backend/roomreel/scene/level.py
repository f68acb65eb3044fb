"""Finding which way is up, and which way the walls run, from the straight lines in the photos."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Floats
from roomreel.core.images import fit_within, read_image
from roomreel.core.progress import Progress
from roomreel.scene.model import View

_MAX_VIEWS = 40
_MIN_LINES = 30


def level_rotation(views: Sequence[View], progress: Progress) -> Floats:
    """The (3, 3) rotation that makes Z point up and, where there are walls, X and Y run along them."""
    lines = map_threads("Levelling", _line_planes, views[:: len(views) // _MAX_VIEWS + 1], progress)
    return rotation_from_lines(
        np.concatenate(lines), np.array([view.camera.world_from_camera[:3, :3] for view in views])
    )


def rotation_from_lines(lines: Floats, world_from_cameras: Floats) -> Floats:
    """`lines` (N, 4) has the normal of the plane through each image line and its camera, and the line's weight."""
    right, down = world_from_cameras[:, :, 0], world_from_cameras[:, :, 1].mean(axis=0)
    # People pitch a camera freely but seldom roll it. The mean pitch settles only what a straight walk leaves open.
    up = -np.linalg.solve(right.T @ right / len(right) + 0.02 * np.eye(3), down)
    guess = Rotation.align_vectors([[0, 0, 1]], [up])[0]
    if len(lines) < _MIN_LINES:
        return np.asarray(guess.as_matrix())
    normals, weights = lines[:, :3], lines[:, 3]

    def support(axes: Floats, tolerance: float) -> Floats:
        some = slice(None, None, len(lines) // 1500 + 1)
        return np.asarray(np.exp(-((axes @ normals[some].T / tolerance) ** 2)) @ weights[some])

    tilts = np.radians(np.mgrid[-24:25:1.5, -24:25:1.5, 0:1].reshape(3, -1).T)
    tilted = Rotation.from_rotvec(tilts) * guess
    prior = np.exp(-(tilts**2).sum(axis=1) / np.radians(45) ** 2)
    upright = tilted[int((support(tilted.as_matrix()[:, 2], 0.025) * prior).argmax())]
    turned = Rotation.from_rotvec(np.radians(np.arange(90))[:, None] * [0, 0, 1]) * upright
    rotation = turned[int(support(turned.as_matrix()[:, :2], 0.02).sum(axis=1).argmax())]
    for tolerance in np.geomspace(0.03, 0.008, 12):
        turned_normals = rotation.apply(normals)
        axis = np.abs(turned_normals).argmin(axis=1)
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
    return np.asarray(np.hstack([normals / np.maximum(length, 1e-9), length])[length[:, 0] > 0.04])
