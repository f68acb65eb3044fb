"""Paint pictures, rugs and printed cloth, no two alike."""

from itertools import product

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from sample_home.boxes import Array
from sample_home.models.textures import noise, rgb, to_image

PAPER = "#f1e9da"
INKS = ("#b8552f", "#d9a041", "#27455c", "#6f8a6a", "#dcb49a", "#2f302e", "#7fa0ab", "#8a3b2c")
_SKIES_AND_HILLS = (
    ("#f3dcb8", "#d99a6c", "#24404f"),
    ("#e6ebe4", "#9db8b5", "#1f3d35"),
    ("#f5e6cf", "#dfb064", "#7a3322"),
    ("#ecdcd0", "#9aa9bd", "#222f4d"),
)


def picture(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """A landscape or an abstract if it is wide, and often a botanical print if it is tall."""
    styles = (_hills, _hills, _shapes, _town) if size[0] > size[1] else (_stems, _stems, _shapes, _hills, _town)
    large = styles[rng.integers(len(styles))](rng, (2 * size[0], 2 * size[1]))
    return _worn(rng, large.reduce(2), 0.02)


def print_cloth(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """A block print of scattered leaves."""
    ground, ink = rng.permutation([PAPER, _ink(rng)]).tolist()
    image = Image.new("RGB", size, ground)
    pen = ImageDraw.Draw(image)
    for spot in product(range(0, size[0], 30), range(0, size[1], 30)):
        _leaf(pen, spot + rng.uniform(-7, 7, 2), rng.uniform(0, 2 * np.pi), rng.uniform(16, 28), ink)
    return _worn(rng, image, 0.03)


def kilim(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """A flat-woven rug: bands of stepped diamonds inside a border."""
    schemes = (
        ("#e2d5bd", "#b4633f", "#3a5062", "#cfa25c", "#9c9a80"),
        ("#a9563a", "#e2d2b6", "#33475a", "#cf9a55", "#7b3528"),
        ("#d9d0bd", "#50687a", "#9fadaa", "#b98a62", "#efe8d8"),
    )
    ground, *threads = schemes[rng.integers(len(schemes))]
    width, height = size[0] // 3, size[1] // 3  # a pixel is one knot, which steps the diagonals
    image = Image.new("RGB", (width, height), ground)
    pen, left = ImageDraw.Draw(image), 9
    while left < width:
        band = int(rng.integers(9, 34))
        for y in np.arange(rng.uniform(0, band), height, band * rng.uniform(1.0, 1.3)):
            for share in (0.48, rng.uniform(0.26, 0.38), rng.uniform(0.08, 0.2)):
                centre = (left + band / 2 + rng.uniform(-1, 1), y, band * share)
                pen.regular_polygon(centre, 4, 45, str(rng.choice([ground, *threads])))
        pen.line([(left + band + 2, 0), (left + band + 2, height)], str(rng.choice(threads)), 2)
        left += band + 5
    for thickness, colour in ((10, threads[0]), (8, ground), (5, threads[1]), (2, ground)):
        pen.rectangle((0, 0, width - 1, height - 1), outline=colour, width=thickness)
    woven = image.resize(size, Image.Resampling.NEAREST)
    return _worn(rng, Image.blend(woven, Image.new("RGB", size, ground), 0.15), 0.05)


def _ink(rng: Generator) -> str:
    return INKS[rng.integers(len(INKS))]


def _worn(rng: Generator, image: Image.Image, amount: float) -> Image.Image:
    mottle = noise(rng, image.size, (2, 2)) + 0.6 * noise(rng, image.size, (40, 7), 2)
    return to_image(np.asarray(image) / 255 * (1 + amount * mottle[..., None]))


def _leaf(pen: ImageDraw.ImageDraw, base: Array, angle: float, length: float, ink: str) -> None:
    t = np.linspace(0, 2, 20)
    outline = (1 - abs(1 - t) + 0.21j * np.sin(np.pi * t)) * length * np.exp(1j * angle)
    pen.polygon((base + np.c_[outline.real, outline.imag]).ravel().tolist(), ink)


def _hills(rng: Generator, size: tuple[int, int]) -> Image.Image:
    width, height = size
    sky, far, near = map(rgb, _SKIES_AND_HILLS[rng.integers(len(_SKIES_AND_HILLS))])
    image = to_image(sky * (1 + 0.025 * noise(rng, size, (width / 4, height / 16), 4)[..., None]))
    pen = ImageDraw.Draw(image)
    pen.circle((rng.uniform(0.2, 0.8) * width, 0.24 * height), 0.1 * min(size), INKS[rng.integers(2)])
    for depth in np.linspace(0, 1, 6):
        ridge = height * (0.38 + 0.5 * depth + 0.045 * noise(rng, (width, 1), (width / 3, 1), 5)[0])
        tone = far + (near - far) * depth
        pen.polygon([(0, height), *enumerate(ridge), (width, height)], tuple((255 * tone).astype(int)))
        for x in rng.integers(width, size=int(22 * depth)):
            tall = height * rng.uniform(0.03, 0.1) * (0.3 + depth)
            foot = ridge[x] + tall / 4
            tree = [(x - tall / 5, foot), (x, foot - tall), (x + tall / 5, foot)]
            pen.polygon(tree, tuple((190 * tone).astype(int)))
    return image


def _shapes(rng: Generator, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size, PAPER)
    columns, rows = (round(side / min(size) * 4) for side in size)
    cell = (-(-size[0] // columns), -(-size[1] // rows))
    for column, row in product(range(columns), range(rows)):
        block = Image.new("RGB", cell, PAPER if rng.random() < 0.6 else _ink(rng))
        centre = (rng.integers(3, size=2) / 2 * cell).tolist()
        for share in np.sort(rng.uniform(0.15, 1, rng.integers(1, 4)))[::-1]:
            ImageDraw.Draw(block).circle(centre, share * min(cell), _ink(rng))
        image.paste(block, (column * cell[0], row * cell[1]))
    return image


def _town(rng: Generator, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size, "#cfdcdc")
    pen, unit = ImageDraw.Draw(image), min(size) / 7
    for level in np.arange(0.32 * size[1], size[1], 1.1 * unit):
        x = -rng.uniform(0, unit)
        while x < size[0]:
            right, top = x + unit * rng.uniform(0.7, 1.4), level + unit * rng.uniform(-0.5, 0.4)
            pen.rectangle((x, top, right, size[1] + unit), str(rng.choice([PAPER, PAPER, *INKS[:2], INKS[4]])))
            pen.polygon([(x, top), ((x + right) / 2, top - 0.4 * unit), (right, top)], str(rng.choice(INKS[::7])))
            for a, b in product(np.arange(x + 0.15 * unit, right - 0.2 * unit, 0.3 * unit), (0.15, 0.55)):
                if rng.random() < 0.7:
                    pen.rectangle((a, top + b * unit, a + 0.12 * unit, top + (b + 0.2) * unit), INKS[2])
            x = right
    return image


def _stems(rng: Generator, size: tuple[int, int]) -> Image.Image:
    width, height = size
    image = Image.new("RGB", size, PAPER)
    pen = ImageDraw.Draw(image)
    pen.circle((rng.uniform(0.3, 0.7, 2) * size).tolist(), 0.3 * width, str(rng.choice([INKS[1], INKS[4]])))
    for ink in rng.choice(["#2f4a3a", "#6f8a6a", "#27455c", "#b8552f"], 3, replace=False).tolist():
        at, angle = np.array([rng.uniform(0.35, 0.65) * width, 0.96 * height]), rng.normal(-np.pi / 2, 0.2)
        bend = rng.normal(0, 0.04)
        for node in range(rng.integers(9, 14)):
            angle += bend
            tip = at + 0.06 * height * np.array([np.cos(angle), np.sin(angle)])
            pen.line([*at, *tip], ink, 3)
            _leaf(pen, tip, angle + (-1) ** node * rng.uniform(0.5, 1.1), width * rng.uniform(0.13, 0.24), ink)
            at = tip
    return image
