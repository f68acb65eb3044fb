"""Seats, beds, rugs and curtains. Each model fills width w, depth d and height h."""

from itertools import pairwise, product

import numpy as np

from sample_home.boxes import Span, around
from sample_home.models import artwork, textures
from sample_home.models.finishes import CLOTH, FABRICS, IRON, LINEN, OAK, WALNUT, Finish
from sample_home.models.shapes import Sketch


def legs(s: Sketch, x: Span, y: Span, height: float, finish: Finish, radius: float = 0.022) -> None:
    """Four tapered legs, splayed so that their feet are at the corners given."""
    for a, b in product(x, y):
        top = np.array([a, b]) - 0.06 * height * np.sign([a - sum(x) / 2, b - sum(y) / 2])
        s.tube([(a, b, 0), (*top, height)], (0.6 * radius, radius), finish)


def scatter_cushion(s: Sketch, size: float, *, printed: bool) -> None:
    finish = s.unique(artwork.print_cloth, size, size) if printed else CLOTH.tinted(s.pick(FABRICS))
    s.at(tilt=20, spin=s.rng.uniform(-12, 12)).cushion(size, size, 0.16, finish)


def _seating(s: Sketch, w: float, d: float, h: float, seats: int, cloth: Finish) -> None:
    arm = 0.09 + 0.03 * seats
    legs(s, around(0, w - 0.14), (0.08, d - 0.1), 0.17, WALNUT)
    s.box(around(0, w - 0.04), (0.02, d - 0.04), (0.16, 0.3), cloth, 0.025)
    s.box(around(0, w - 0.06), (0, 0.16), (0.17, h - 0.1), cloth, 0.05)
    for side in (-1, 1):
        s.box(around(side * (w - arm) / 2, arm), (0.01, d - 0.02), (0.155, 0.61), cloth, 0.05)
    for left, right in pairwise(np.linspace(arm - w / 2, w / 2 - arm, seats + 1)):
        s.box((left, right), (0.14, d), (0.29, 0.46), cloth, 0.06)
        s.at(0, 0.17, 0.42, tilt=12).box((left, right), (0, 0.19), (0, h - 0.45), cloth, 0.08)


def sofa(s: Sketch, w: float, d: float, h: float) -> None:
    _seating(s, w, d, h, 3, CLOTH.tinted(s.pick(("#56748a", "#6f8a72", "#56748a", "#ddd2bf"))))
    for i, x in enumerate((-0.34, -0.21, 0.34)):
        scatter_cushion(s.at(x * w, 0.47 + 0.09 * (i == 1), 0.45), 0.44 - 0.07 * (i == 1), printed=i > 0)


def armchair(s: Sketch, w: float, d: float, h: float) -> None:
    _seating(s, w, d, h, 1, CLOTH.tinted(s.pick(("#e3d8c4", "#c0793f", "#e3d8c4"))))
    scatter_cushion(s.at(0, 0.46, 0.45), 0.36, printed=True)


def chair(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.04), (0.03, d - 0.03), 0.43, OAK, 0.018)
    s.box(around(0, w - 0.02), (0.03, d), (0.42, 0.45), OAK, 0.014)
    s.box(around(0, w - 0.07), (0.08, d - 0.02), (0.445, 0.475), CLOTH.tinted("#d9cdb6"), 0.015)
    across = np.linspace(-1, 1, 13)
    bow = np.c_[across * (w / 2 - 0.02), 0.02 + 0.09 * across**2, np.full(13, h - 0.02)]
    s.tube(bow, 0.019, OAK)
    for top in bow[1::2]:
        s.tube([(0.85 * top[0], 0.06, 0.44), top], 0.008, OAK)


def bench(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.14), (0.04, d - 0.04), 0.42, OAK)
    s.box(around(0, w), (0, d), (0.41, 0.45), OAK, 0.012)
    scatter_cushion(s.at(-0.25 * w, 0.19, 0.45), h - 0.44, printed=True)
    basket = [(0.1, 0), (0.14, 0.14), (0.13, 0.28), (0.12, 0.28), (0.1, 0.02)]
    s.at(0.18 * w, d / 2).turned(basket, CLOTH.tinted("#bf9c68"), stretch=1.4)


def _drape(s: Sketch, width: float, y: Span, top: float, hang: float, finish: Finish) -> None:
    """Rumpled cloth across a bed, hanging at both sides."""
    half, curl = width / 2, 0.06
    along, depth = np.meshgrid(np.linspace(-half - hang, half + hang, 90), np.linspace(*y, 40), indexing="ij")
    past = (abs(along) - half + curl).clip(0)
    angle = np.minimum(past / curl, np.pi / 2)
    rumple = 0.004 * textures.noise(s.rng, (40, 90), (6, 16), 2).clip(-2, 2)
    out = np.minimum(abs(along), half - curl) + (curl + rumple) * np.sin(angle)
    z = top - curl + (curl + rumple) * np.cos(angle) - (past - curl * angle)
    s.surface(np.stack([np.sign(along) * out, depth, z], -1), finish)


def bed(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.2), (0.15, d - 0.1), 0.16, WALNUT, 0.035)
    s.box(around(0, w - 0.08), (0.05, d), (0.15, 0.32), WALNUT, 0.015)
    for left, right in pairwise(np.linspace(-w / 2, w / 2, 9)):
        s.box((left, right), (0, 0.11), (0.2, h), CLOTH.tinted("#cdb89a"), 0.04)
    s.box(around(0, w - 0.14), (0.1, d - 0.05), (0.3, 0.54), LINEN, 0.06)
    s.box(around(0, w - 0.09), (0.8, d - 0.02), (0.3, 0.585), LINEN, 0.07)
    _drape(s, w - 0.06, (0.72, 1.05), 0.605, 0.2, LINEN)
    _drape(s, w - 0.06, (1.04, d - 0.08), 0.597, 0.26, s.unique(artwork.print_cloth, 2.2, 1.0))
    _drape(s, w - 0.02, (1.55, d - 0.14), 0.617, 0.32, CLOTH.tinted(s.pick(FABRICS[:3])))
    for side in (-1, 1):
        s.at(side * 0.23 * w, 0.33, 0.53, tilt=28).cushion(0.42 * w, 0.5, 0.2, LINEN)
        scatter_cushion(s.at(side * 0.3, 0.53, 0.54), 0.42, printed=side > 0)


def rug(s: Sketch, w: float, d: float, h: float) -> None:
    long, short = max(w, d), min(w, d)  # the bands run across its length
    finish = s.unique(artwork.kilim, long, short)
    s.at(y=d / 2, spin=90 * (d > w)).box(around(0, long), around(0, short), (0, h), finish)


def curtain(s: Sketch, w: float, d: float, h: float) -> None:
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, 61), np.linspace(0, 1, 12), indexing="ij")
    folds = np.sin(30 * x + (1.1 - z) * textures.noise(s.rng, (12, 61), (12, 16)))
    points = np.stack([w * x * (1 - 0.1 * z), d * (0.55 + folds * (0.42 - 0.2 * z)), h * z], -1)
    s.surface(points, CLOTH.tinted("#eadfca"))


def curtain_pole(s: Sketch, w: float, d: float, h: float) -> None:
    s.tube([(-w / 2, d - 0.02, 0.012), (w / 2, d - 0.02, 0.012)], 0.012, IRON)
    for side in (-1, 1):
        s.box(around(side * (w / 2 - 0.04), 0.015), (0, d), (0, h - 0.01), IRON)
