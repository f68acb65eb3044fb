"""Changes to the table of splats and moments: Adam on those that showed in a picture, and a copy of chosen rows."""

import math

import numpy as np

from roomreel.splats.cpu.maths import maximum, minimum
from roomreel.splats.cpu.projection import CHUNK
from roomreel.splats.cpu.simd import LANE, LANES, Buffer, kernel, load, magnitude, sqrt, store, where
from roomreel.splats.cpu.threads import jobs
from roomreel.splats.gaussians import CEILING, LOG_SCALE, PIXEL
from roomreel.splats.rasteriser import BETA_1, BETA_2, EPSILON

_SCALES_FROM, _SCALES_TO = LOG_SCALE.start - 0.5, LOG_SCALE.stop - 0.5


@kernel
def sparse_adam(
    counter: Buffer, rows: Buffer, first: Buffer, second: Buffer, ids: Buffer, gradients: Buffer, rates: Buffer,
    finest: float, largest: float,
) -> None:  # fmt: skip
    width = rows.shape[1]
    scales = (load(LANE, 0) > _SCALES_FROM) & (load(LANE, 0) < _SCALES_TO)
    for chunk in jobs(counter, -(-len(ids) // CHUNK)):
        start = chunk * CHUNK
        for k in range(start, min(start + CHUNK, len(ids))):
            pixel = min(gradients[k, PIXEL], second[ids[k], PIXEL] or np.float32(np.inf))
            floor = math.log(np.float32(finest) * pixel)
            ceiling = math.log(min(np.float32(largest), rows[ids[k], CEILING] or np.float32(np.inf)))
            for column in range(0, width, LANES):
                at = ids[k] * width + column
                gradient = load(gradients, k * width + column)
                # The floor keeps squares out of the subnormal range, which is slow on many processors. NaN fails too.
                gradient = where(magnitude(gradient) > 1e-17, gradient, 0.0)
                mean = BETA_1 * load(first, at) + (1 - BETA_1) * gradient
                mean = where(magnitude(mean) > 1e-30, mean, 0.0)
                square = BETA_2 * load(second, at) + (1 - BETA_2) * gradient * gradient
                store(first, at, mean)
                store(second, at, square)
                moved = load(rows, at) - load(rates, column) * mean / (sqrt(square) + EPSILON)
                store(rows, at, moved if column else where(scales, minimum(maximum(moved, floor), ceiling), moved))
            second[ids[k], PIXEL] = pixel


@kernel
def copy_rows(counter: Buffer, table: Buffer, ids: Buffer, chosen: Buffer) -> None:
    planes, count, width = table.shape
    for chunk in jobs(counter, -(-len(ids) // CHUNK)):
        for plane in range(planes):
            for k in range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(ids))):
                for column in range(0, width, LANES):
                    block = load(table, (plane * count + ids[k]) * width + column)
                    store(chosen, (plane * len(ids) + k) * width + column, block)
