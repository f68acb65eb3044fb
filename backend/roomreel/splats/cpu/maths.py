"""Elementary functions on vectors, and algebra on triples of them."""

from roomreel.splats.cpu.simd import Vec, dot, inline, magnitude, where

Triple = tuple[Vec, Vec, Vec]


@inline
def minimum(a: Vec, b: Vec) -> Vec:
    return where(a < b, a, b)


@inline
def maximum(a: Vec, b: Vec) -> Vec:
    return where(a > b, a, b)


@inline
def clamp(a: Vec, low: Vec, high: Vec) -> Vec:
    return minimum(maximum(a, low), high)


@inline
def exp(x: Vec) -> Vec:
    """Good to 1e-5 from -24 to 12, and constant outside: the series of exp(x / 64), squared six times."""
    t = clamp(x, -24.0, 12.0) * (1 / 64)
    y = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))))))
    for _ in range(6):
        y = y * y
    return y


@inline
def log_sigmoid(x: Vec) -> Vec:
    small = exp(0 - magnitude(x))
    s = small / (2 + small)  # log(1 + small) is 2 atanh(s).
    t = s * s
    return minimum(x, 0.0) - 2 * s * (1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11))))))


@inline
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def mix(p: Vec, a: Triple, q: Vec, b: Triple) -> Triple:
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@inline
def times(matrix: tuple[Vec, ...], a: Triple) -> Triple:
    """A row-major 3 x 3 matrix times a column."""
    return dot(matrix[0:3], a), dot(matrix[3:6], a), dot(matrix[6:9], a)


@inline
def transposed_times(matrix: tuple[Vec, ...], a: Triple) -> Triple:
    return dot(matrix[0:9:3], a), dot(matrix[1:9:3], a), dot(matrix[2:9:3], a)
