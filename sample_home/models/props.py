"""Small things that stand on furniture. Each stands on the origin of its sketch."""

import numpy as np

from sample_home.boxes import Span, around
from sample_home.models.artwork import INKS, PAPER
from sample_home.models.finishes import BRASS, CERAMICS, GLAZE, MATTE, SATIN, SHADE, WALNUT, Finish
from sample_home.models.shapes import Sketch

GREENS = ("#3f6b35", "#547f3c", "#2f5a33", "#6b9147")
_BINDINGS = (*INKS, PAPER, PAPER, "#d8cbb2")


def books(s: Sketch, x: Span, tallest: float = 0.27) -> None:
    """A row of books with their spines near y = 0.2."""
    left = x[0]
    while (right := left + s.rng.uniform(0.018, 0.048)) < x[1]:
        height, spine = tallest * s.rng.uniform(0.68, 1), s.rng.uniform(0.17, 0.2)
        s.box((left, right - 0.002), (0.02, spine), (0, height), MATTE.tinted(s.pick(_BINDINGS)), 0)
        label = around(height * s.rng.uniform(0.3, 0.75), s.rng.uniform(0.01, 0.07))
        s.panel((left + 0.004, right - 0.006), spine + 0.001, label, MATTE.tinted(s.pick(_BINDINGS)))
        left = right


def book_pile(s: Sketch, count: int = 3) -> None:
    for i in range(count):
        book, cover = s.at(z=0.028 * i, spin=s.rng.uniform(-12, 12)), MATTE.tinted(s.pick(_BINDINGS))
        x, y = around(0, 0.25 - 0.015 * i), around(0, 0.18 - 0.01 * i)
        book.box((x[0] + 0.004, x[1] - 0.004), (y[0] + 0.004, y[1] + 0.001), (0.004, 0.024), MATTE.tinted(PAPER), 0)
        book.box(x, y, (0, 0.004), cover, 0)
        book.box(x, y, (0.024, 0.028), cover, 0)


def vase(s: Sketch, height: float, radius: float = 0.065) -> None:
    t = np.linspace(0, 1, 10)
    belly = np.exp(-(((t - s.rng.uniform(0.25, 0.5)) / s.rng.uniform(0.28, 0.45)) ** 2))
    s.turned(np.c_[radius * (0.3 + 0.7 * belly), height * t], SATIN.tinted(s.pick(CERAMICS)))


def jar(s: Sketch, height: float, radius: float = 0.045) -> None:
    s.turned([(radius, 0), (radius, height - 0.015)], GLAZE.tinted(s.pick(CERAMICS)))
    s.turned([(radius + 0.002, height - 0.015), (radius + 0.002, height), (0, height)], WALNUT)


def bowl(s: Sketch, radius: float, finish: Finish) -> None:
    profile = [(0.4, 0), (0.8, 0.2), (1, 0.55), (0.95, 0.55), (0.72, 0.22), (0, 0.08)]
    s.turned(radius * np.array(profile), finish)


def ball(s: Sketch, radius: float, finish: Finish) -> None:
    t = np.linspace(0, np.pi, 7)
    s.turned(radius * np.c_[np.sin(t), 1 - np.cos(t)], finish)


def fruit_bowl(s: Sketch) -> None:
    bowl(s, 0.14, SATIN.tinted(s.pick(CERAMICS)))
    for spin, out, z in [(72 * i, 0.064, 0.028) for i in range(5)] + [(0, 0, 0.065)]:
        ball(s.at(spin=spin).at(out, 0, z), 0.036, SATIN.tinted(s.pick(("#e8912a", "#e6c23c", "#b8402a"))))


def leaf(s: Sketch, length: float, slender: float = 0.27) -> None:
    """A drooping leaf along +x."""
    t, across = np.meshgrid(np.linspace(0, 1, 7), (-1, 0, 1), indexing="ij")
    half = slender * np.sin(np.pi * (0.02 + 0.96 * t**0.9)) ** 0.7
    points = np.stack([t, across * half, 0.3 * abs(across) * half - 0.25 * t**2], -1)
    s.surface(length * points, SATIN.tinted(s.pick(GREENS)))


def foliage(s: Sketch, height: float, reach: float, leaf_length: float, stems: int) -> None:
    """Leafy stems that stay within `reach` of the axis and below `height`."""
    for stem in range(stems):
        turned = s.at(spin=360 * stem / stems + s.rng.uniform(-25, 25))
        top = (height - 0.7 * leaf_length) * (s.rng.uniform(0.55, 0.95) if stem else 1)
        t = np.linspace(0, 1, max(4, int(3.6 * top / leaf_length)))
        path = np.c_[(reach - leaf_length) * s.rng.uniform(0.5, 1) * t**1.6, 0 * t, top * t]
        turned.tube(path, 0.03 * leaf_length, MATTE.tinted("#5a5233"))
        for node, point in enumerate(path[len(path) // 4 :]):
            pose = turned.at(*point, roll=-s.rng.uniform(0, 55), spin=137 * node, tilt=s.rng.uniform(-25, 25))
            leaf(pose, leaf_length * s.rng.uniform(0.7, 1))


def sprigs(s: Sketch, height: float, reach: float = 0.18) -> None:
    """Greenery in a vase."""
    vase(s, 0.45 * height)
    foliage(s.at(z=0.38 * height), 0.62 * height, reach, 0.065, stems=6)


def pot_plant(s: Sketch, height: float, reach: float) -> None:
    radius, rim = min(0.5 * reach, 0.19), min(0.36 * height, 0.38)
    profile = [(0.72 * radius, 0), (radius, 0.7 * rim), (radius, rim), (0.9 * radius, rim), (0.9 * radius, 0.9 * rim)]
    s.turned(profile, MATTE.tinted(s.pick(CERAMICS[:4])))
    s.turned([profile[-1], (0, 0.9 * rim)], MATTE.tinted("#33271d"))
    foliage(s.at(z=0.9 * rim), height - 0.9 * rim, reach, 0.55 * reach, stems=5)


def lampshade(s: Sketch, radius: float, height: float) -> None:
    s.turned([(radius, 0), (0.72 * radius, height)], SHADE)
    s.bulb(0.45 * height)


def table_lamp(s: Sketch, height: float) -> None:
    vase(s, 0.5 * height, 0.085)
    s.tube([(0, 0, 0.48 * height), (0, 0, 0.62 * height)], 0.008, BRASS)
    lampshade(s.at(z=0.56 * height), 0.155, 0.44 * height)


def tap(s: Sketch, height: float) -> None:
    """A swan-neck tap that reaches out along +y."""
    angle = np.linspace(0, np.pi, 9)
    neck = np.c_[0 * angle, 0.08 * (1 - np.cos(angle)), height - 0.092 + 0.08 * np.sin(angle)]
    s.tube([(0, 0, 0), *neck], 0.011, BRASS)
    s.tube([(0, 0, 0.05), (0.07, 0, 0.07)], 0.008, BRASS)


def shelf_things(s: Sketch, x: Span, height: float) -> None:
    """Fill a shelf 0.2 m deep with runs of books between ornaments."""
    left = x[0]
    while (free := x[1] - left) > 0.15:
        chance, width = s.rng.random(), 0.15
        if chance < 0.5:
            width = min(s.rng.uniform(0.18, 0.42), free)
            books(s, (left, left + width), min(height, 0.27))
        elif chance < 0.66 and free > 0.28:
            width = 0.28
            book_pile(s.at(left + 0.14, 0.11), int(s.rng.integers(2, 6)))
        elif chance < 0.8 and free > 0.22:
            width = 0.22
            pot_plant(s.at(left + 0.11, 0.1), height, 0.1)
        else:
            vase(s.at(left + 0.075, 0.11), height * s.rng.uniform(0.5, 0.9))
        left += width + s.rng.uniform(0.01, 0.06)
