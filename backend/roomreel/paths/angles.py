"""Camera rotations as a gimbal has them: heading, pitch and roll."""

import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats
from roomreel.core.poses import poses_from


def heading_of(poses: Floats) -> Floats:
    """Radians anticlockwise from +X. A view straight up or down takes it from the camera's right axis."""
    forward, right = poses[..., 0, 2] + 1j * poses[..., 1, 2], poses[..., 0, 0] + 1j * poses[..., 1, 0]
    heading: Floats = np.angle(np.where(np.abs(forward) > 0.2, forward, 1j * right))
    return heading


def pitch_of(poses: Floats) -> Floats:
    """Radians above the horizon."""
    pitch: Floats = np.arcsin(np.clip(poses[..., 2, 2], -1, 1))
    return pitch


def aimed(heading: Floats, pitch: Floats, roll: Floats | float = 0.0) -> Rotation:
    angles = np.broadcast_arrays(heading - np.pi / 2, pitch - np.pi / 2, roll)
    return Rotation.from_euler("ZXZ", np.stack(angles, axis=-1))


def turned(vectors: Floats, angle: Floats) -> Floats:
    """Vectors (..., 3) turned about Z."""
    flat = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * angle)
    return np.stack([flat.real, flat.imag, np.broadcast_to(vectors[..., 2], flat.shape)], axis=-1)


def angles_of(poses: Floats) -> Floats:
    """(N, 3): heading, pitch and roll. The reverse of `aimed`."""
    heading = np.where(np.abs(poses[:, 2, 2]) < 1 - 1e-9, np.arctan2(poses[:, 1, 2], poses[:, 0, 2]), heading_of(poses))
    rolled = aimed(heading, pitch_of(poses)).as_matrix().mT @ poses[:, :3, :3]
    return np.column_stack([heading, pitch_of(poses), np.arctan2(rolled[:, 1, 0], rolled[:, 0, 0])])


def without_roll(poses: Floats) -> Floats:
    """The same positions and lines of sight, with a level horizon."""
    return poses_from(poses[:, :3, 3], aimed(*angles_of(poses)[:, :2].T))
