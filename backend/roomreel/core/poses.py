"""Stacks of rigid poses (N, 4, 4): making, moving and comparing them."""

import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Bools, Floats


def poses_from(positions: Floats, rotations: Rotation) -> Floats:
    """(N, 4, 4) from (N, 3) and N rotations."""
    poses = np.tile(np.eye(4), (len(positions), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = rotations.as_matrix(), positions
    return poses


def rotations_of(poses: Floats) -> Rotation:
    return Rotation.from_matrix(poses[:, :3, :3])


def moved(poses: Floats, residual: Floats) -> Floats:
    """Poses (..., 4, 4) after a shift and a rotation vector each, (..., 6) in the world's axes."""
    result = poses.astype(float)
    result[..., :3, :3] = Rotation.from_rotvec(residual[..., 3:]).as_matrix() @ poses[..., :3, :3]
    result[..., :3, 3] += residual[..., :3]
    return result


def pose_gaps(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Metres and radians between each pair of poses."""
    return np.linalg.norm(b[:, :3, 3] - a[:, :3, 3], axis=1), (rotations_of(b) * rotations_of(a).inv()).magnitude()


def is_rigid(poses: Floats) -> Bools:
    """Whether each pose is finite, with no scale, shear or mirroring."""
    turns = np.nan_to_num(poses[:, :3, :3], posinf=0, neginf=0)
    square = np.abs(turns @ turns.mT - np.eye(3)).max(axis=(1, 2)) < 1e-3
    return np.asarray(square & (np.linalg.det(turns) > 0) & np.isfinite(poses).all(axis=(1, 2)))
