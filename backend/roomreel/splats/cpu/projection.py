"""From 3D splats to their 2D footprints and back, 16 splats at a time with one in each lane."""

import math
from typing import NamedTuple

import numpy as np

from roomreel.splats.cpu.harmonics import basis, basis_gradient
from roomreel.splats.cpu.maths import Triple, clamp, cross, exp, log_sigmoid, maximum, mix, times, transposed_times
from roomreel.splats.cpu.simd import (
    LANE,
    LANES,
    Buffer,
    Vec,
    aligned,
    bits,
    dot,
    full,
    inline,
    kernel,
    load,
    load_columns,
    magnitude,
    outer,
    sqrt,
    store,
    store_columns,
    totals,
    where,
)
from roomreel.splats.cpu.threads import jobs
from roomreel.splats.gaussians import BLOCK, SH_0
from roomreel.splats.rasteriser import MIN_ALPHA, NEAR

CHUNK = 1024
"""Splats in one job."""
LOG_MIN_ALPHA = math.log(MIN_ALPHA)

# The columns of a footprint. At an offset (dx, dy) from its centre, log alpha is
# LOG_OPACITY + XX dx^2 + XY dx dy + YY dy^2. Its edge, where alpha falls to MIN_ALPHA, lies at
# dx = SLOPE dy +- sqrt(WIDE - NARROWING dy^2), is furthest right at dy = TIP, and fits within +-(REACH_X, REACH_Y).
X, Y, XX, XY, YY, LOG_OPACITY, RED, GREEN, BLUE, DEPTH, SLOPE, WIDE, NARROWING, TIP, REACH_X, REACH_Y = range(16)


class Eye(NamedTuple):
    """A camera in float32, as the kernels take it."""

    camera_from_world: tuple[np.float32, ...]
    """The rotation, row by row."""
    position: tuple[np.float32, ...]
    lens: tuple[np.float32, ...]
    width: int
    height: int
    dilation: np.float32


class _Shape(NamedTuple):
    offset: Triple
    """From the camera to the splat, in world axes."""
    depth: Vec
    tangents: tuple[Vec, Vec]
    """x / z and y / z."""
    clamped: tuple[Vec, Vec]
    """The same, held within 15% of the picture's size from its edges, where the linearisation is still sound."""
    wxyz: tuple[Vec, ...]
    inverse_norm: Vec
    axes: tuple[Vec, ...]
    """The splat's three axes in the world, each as long as its standard deviation."""
    jacobian: tuple[Triple, Triple]
    """Pixels across and down per metre in the world."""
    across: Triple
    down: Triple
    """Pixels across and down per axis of the splat."""
    variance: Triple
    """xx, xy and yy on screen."""
    inverse_determinant: Vec


@inline
def _shape(block: tuple[Vec, ...], eye: Eye) -> _Shape:
    fx, fy, cx, cy = eye.lens
    turn = eye.camera_from_world
    offset = (block[0] - eye.position[0], block[1] - eye.position[1], block[2] - eye.position[2])
    right, below, depth = times(turn, offset)
    nearness = 1 / depth
    u, v = right * nearness, below * nearness
    held_u = clamp(u, (-0.15 * eye.width - cx) / fx, (1.15 * eye.width - cx) / fx)
    held_v = clamp(v, (-0.15 * eye.height - cy) / fy, (1.15 * eye.height - cy) / fy)
    forward = (turn[6], turn[7], turn[8])
    row_x = mix(fx * nearness, (turn[0], turn[1], turn[2]), -fx * nearness * held_u, forward)
    row_y = mix(fy * nearness, (turn[3], turn[4], turn[5]), -fy * nearness * held_v, forward)

    inverse_norm = 1 / sqrt(dot(block[6:10], block[6:10]))
    w, x, y, z = wxyz = outer(block[6:10], (inverse_norm,))
    axes = (
        outer((0.5 - y * y - z * z, x * y + w * z, x * z - w * y), (2 * exp(block[3]),))
        + outer((x * y - w * z, 0.5 - x * x - z * z, y * z + w * x), (2 * exp(block[4]),))
        + outer((x * z + w * y, y * z - w * x, 0.5 - x * x - y * y), (2 * exp(block[5]),))
    )
    across, down = times(axes, row_x), times(axes, row_y)
    xx, yy = dot(across, across) + eye.dilation, dot(down, down) + eye.dilation
    area = cross(across, down)  # xx yy - xy^2 would cancel to nothing for a long thin splat.
    determinant = dot(area, area) + eye.dilation * (xx + yy - eye.dilation)
    variance = (xx, dot(across, down), yy)
    return _Shape(
        offset, depth, (u, v), (held_u, held_v), wxyz, inverse_norm, axes, (row_x, row_y), across, down, variance,
        1 / determinant,
    )  # fmt: skip


@inline
def _extent(shape: _Shape, log_opacity: Vec, eye: Eye) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """The centre, the squared Mahalanobis distance of the edge, and the half sides of the box round it."""
    edge = 2 * (log_opacity - LOG_MIN_ALPHA)
    x, y = shape.tangents[0] * eye.lens[0] + eye.lens[2], shape.tangents[1] * eye.lens[1] + eye.lens[3]
    return x, y, edge, sqrt(edge * shape.variance[0]), sqrt(edge * shape.variance[2])


@inline
def _coefficients(rows: Buffer, ids: Buffer, at: int) -> tuple[Vec, ...]:
    """The 45 SH coefficients above degree 0, with zeros for those that `rows` lacks."""
    first = load_columns(rows, ids, at, BLOCK)
    second = third = outer(first, (0.0,))
    if rows.shape[1] > 2 * BLOCK:
        second = load_columns(rows, ids, at, 2 * BLOCK)
    if rows.shape[1] > 3 * BLOCK:
        third = load_columns(rows, ids, at, 3 * BLOCK)
    coefficients: tuple[Vec, ...] = first + second + third[:13]
    return coefficients


@inline
def _direction(shape: _Shape) -> tuple[Triple, Vec]:
    nearness = 1 / sqrt(dot(shape.offset, shape.offset))
    return outer(shape.offset, (nearness,)), nearness


@kernel
def project(counter: Buffer, rows: Buffer, eye: Eye, footprints: Buffer, ids: Buffer, counts: Buffer) -> None:
    """Write the footprints of the splats in view. Chunk c lists its `counts[c]` splats from `ids[c * CHUNK]` on."""
    degree = rows.shape[1] // BLOCK - 1
    group, seen = np.empty(LANES, np.int32), np.empty(CHUNK + LANES, np.int32)
    for chunk in jobs(counter, len(counts)):
        start, end = chunk * CHUNK, min((chunk + 1) * CHUNK, len(rows))
        count = 0
        for at in range(start, end, LANES):
            for lane in range(LANES):
                group[lane] = min(at + lane, end - 1)
            block = load_columns(rows, group, 0, 0)
            shape = _shape(block, eye)
            x, y, _, reach_x, reach_y = _extent(shape, log_sigmoid(block[10]), eye)
            # Every comparison fails on NaN, which rules out broken splats and those too faint to have an edge.
            in_view = bits(
                (shape.depth > NEAR)
                & (shape.inverse_determinant > 0)
                & (magnitude(x - eye.width / 2) < reach_x + eye.width / 2)
                & (magnitude(y - eye.height / 2) < reach_y + eye.height / 2)
            )
            for lane in range(min(LANES, end - at)):
                seen[count] = at + lane
                count += in_view >> lane & 1
        counts[chunk] = count
        for k in range(count):
            ids[start + k] = seen[k]
        for lane in range(LANES):
            seen[count + lane] = seen[max(count - 1, 0)]

        for at in range(0, count, LANES):
            block = load_columns(rows, seen, at, 0)
            shape = _shape(block, eye)
            log_opacity = log_sigmoid(block[10])
            x, y, edge, reach_x, reach_y = _extent(shape, log_opacity, eye)
            red, green, blue = 0.5 + SH_0 * block[11], 0.5 + SH_0 * block[12], 0.5 + SH_0 * block[13]
            if degree > 0:
                functions, sh = basis(_direction(shape)[0], degree), _coefficients(rows, seen, at)
                red += dot(functions, sh[0:45:3])
                green += dot(functions, sh[1:45:3])
                blue += dot(functions, sh[2:45:3])
            xx, xy, yy = shape.variance
            conic = outer((-0.5 * yy, xy, -0.5 * xx), (shape.inverse_determinant,))
            look = (log_opacity, maximum(red, 0.0), maximum(green, 0.0), maximum(blue, 0.0), shape.depth)
            row_variance = 1 / (shape.inverse_determinant * yy)
            outline = (xy / yy, edge * row_variance, row_variance / yy, xy * reach_x / xx, reach_x, reach_y)
            for lane in range(LANES):
                group[lane] = start + min(at + lane, count - 1)
            store_columns(footprints, group, 0, 0, (x, y) + conic + look + outline)  # noqa: RUF005


@kernel
def project_backward(
    counter: Buffer, rows: Buffer, eye: Eye, footprints: Buffer, slots: Buffer, filled: Buffer, sums: Buffer,
    places: Buffer, ids: Buffer, gradients: Buffer, d_pose: Buffer,
) -> None:  # fmt: skip
    """Turn the tiles' sums (see `blend_backward`) for the footprints at `places` into gradients of splats `ids`.

    Each chunk adds its share of the camera's gradient to its own row of `d_pose`.
    """
    degree = rows.shape[1] // BLOCK - 1
    lanes = np.arange(LANES).astype(np.int32)
    targets, sources, group = lanes.copy(), lanes.copy(), lanes.copy()
    gathered = aligned(LANES * LANES).reshape(LANES, LANES)
    for chunk in jobs(counter, -(-len(places) // CHUNK)):
        start = chunk * CHUNK
        for at in range(start, min(start + CHUNK, len(places)), LANES):
            for lane in range(LANES):
                target = targets[lane] = min(at + lane, len(places) - 1)
                place = sources[lane] = places[target]
                group[lane] = ids[target]
                total = full(0.0)
                for slot in range(slots[place, 0], slots[place, 1]):
                    total += where(full(filled[slot]) > 0, load(sums, slot * LANES), 0.0)
                store(gathered, lane * LANES, total)
            g, g_x, g_y, g_xx, g_xy, g_yy, d_red, d_green, d_blue, g_abs, d_z = load_columns(gathered, lanes, 0, 0)[:11]
            footprint = load_columns(footprints, sources, 0, 0)
            block = load_columns(rows, group, 0, 0)
            shape = _shape(block, eye)

            # With Q the inverse variance and G the second moments, the variance's gradient is Q G Q / 2.
            q_xx, q_xy, q_yy = -2 * footprint[XX], 0 - footprint[XY], -2 * footprint[YY]
            top_x, top_y = q_xx * g_xx + q_xy * g_xy, q_xx * g_xy + q_xy * g_yy
            low_x, low_y = q_xy * g_xx + q_yy * g_xy, q_xy * g_xy + q_yy * g_yy
            d_xx, d_xy, d_yy = top_x * q_xx + top_y * q_xy, top_x * q_xy + top_y * q_yy, low_x * q_xy + low_y * q_yy
            across, down = shape.across, shape.down
            d_across, d_down = mix(d_xx, across, d_xy, down), mix(d_xy, across, d_yy, down)
            d_log_scale = (
                d_across[0] * across[0] + d_down[0] * down[0],
                d_across[1] * across[1] + d_down[1] * down[1],
                d_across[2] * across[2] + d_down[2] * down[2],
            )
            row_x, row_y = shape.jacobian
            d_row_x, d_row_y = transposed_times(shape.axes, d_across), transposed_times(shape.axes, d_down)
            gain = 2 * shape.inverse_norm
            torque = mix(gain, cross(d_row_x, row_x), gain, cross(d_row_y, row_y))
            w, xyz = shape.wxyz[0], (shape.wxyz[1], shape.wxyz[2], shape.wxyz[3])
            d_wxyz = (0 - dot(torque, xyz),) + mix(w, torque, 1.0, cross(torque, xyz))  # noqa: RUF005

            u, v = shape.tangents
            nearness, forward = 1 / shape.depth, eye.camera_from_world[6:9]
            bend_u = where(magnitude(u - shape.clamped[0]) > 0, 0.0, dot(d_row_x, forward) * nearness)
            bend_v = where(magnitude(v - shape.clamped[1]) > 0, 0.0, dot(d_row_y, forward) * nearness)
            d_u = eye.lens[0] * (q_xx * g_x + q_xy * g_y - bend_u)
            d_v = eye.lens[1] * (q_xy * g_x + q_yy * g_y - bend_v)
            d_depth = d_z * shape.depth - d_u * u - d_v * v - dot(d_row_x + d_row_y, row_x + row_y)
            d_mean = transposed_times(eye.camera_from_world, outer((d_u, d_v, d_depth), (nearness,)))

            own = where(load(LANE, 0) < len(places) - at, -1.0, 0.0)  # The last lanes may repeat a splat.
            on_camera = totals(outer(cross(shape.offset, d_mean) + d_mean, (own,)))
            store(d_pose, chunk * LANES, load(d_pose, chunk * LANES) + on_camera)

            d_colour = (
                where(footprint[RED] > 0, d_red, 0.0),
                where(footprint[GREEN] > 0, d_green, 0.0),
                where(footprint[BLUE] > 0, d_blue, 0.0),
            )
            if degree > 0:
                direction, closeness = _direction(shape)
                d_sh = outer(basis(direction, degree), d_colour)
                store_columns(gradients, targets, 0, BLOCK, d_sh[:16])
                if degree > 1:
                    store_columns(gradients, targets, 0, 2 * BLOCK, d_sh[16:32])
                if degree > 2:
                    store_columns(gradients, targets, 0, 3 * BLOCK, d_sh[32:])
                sh = _coefficients(rows, group, 0)
                weights = times(sh[:9], d_colour) + times(sh[9:18], d_colour) + times(sh[18:27], d_colour)
                d_direction = basis_gradient(direction, weights + times(sh[27:36], d_colour) + times(sh[36:], d_colour))
                sideways = mix(1.0, d_direction, 0 - dot(d_direction, direction), direction)
                d_mean = mix(1.0, d_mean, closeness, sideways)

            d_logit = g / (1 + exp(block[10]))
            pull = g_abs * sqrt(q_xx + q_yy)
            first = (
                d_mean
                + d_log_scale
                + d_wxyz
                + (d_logit,)
                + outer(d_colour, (SH_0,))
                + (pull, shape.depth / eye.lens[0])
            )
            store_columns(gradients, targets, 0, 0, first)
