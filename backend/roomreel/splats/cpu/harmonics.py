"""Real spherical harmonics of degree 1 to 3, in the order and signs of splat files."""

from roomreel.splats.cpu.maths import Triple
from roomreel.splats.cpu.simd import Vec, inline, outer

_A = 0.4886025119029199
_B0, _B1, _B2 = 1.0925484305920792, 0.31539156525252005, 0.5462742152960396
_C0, _C1, _C2 = 0.5900435899266435, 2.890611442640554, 0.4570457994644658
_C3, _C4 = 0.3731763325901154, 1.445305721320277


@inline
def basis(direction: Triple, degree: int) -> tuple[Vec, ...]:
    """The 15 functions at a unit direction, with zeros above `degree`."""
    x, y, z = direction
    xx, yy, zz = x * x, y * y, z * z
    first = (-_A * y, _A * z, -_A * x)
    second = (_B0 * x * y, -_B0 * y * z, _B1 * (2 * zz - xx - yy), -_B0 * x * z, _B2 * (xx - yy))
    third = (
        -_C0 * y * (3 * xx - yy),
        _C1 * x * y * z,
        -_C2 * y * (4 * zz - xx - yy),
        _C3 * z * (2 * zz - 3 * xx - 3 * yy),
        -_C2 * x * (4 * zz - xx - yy),
        _C4 * z * (xx - yy),
        -_C0 * x * (xx - 3 * yy),
    )
    functions: tuple[Vec, ...] = first + outer(second, (1.0 * (degree > 1),)) + outer(third, (1.0 * (degree > 2),))
    return functions


@inline
def basis_gradient(direction: Triple, w: tuple[Vec, ...]) -> Triple:
    """The gradient in x, y and z of the 15 functions' sum, weighted by `w`."""
    x, y, z = direction
    xx, yy, zz, xy, xz, yz = x * x, y * y, z * z, x * y, x * z, y * z
    d_x = -_A * w[2] + _B0 * (y * w[3] - z * w[6]) + 2 * x * (_B2 * w[7] - _B1 * w[5])
    d_y = -_A * w[0] + _B0 * (x * w[3] - z * w[4]) - 2 * y * (_B2 * w[7] + _B1 * w[5])
    d_z = _A * w[1] - _B0 * (y * w[4] + x * w[6]) + 4 * _B1 * z * w[5]
    d_x += _C1 * yz * w[9] - _C0 * (6 * xy * w[8] + 3 * (xx - yy) * w[14]) + xz * (2 * _C4 * w[13] - 6 * _C3 * w[11])
    d_y += _C1 * xz * w[9] + _C0 * (6 * xy * w[14] - 3 * (xx - yy) * w[8]) - yz * (2 * _C4 * w[13] + 6 * _C3 * w[11])
    d_z += _C1 * xy * w[9] + 3 * _C3 * (2 * zz - xx - yy) * w[11] + _C4 * (xx - yy) * w[13]
    d_x += _C2 * (2 * xy * w[10] - (4 * zz - 3 * xx - yy) * w[12])
    d_y += _C2 * (2 * xy * w[12] - (4 * zz - xx - 3 * yy) * w[10])
    d_z -= 8 * _C2 * (yz * w[10] + xz * w[12])
    return d_x, d_y, d_z
