"""Front-to-back alpha blending of one tile at a time, and its gradient.

A tile is a row of strips, each two pixels wide and eight high: one vector. A footprint visits only the strips
between its left and right edges in that tile, and none that nearer splats have already covered.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from roomreel.splats.cpu import projection as column
from roomreel.splats.cpu.binning import TILE_HEIGHT, TILE_WIDTH, slot_of, tile_grid
from roomreel.splats.cpu.maths import clamp, maximum, minimum
from roomreel.splats.cpu.projection import LOG_MIN_ALPHA
from roomreel.splats.cpu.simd import (
    LANES,
    Buffer,
    Vec,
    aligned,
    bits,
    full,
    inline,
    kernel,
    load,
    load_columns,
    magnitude,
    sqrt,
    store,
    totals,
    where,
)
from roomreel.splats.cpu.threads import jobs
from roomreel.splats.cpu.tone import toned
from roomreel.splats.rasteriser import MAX_ALPHA, Colour

STRIPS = TILE_WIDTH // 2
OPAQUE = 1e-3
"""A pixel that lets less than this through is finished: what is behind would change it by under half a level."""

_BATCH = 2 * LANES
_STRIDE = 6 * LANES
"""Floats of state for one strip. Its first vector is the transmittance."""
_LANE_X = np.tile(np.array([0.5, 1.5], np.float32), TILE_HEIGHT)
_LANE_Y = np.repeat(np.arange(0.5, TILE_HEIGHT, dtype=np.float32), 2)


@inline
def _alpha(log_alpha: Vec, transmittance: Vec) -> Vec:
    """exp to within 3e-5 over the visible range, as a quartic to the eighth power; zero where nothing is drawn."""
    x = log_alpha
    y = 0.99999753 + x * (0.12497891 + x * (0.0077835888 + x * (0.00031122148 + x * 7.1520916e-06)))
    y = y * y
    y = y * y
    return where((x > LOG_MIN_ALPHA) & (transmittance > OPAQUE), minimum(y * y, MAX_ALPHA), 0.0)


@inline
def _open_strips(state: Buffer, before: np.uint64) -> np.uint64:
    """A bit for each strip that is not yet opaque."""
    still = np.uint64(0)
    while before:
        strip = trailing_zeros(before)
        before &= before - np.uint64(1)
        still |= np.uint64(bits(load(state, strip * _STRIDE) > OPAQUE) != 0) << strip
    return still


@inline
def _find_spans(footprints: Buffer, entries: Buffer, start: int, left: int, top: int, spans: Buffer) -> None:
    """For a batch of entries, the first strip that each reaches and the one after its last, as floats."""
    for at in range(0, _BATCH, LANES):
        f = load_columns(footprints, entries, start + at, 0)
        upper = maximum(top + 0.5 - f[column.Y], 0 - f[column.REACH_Y])
        lower = minimum(top + (TILE_HEIGHT - 0.5) - f[column.Y], f[column.REACH_Y])
        for side in range(2):
            sign = 2.0 * side - 1
            dy = clamp(sign * f[column.TIP], upper, lower)
            half = sqrt(maximum(f[column.WIDE] - f[column.NARROWING] * dy * dy, 0.0))
            edge = f[column.X] - left + f[column.SLOPE] * dy + sign * half
            store(spans, side * _BATCH + at, clamp(0.5 * edge + (0.25 + 0.5 * side), 0.0, STRIPS))


@inline
def _visit(spans: Buffer, k: int, open_strips: np.uint64) -> tuple[int, int]:
    """Entry k's span, trimmed of opaque strips at both ends."""
    first, end = np.int64(spans[k]), np.int64(spans[_BATCH + k])
    every = np.uint64(0xFFFFFFFFFFFFFFFF)
    wanted = open_strips & (every << np.uint64(first & 63)) & (every >> np.uint64(-end & 63))
    wanted = wanted if end > first else np.uint64(0)
    return int(np.int64(trailing_zeros(wanted))), STRIPS - int(np.int64(leading_zeros(wanted)))


@inline
def _start_row(footprints: Buffer, place: int, x: int, top: int) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """The offsets dx and dy of the strip at `x`, and log alpha there as a quadratic in dx."""
    dx = load(_LANE_X, 0) + (np.float32(x) - footprints[place, column.X])
    dy = load(_LANE_Y, 0) + (np.float32(top) - footprints[place, column.Y])
    constant = footprints[place, column.LOG_OPACITY] + footprints[place, column.YY] * dy * dy
    return dx, dy, constant, footprints[place, column.XY] * dy, full(footprints[place, column.XX])


@inline
def _colour(footprints: Buffer, place: int) -> tuple[Vec, Vec, Vec]:
    return (
        full(footprints[place, column.RED]),
        full(footprints[place, column.GREEN]),
        full(footprints[place, column.BLUE]),
    )


@inline
def _pixel(x: int, y: int) -> np.uint64:
    """Where a tile's pixel has its transmittance in the state."""
    return np.uint64((x >> 1) * _STRIDE + 2 * y + (x & 1))


@inline
def _begin_tile(state: Buffer, tile: int, width: int, height: int) -> tuple[int, int, int, int]:
    """Clear the state, with pixels outside the picture already opaque. Returns left, top, width and height."""
    row, tile_column = divmod(tile, tile_grid(width, height)[0])
    left, top = tile_column * TILE_WIDTH, row * TILE_HEIGHT
    for strip in range(STRIPS):
        inside = (load(_LANE_X, 0) < width - left - 2 * strip) & (load(_LANE_Y, 0) < height - top)
        store(state, strip * _STRIDE, where(inside, 1.0, 0.0))
        for plane in range(LANES, _STRIDE, LANES):
            store(state, strip * _STRIDE + plane, full(0.0))
    return left, top, min(TILE_WIDTH, width - left), min(TILE_HEIGHT, height - top)


@inline
def _blend_tile(
    state: Buffer, spans: Buffer, footprints: Buffer, entries: Buffer, start: int, end: int, left: int, top: int,
    with_depth: bool,
) -> None:  # fmt: skip
    """Leave transmittance, red, green, blue and perhaps depth in the state."""
    open_strips = np.uint64(0xFFFFFFFFFFFFFFFF)
    for batch in range(start, end, _BATCH):
        _find_spans(footprints, entries, batch, left, top, spans)
        for k in range(min(_BATCH, end - batch)):
            first, last = _visit(spans, k, open_strips)
            if first >= last:
                continue
            place = entries[np.uint64(batch + k)]
            dx, _, constant, linear, square = _start_row(footprints, place, left + 2 * first, top)
            red, green, blue = _colour(footprints, place)
            depth = full(footprints[place, column.DEPTH])
            at = first * _STRIDE
            while at < last * _STRIDE:
                through = load(state, at)
                weight = through * _alpha(constant + dx * (linear + dx * square), through)
                store(state, at, through - weight)
                store(state, at + LANES, load(state, at + LANES) + weight * red)
                store(state, at + 2 * LANES, load(state, at + 2 * LANES) + weight * green)
                store(state, at + 3 * LANES, load(state, at + 3 * LANES) + weight * blue)
                if with_depth:
                    store(state, at + 4 * LANES, load(state, at + 4 * LANES) + weight * depth)
                dx += 2.0
                at += _STRIDE
        open_strips = _open_strips(state, open_strips)
        if not open_strips:
            break


@kernel
def blend(
    counter: Buffer, footprints: Buffer, entries: Buffer, starts: Buffer, background: Colour, image: Buffer
) -> None:
    """Fill `image` (5, height, width) with colour, alpha and depth."""
    state, spans = aligned(STRIPS * _STRIDE), aligned(2 * _BATCH)
    for tile in jobs(counter, len(starts) - 1):
        left, top, width, height = _begin_tile(state, tile, image.shape[2], image.shape[1])
        _blend_tile(state, spans, footprints, entries, starts[tile], starts[tile + 1], left, top, True)
        for at in range(0, STRIPS * _STRIDE, _STRIDE):
            through = load(state, at)
            for channel in range(3):
                store(
                    state, at + channel * LANES, load(state, at + (channel + 1) * LANES) + through * background[channel]
                )
            store(state, at + 3 * LANES, 1 - through)
        for plane in range(5):
            for y in range(height):
                for x in range(width):
                    image[plane, np.uint64(top + y), np.uint64(left + x)] = state[
                        _pixel(x, y) + np.uint64(plane * LANES)
                    ]


@kernel
def blend_to_bytes(
    counter: Buffer, footprints: Buffer, entries: Buffer, starts: Buffer, tone: Buffer, picture: Buffer
) -> None:
    """Fill `picture` (height, width, 3) with 8-bit colour over black. `tone` may be empty."""
    state, spans = aligned(STRIPS * _STRIDE), aligned(2 * _BATCH)
    for tile in jobs(counter, len(starts) - 1):
        left, top, width, height = _begin_tile(state, tile, picture.shape[1], picture.shape[0])
        _blend_tile(state, spans, footprints, entries, starts[tile], starts[tile + 1], left, top, False)
        for channel in range(3):
            for at in range((channel + 1) * LANES, STRIPS * _STRIDE, _STRIDE):
                colour = toned(load(state, at), tone, channel) if len(tone) else load(state, at)
                store(state, at, clamp(colour * 255 + 0.5, 0.0, 255.0))
        for y in range(height):
            for x in range(width):
                for channel in range(3):
                    level = state[_pixel(x, y) + np.uint64((channel + 1) * LANES)]
                    picture[np.uint64(top + y), np.uint64(left + x), channel] = np.int32(level)


@kernel
def blend_backward(
    counter: Buffer, footprints: Buffer, entries: Buffer, starts: Buffer, colours: Buffer, depths: Buffer,
    d_image: Buffer, toll: float, boxes: Buffer, slots: Buffer, sums: Buffer, filled: Buffer, shown: Buffer,
) -> None:  # fmt: skip
    """Blend again, and fill a slot of `sums` for each footprint that adds to a tile.

    With g the gradient of log alpha at a pixel, a slot holds the sums of g, g dx, g dy, g dx^2, g dx dy, g dy^2, the
    gradients of red, green and blue, |g|, and the gradient of depth. The state is the transmittance, the pixel's
    gradient in colour and depth, and that dotted with the colour and depth still to come, which start as the final
    ones: so no order is reversed.
    """
    state, spans = aligned(STRIPS * _STRIDE), aligned(2 * _BATCH)
    for tile in jobs(counter, len(starts) - 1):
        left, top, width, height = _begin_tile(state, tile, depths.shape[1], depths.shape[0])
        for y in range(height):
            for x in range(width):
                row, across = np.uint64(top + y), np.uint64(left + x)
                state[_pixel(x, y) + np.uint64(4 * LANES)] = d_image[3, row, across]
                to_come = d_image[3, row, across] * depths[row, across]
                for channel in range(3):
                    state[_pixel(x, y) + np.uint64((channel + 1) * LANES)] = d_image[channel, row, across]
                    to_come += d_image[channel, row, across] * colours[channel, row, across]
                state[_pixel(x, y) + np.uint64(5 * LANES)] = to_come
        open_strips = np.uint64(0xFFFFFFFFFFFFFFFF)
        for batch in range(starts[tile], starts[tile + 1], _BATCH):
            _find_spans(footprints, entries, batch, left, top, spans)
            for k in range(min(_BATCH, starts[tile + 1] - batch)):
                first, last = _visit(spans, k, open_strips)
                if first >= last:
                    continue
                place = entries[np.uint64(batch + k)]
                dx, dy, constant, linear, square = _start_row(footprints, place, left + 2 * first, top)
                red, green, blue = _colour(footprints, place)
                depth = full(footprints[place, column.DEPTH])
                g_sum = g_x = g_xx = g_abs = d_red = d_green = d_blue = d_depth = full(0.0)
                at = first * _STRIDE
                while at < last * _STRIDE:
                    through = load(state, at)
                    alpha = _alpha(constant + dx * (linear + dx * square), through)
                    weight = through * alpha
                    r, g, b = load(state, at + LANES), load(state, at + 2 * LANES), load(state, at + 3 * LANES)
                    z = load(state, at + 4 * LANES)
                    own = weight * (r * red + g * green + b * blue + z * depth)
                    behind = load(state, at + 5 * LANES) - own
                    store(state, at, through - weight)
                    store(state, at + 5 * LANES, behind)
                    d_log_alpha = where(alpha < MAX_ALPHA, own - behind * (alpha / (1 - alpha)), 0.0)
                    g_abs += magnitude(d_log_alpha)
                    d_log_alpha = where(alpha > 0, d_log_alpha + toll, 0.0)
                    g_sum += d_log_alpha
                    moment = d_log_alpha * dx
                    g_x += moment
                    g_xx += moment * dx
                    d_red += weight * r
                    d_green += weight * g
                    d_blue += weight * b
                    d_depth += weight * z
                    dx += 2.0
                    at += _STRIDE
                slot = slot_of(boxes, slots, place, left // TILE_WIDTH, top // TILE_HEIGHT)
                moments = (
                    g_sum,
                    g_x,
                    g_sum * dy,
                    g_xx,
                    g_x * dy,
                    g_sum * dy * dy,
                    d_red,
                    d_green,
                    d_blue,
                    g_abs,
                    d_depth,
                )
                store(sums, slot * LANES, totals(moments))
                filled[np.uint64(slot)] = 1
                if not shown[place]:
                    shown[place] = True
            open_strips = _open_strips(state, open_strips)
            if not open_strips:
                break
