"""The training loss, plain errors plus SSIM, with its gradient in the same pass over each block of pixels."""

import numpy as np

from roomreel.splats.cpu.simd import (
    LANE,
    LANES,
    Buffer,
    Vec,
    aligned,
    full,
    inline,
    kernel,
    load,
    magnitude,
    store,
    where,
)
from roomreel.splats.cpu.threads import jobs
from roomreel.splats.rasteriser import SQUARED_WEIGHT, SSIM_C1, SSIM_C2, SSIM_SHARE, SSIM_TAPS, SSIM_WINDOW

_HALO = SSIM_WINDOW - 1
_HEIGHT, _WIDTH = 92, 240
_PITCH = _WIDTH + 2 * LANES


@inline
def block_grid(width: int, height: int) -> tuple[int, int, int]:
    return 3, -(-height // _HEIGHT), -(-width // _WIDTH)


@inline
def _blur(values: Buffer, start: int, step: int) -> Vec:
    total = SSIM_TAPS[_HALO // 2] * load(values, start + _HALO // 2 * step)
    for tap in range(_HALO // 2):
        total += SSIM_TAPS[tap] * (load(values, start + tap * step) + load(values, start + (_HALO - tap) * step))
    return total


@kernel
def photo_loss(counter: Buffer, image: Buffer, photo: Buffer, d_image: Buffer, losses: Buffer) -> None:
    """Fill `d_image`, with zeros for depth, and `losses` (shaped as `block_grid`) with each block's share of the loss.

    SSIM is averaged over the windows that lie wholly inside the picture. A block's pixel (i, j) is at
    (i + _HALO, j + _HALO) in the scratch copies, and a window is known by its top left pixel there.
    """
    _, height, width = photo.shape
    per_pixel, per_square = (1 - SSIM_SHARE) / photo.size, SQUARED_WEIGHT / photo.size
    per_window = SSIM_SHARE / (3 * max(height - _HALO, 1) * max(width - _HALO, 1))
    plane = (_HEIGHT + 2 * _HALO) * _PITCH
    xs, ys, spread = aligned(plane), aligned(plane), aligned(3 * plane)
    columns, partials, line = aligned(4 * _PITCH), aligned(3 * _PITCH), aligned(_PITCH)
    for job in jobs(counter, losses.size):
        channel, block = divmod(job, losses.size // 3)
        top, left = block // losses.shape[2] * _HEIGHT, block % losses.shape[2] * _WIDTH
        rows, wide = min(_HEIGHT, height - top), min(_WIDTH, width - left)
        first, last = max(left - _HALO, 0), min(left + wide + _HALO, width)
        for y in range(max(top - _HALO, 0), min(top + rows + _HALO, height)):
            at = (y - top + _HALO) * _PITCH + first - left + _HALO
            for k in range(last - first):
                xs[np.uint64(at + k)] = image[channel, y, np.uint64(first + k)]
                ys[np.uint64(at + k)] = photo[channel, y, np.uint64(first + k)] * np.float32(1 / 255)

        loss = full(0.0)
        for i in range(rows + _HALO):
            for j in range(0, wide + 2 * _HALO, LANES):
                sum_x = sum_y = squares = products = full(0.0)
                for tap in range(SSIM_WINDOW):
                    a, b = load(xs, (i + tap) * _PITCH + j), load(ys, (i + tap) * _PITCH + j)
                    weighted_a, weighted_b = SSIM_TAPS[tap] * a, SSIM_TAPS[tap] * b
                    sum_x += weighted_a
                    sum_y += weighted_b
                    squares += weighted_a * a + weighted_b * b
                    products += weighted_a * b
                store(columns, j, sum_x)
                store(columns, _PITCH + j, sum_y)
                store(columns, 2 * _PITCH + j, squares)
                store(columns, 3 * _PITCH + j, products)
            row_weight = per_window if _HALO <= top + i < height else 0.0
            for j in range(0, wide + _HALO, LANES):
                mean_x, mean_y = _blur(columns, j, 1), _blur(columns, _PITCH + j, 1)
                means, mixed = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
                light, over_light = 2 * mixed + SSIM_C1, 1 / (means + SSIM_C1)
                pattern = 2 * (_blur(columns, 3 * _PITCH + j, 1) - mixed) + SSIM_C2
                over_pattern = 1 / (_blur(columns, 2 * _PITCH + j, 1) - means + SSIM_C2)
                ssim = light * over_light * pattern * over_pattern
                offset = load(LANE, 0) + j
                weight = where((offset > _HALO - left - 0.5) & (offset < width - left), row_weight, 0.0)
                if i < rows:  # The next blocks count the windows that they share with this one.
                    loss += where(offset < wide, weight * (1 - ssim), 0.0)
                both = over_light * over_pattern
                d_mean = mean_y * (pattern - light) * both + mean_x * ssim * (over_pattern - over_light)
                store(partials, j, -2 * weight * d_mean)
                store(partials, _PITCH + j, 2 * weight * ssim * over_pattern)
                store(partials, 2 * _PITCH + j, -2 * weight * light * both)
            for k in range(3):
                for j in range(0, wide, LANES):
                    store(spread, k * plane + i * _PITCH + j, _blur(partials, k * _PITCH + j, 1))

        for i in range(rows):
            for j in range(0, wide, LANES):
                at = i * _PITCH + j
                a, b = load(xs, at + _HALO * (_PITCH + 1)), load(ys, at + _HALO * (_PITCH + 1))
                error = magnitude(a - b)
                loss += where(load(LANE, 0) < wide - j, error * (per_pixel + per_square * error), 0.0)
                slope = where(a > b, per_pixel, where(a < b, -per_pixel, 0.0)) + 2 * per_square * (a - b)
                slope += _blur(spread, at, _PITCH)
                store(
                    line, j, slope + a * _blur(spread, plane + at, _PITCH) + b * _blur(spread, 2 * plane + at, _PITCH)
                )
            for k in range(wide):
                d_image[channel, top + i, np.uint64(left + k)] = line[np.uint64(k)]
            if channel == 0:
                d_image[3, top + i, left : left + wide] = 0
        store(line, 0, loss)
        losses.flat[job] = line[:LANES].sum()
