"""Paint building materials. Each image is new all over, so SIFT finds no repeats."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageColor, ImageDraw

from sample_home.boxes import Array

PIXELS_PER_METRE = 300


def rgb(colour: str) -> Array:
    """(3,) sRGB from 0 to 1."""
    return np.array(ImageColor.getrgb(colour), dtype=np.float64) / 255


def to_image(pixels: Array) -> Image.Image:
    return Image.fromarray((pixels.clip(0, 1) * 255).astype(np.uint8))


def noise(rng: Generator, size: tuple[int, int], cell: tuple[float, float], octaves: int = 1) -> Array:
    """(height, width) smooth noise of about unit spread. Size and cell are (x, y) in pixels."""
    total = np.zeros(size[::-1])
    for octave in range(octaves):
        columns, rows = (int(s / max(c / 2**octave, 1)) + 2 for s, c in zip(size, cell, strict=True))
        coarse = Image.fromarray(rng.standard_normal((rows, columns), dtype=np.float32))
        total += np.asarray(coarse.resize(size, Image.Resampling.BICUBIC)) * 0.6**octave
    return total


def _grain(rng: Generator, size: tuple[int, int], knots: int) -> Array:
    """Brightness near 1 of wood whose fibres run along x."""
    y, x = np.mgrid[: size[1], : size[0]]
    rings = y / rng.uniform(5, 10) + 1.1 * noise(rng, size, (260, 45), 2)
    shade = 1 + 0.035 * noise(rng, size, (45, 1.5)) + 0.04 * noise(rng, size, (160, 22), 3)
    for _ in range(knots):
        radius = rng.uniform(2, 5)
        away = np.hypot((x - rng.uniform(0, size[0])) / 1.8, y - rng.uniform(0, size[1])) / radius
        rings += 3 / (1 + (away / 3) ** 2)
        shade -= 0.45 / (1 + away**4)
    return np.asarray(shade - 0.13 * (rings % 1) ** 3).clip(0.3)


def veneer(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """Pale wood, to be tinted."""
    return to_image(_grain(rng, size, knots=4)[..., None] ** np.array([0.8, 1, 1.25]) * 0.93)


def planks(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """Oak boards of uneven length and tone."""
    width, height = size
    board, pixels = round(0.16 * PIXELS_PER_METRE), np.zeros((height, width, 3))
    for top in range(0, height, board):
        left = 0
        while left < width:
            length = int(rng.uniform(0.9 if left else 0.2, 1.9) * PIXELS_PER_METRE)
            plank = pixels[top : top + board, left : left + length]
            shade = _grain(rng, (plank.shape[1], plank.shape[0]), knots=rng.poisson(1.3))
            shade *= rng.uniform(0.88, 1.08)
            shade[0] *= 0.58
            shade[:, 0] *= 0.55
            plank[:] = rgb("#cbaa84") * shade[..., None] ** np.array([0.85, 1, 1.2])
            left += length
    return to_image(pixels)


def weave(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """Slubbed linen, to be tinted."""
    threads = noise(rng, size, (14, 1.5)) + noise(rng, size, (1.5, 14))
    return to_image((0.94 + 0.018 * threads + 0.007 * noise(rng, size, (12, 12), 2))[..., None].repeat(3, 2))


def tiles(rng: Generator, size: tuple[int, int], colour: str, tile: tuple[int, int]) -> Image.Image:
    """Handmade tiles in a running bond, each glazed a little differently."""
    y, x = np.mgrid[: size[1], : size[0]]
    row, down = np.divmod(y, tile[1])
    column, across = np.divmod(x + row % 2 * (tile[0] // 2), tile[0])
    tones = rng.normal(1, 0.06, (row.max() + 1, column.max() + 1, 1))
    tones = tones + rng.normal(0, 0.008, (*tones.shape[:2], 3))
    pixels = rgb(colour) * (tones[row, column] + 0.035 * noise(rng, size, (16, 16), 3)[..., None])
    pixels[(down < 1) | (across < 1)] = rgb("#e4ddd0")
    return to_image(pixels)


def terrazzo(rng: Generator, size: tuple[int, int]) -> Image.Image:
    image = to_image(rgb("#e3dccf") * (1 + 0.015 * noise(rng, size, (40, 40), 4)[..., None]))
    pen = ImageDraw.Draw(image)
    chips = ("#b9805c", "#8c9486", "#f6f2ea", "#c9b79a", "#5b5f5c", "#d2b28c")
    for _ in range(size[0] * size[1] // 260):
        angles = np.sort(rng.uniform(0, 2 * np.pi, 6))
        radius = min(1.5 + rng.exponential(2.4), 13)
        outline = rng.uniform(0, size) + radius * np.c_[np.cos(angles), np.sin(angles)]
        pen.polygon(outline.ravel().tolist(), chips[rng.integers(len(chips))])
    return image


def marble(rng: Generator, size: tuple[int, int]) -> Image.Image:
    veins = sum(np.exp(-np.abs(noise(rng, size, (cell, cell / 2), 6)) * 14) for cell in (420, 260))
    shade = 1 - 0.17 * veins + 0.012 * noise(rng, size, (30, 30), 3)
    return to_image(rgb("#f0ece4") * shade[..., None])
