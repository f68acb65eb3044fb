"""Moves splats into another frame, so that a camera moved with them sees the same picture."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import sph_harm_y

from roomreel.core.arrays import Floats
from roomreel.core.similarity import Similarity
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.checks import pieces


def move(rows: Floats, by: Similarity) -> None:
    """Move the splats in place. The similarity may mirror."""
    move_piece = mover(by, layout.degree_of(rows.shape[1]))
    for piece in pieces(len(rows)):
        move_piece(rows[piece])


def mover(by: Similarity, degree: int) -> Callable[[Floats], None]:
    """A function that moves a few splats in place."""
    # An ellipsoid is its own image through its centre, so a mirroring turns it as its negative does.
    turn = Rotation.from_matrix(by.rotation * np.sign(np.linalg.det(by.rotation)))
    w, x, y, z = turn.as_quat(scalar_first=True)
    product = np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]], np.float32)
    mixing = np.kron(_harmonics_mixing(by.rotation, degree), np.eye(3)).astype(np.float32)

    def move_piece(piece: Floats) -> None:
        piece[:, layout.MEAN] = by.points(piece[:, layout.MEAN])
        piece[:, layout.LOG_SCALE] += np.log(by.scale)
        piece[:, layout.WXYZ] = piece[:, layout.WXYZ] @ product
        piece[:, layout.sh_columns(degree)] = piece[:, layout.sh_columns(degree)] @ mixing

    return move_piece


def _harmonics_mixing(rotation: Floats, degree: int) -> Floats:
    """The matrix that takes a row of coefficients to the row with the same colours in rotated directions.

    Each degree's functions span the same space after a rotation, so a fit on enough directions is exact.
    """
    directions = np.random.default_rng(0).normal(size=(64, 3))
    mixing = np.linalg.lstsq(_harmonics(directions @ rotation.T), _harmonics(directions))[0]
    count = degree * (degree + 2)
    return np.asarray(mixing.T[:count, :count].round(12))


def _harmonics(directions: Floats) -> Floats:
    """(N, 15): the real functions of degree 1 to 3, in the order and signs of splat files."""
    x, y, z = directions.T[:, :, None]
    degree, order = np.array([(d, m) for d in (1, 2, 3) for m in range(-d, d + 1)]).T
    values = sph_harm_y(degree, abs(order), np.arctan2(np.hypot(x, y), z), np.arctan2(y, x))
    return np.asarray(np.where(order < 0, values.imag, values.real) * np.where(order, np.sqrt(2), 1))
