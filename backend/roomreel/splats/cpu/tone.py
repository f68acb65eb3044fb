"""A camera's gains and tone curve, applied to rendered colours, and their gradient."""

import numpy as np

from roomreel.splats.cpu.maths import clamp
from roomreel.splats.cpu.simd import LANE, LANES, Buffer, Vec, full, inline, kernel, load, store, where
from roomreel.splats.cpu.threads import jobs
from roomreel.splats.rasteriser import TONE_STARTS, TONE_WIDTHS

RUN = 1024 * LANES
"""Floats in one job."""


@inline
def toned(colour: Vec, tone: Buffer, channel: int) -> Vec:
    level, total = colour * tone[channel], full(0.0)
    for k in range(len(TONE_STARTS)):
        total += tone[3 + k] * clamp(level - TONE_STARTS[k], 0.0, TONE_WIDTHS[k])
    return total


@inline
def runs_in(area: int) -> int:
    return -(-area // RUN)


@inline
def _store_first(array: Buffer, at: int, count: int, values: Vec) -> None:
    """Store no more than `count` lanes, since another thread may own the rest."""
    if count >= LANES:
        store(array, at, values)
    else:
        lanes = np.empty(LANES, np.float32)
        store(lanes, 0, values)
        for lane in range(count):
            array.flat[at + lane] = lanes[lane]


@kernel
def apply_tone(counter: Buffer, plain: Buffer, tone: Buffer, image: Buffer) -> None:
    """Move the colours of `image` to `plain`, and put the toned ones in their place."""
    area = image[0].size
    for job in jobs(counter, 3 * runs_in(area)):
        channel, run = divmod(job, runs_in(area))
        end = channel * area + min((run + 1) * RUN, area)
        for at in range(channel * area + run * RUN, end, LANES):
            colour = load(image, at)
            _store_first(plain, at, end - at, colour)
            _store_first(image, at, end - at, toned(colour, tone, channel))


@kernel
def tone_backward(counter: Buffer, plain: Buffer, tone: Buffer, d_image: Buffer, d_tone: Buffer) -> None:
    """Turn `d_image` into the gradient in the plain colours. Each job adds up its own row of `d_tone`."""
    area, pieces = d_image[0].size, len(TONE_STARTS)
    sums = np.empty((1 + pieces, LANES), np.float32)
    for job in jobs(counter, len(d_tone)):
        channel, run = divmod(job, runs_in(area))
        end = channel * area + min((run + 1) * RUN, area)
        sums[:] = 0
        for at in range(channel * area + run * RUN, end, LANES):
            inside = load(LANE, 0) < end - at
            colour, d_toned = where(inside, load(plain, at), 0.0), where(inside, load(d_image, at), 0.0)
            level, slope = colour * tone[channel], full(0.0)
            for k in range(pieces):
                slope = where(level > TONE_STARTS[k], tone[3 + k], slope)
                climbed = clamp(level - TONE_STARTS[k], 0.0, TONE_WIDTHS[k])
                store(sums, (1 + k) * LANES, load(sums, (1 + k) * LANES) + d_toned * climbed)
            store(sums, 0, load(sums, 0) + d_toned * slope * colour)
            _store_first(d_image, at, end - at, d_toned * slope * tone[channel])
        d_tone[job, channel] = sums[0].sum()
        d_tone[job, 3:] = sums[1:].sum(axis=1)
