"""Tables and storage. Each model fills width w, depth d and height h."""

from itertools import pairwise

import numpy as np

from sample_home.boxes import Span, around
from sample_home.models import props
from sample_home.models.finishes import BRASS, CLOTH, OAK, PORCELAIN, SATIN, WALNUT, Finish
from sample_home.models.shapes import Sketch
from sample_home.models.upholstery import legs


def framed(s: Sketch, x: Span, y: Span, z: Span, rail: float, finish: Finish) -> None:
    """Four rails around the inside of a rectangle."""
    for stile in ((x[0], x[0] + rail), (x[1] - rail, x[1])):
        s.box(stile, y, z, finish, 0.003)
    for level in ((z[0], z[0] + rail), (z[1] - rail, z[1])):
        s.box((x[0] + rail, x[1] - rail), y, level, finish, 0.003)


def front(s: Sketch, x: Span, y: float, z: Span, finish: Finish, pull: tuple[float, float]) -> None:
    """A door or drawer 4 cm proud of y, with a knob at those shares of its width and height."""
    x, z = (x[0] + 0.003, x[1] - 0.003), (z[0] + 0.003, z[1] - 0.003)
    s.box(x, (y, y + 0.012), z, finish, 0.003)
    if finish.texture is None:
        framed(s, x, (y + 0.012, y + 0.02), z, min(0.06, (z[1] - z[0]) / 5), finish)
    knob = s.at(x[0] + pull[0] * (x[1] - x[0]), y + 0.012, z[0] + pull[1] * (z[1] - z[0]), tilt=-90)
    knob.turned([(0.006, 0), (0.006, 0.015), (0.015, 0.02), (0, 0.028)], BRASS)


def coffee_table(s: Sketch, w: float, d: float, h: float) -> None:
    s = s.at(y=d / 2)
    legs(s, around(0, 0.7 * w), around(0, 0.62 * d), 0.36, WALNUT)
    s.turned([(0, 0.35), (d / 2 - 0.02, 0.35), (d / 2, 0.38)], WALNUT, w / d, square=3)
    # A flat top takes the grain straight, where a turned one would wrap it round.
    angle = np.linspace(np.pi, 0, 41)[:, None]
    x, half = np.cos(angle), (1 - abs(np.cos(angle)) ** 3) ** (1 / 3)
    s.at(z=0.38).sheet(x * w / 2, half * d / 2 * np.array([-1, 1]), WALNUT)
    props.book_pile(s.at(-0.25, 0.03, 0.38, spin=15))
    props.sprigs(s.at(0.08, -0.08, 0.38), h - 0.38)
    props.bowl(s.at(0.32, 0.08, 0.38), 0.085, BRASS)


def dining_table(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.14), (0.07, d - 0.07), 0.72, OAK, 0.034)
    s.box(around(0, w - 0.24), (0.11, d - 0.11), (0.64, 0.72), OAK)
    s.box(around(0, w), (0, d), (0.715, 0.75), OAK, 0.014)
    top = s.at(y=d / 2, z=0.75)
    top.box(around(0, w - 0.1), around(0, 0.28), (0, 0.003), CLOTH.tinted("#8a9c9c"), 0)
    props.sprigs(top.at(x=0.1), h - 0.75, reach=0.22)
    props.fruit_bowl(top.at(x=-0.25))
    for x in (-0.36, 0.36):
        for y in (-0.28, 0.28):
            top.at(x, y).turned([(0.07, 0), (0.12, 0.018), (0.075, 0.008), (0, 0.008)], PORCELAIN)
            props.bowl(top.at(x, y, 0.008), 0.07, SATIN.tinted("#4d6d80"))


def side_table(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.06), (0.04, d - 0.07), 0.33, OAK, 0.018)
    s.box(around(0, w), (0, d - 0.04), (0.32, 0.53), OAK, 0.01)
    front(s, around(0, w - 0.03), d - 0.04, (0.335, 0.515), OAK, (0.5, 0.5))
    props.table_lamp(s.at(0, 0.18, 0.53), h - 0.53)


def sideboard(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.16), (0.05, d - 0.09), 0.21, WALNUT)
    s.box(around(0, w), (0, d - 0.04), (0.2, 0.74), WALNUT, 0.01)
    a, b, c, e = np.linspace(0.02 - w / 2, w / 2 - 0.02, 4)
    front(s, (a, b), d - 0.04, (0.22, 0.72), WALNUT, (0.85, 0.7))
    front(s, (c, e), d - 0.04, (0.22, 0.72), WALNUT, (0.15, 0.7))
    for z in pairwise(np.linspace(0.22, 0.72, 4)):
        front(s, (b, c), d - 0.04, z, OAK, (0.5, 0.5))
    top = s.at(y=0.17, z=0.74)
    props.table_lamp(top.at(x=0.2 - w / 2), h - 0.74)
    props.book_pile(top)
    props.bowl(top.at(z=0.084), 0.07, BRASS)
    props.sprigs(top.at(x=w / 2 - 0.2), h - 0.76, reach=0.16)


def desk(s: Sketch, w: float, d: float, h: float) -> None:
    legs(s, around(0, w - 0.1), (0.05, d - 0.08), 0.63, WALNUT, 0.026)
    s.box(around(0, w), (0, d - 0.04), (0.62, 0.75), WALNUT, 0.01)
    for x in pairwise(np.linspace(0.02 - w / 2, w / 2 - 0.02, 3)):
        front(s, x, d - 0.04, (0.63, 0.735), OAK, (0.5, 0.5))
    props.table_lamp(s.at(0.2 - w / 2, 0.2, 0.75), h - 0.75)
    props.books(s.at(z=0.75), (w / 2 - 0.45, w / 2 - 0.05))
    props.book_pile(s.at(0, 0.38, 0.75), 1)


def bookcase(s: Sketch, w: float, d: float, h: float) -> None:
    s.box(around(0, w - 0.02), (0, 0.015), (0, h - 0.01), OAK, 0)
    uprights = np.linspace(0.014 - w / 2, w / 2 - 0.014, round(w / 0.7) + 1)
    for x in uprights:
        s.box(around(x, 0.028), (0, d), (0, h), OAK)
    for z in np.linspace(0.08, h - 0.002, 7):
        s.box(around(0, w - 0.02), (0.01, d - 0.004), (z - 0.026, z), OAK)
        for left, right in pairwise(uprights if z < h - 0.1 else []):
            props.shelf_things(s.at(y=d - 0.24, z=z), (left + 0.02, right - 0.02), 0.28)


def wardrobe(s: Sketch, w: float, d: float, h: float) -> None:
    s.box(around(0, w - 0.04), (0, d - 0.04), (0, h - 0.04), OAK)
    s.box(around(0, w), (0, d), (h - 0.05, h), OAK, 0.012)
    for x, knob in (((0.03 - w / 2, 0), 0.94), ((0, w / 2 - 0.03), 0.06)):
        front(s, x, d - 0.04, (0.6, h - 0.06), OAK, (knob, 0.35))
        inset = around(sum(x) / 2, 0.34 * w)
        s.panel(inset, d - 0.027, (0.7, h - 0.16), CLOTH.tinted("#e6d3ad"))
        for z in ((0.08, 0.34), (0.34, 0.6)):
            front(s, x, d - 0.04, z, OAK, (0.5, 0.5))
