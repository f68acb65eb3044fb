"""Kitchen and bathroom fittings and the front door. Each fills width w, depth d and height h."""

from functools import partial
from itertools import pairwise, product

import numpy as np

from sample_home.boxes import Span, around
from sample_home.models import artwork, props, textures
from sample_home.models.cabinets import framed, front
from sample_home.models.decor import jar_shelves
from sample_home.models.finishes import (
    BRASS,
    CLOTH,
    FABRICS,
    GLAZE,
    IRON,
    JOINERY,
    MARBLE,
    OAK,
    PORCELAIN,
    SATIN,
    STEEL,
    TRIM,
)
from sample_home.models.shapes import Sketch

_UNIT, _WORKTOP = 0.6, 0.91


def kitchen_units(s: Sketch, w: float, d: float, h: float) -> None:
    """A larder at one end, then a sink and a hob, under cupboards and open shelves."""
    paint, face = SATIN.tinted(s.pick(JOINERY)), d - 0.05
    larder, *units = pairwise(np.linspace(-w / 2, w / 2, round(w / _UNIT) + 1))
    run, sink, hob = (larder[1], w / 2), units[len(units) // 5], units[-2]
    s.box(around(0, w - 0.02), (0, face - 0.06), (0, 0.1), IRON)
    s.box(larder, (0, face), (0.1, h), paint)
    front(s, larder, face, (0.1, 0.875), paint, (0.92, 0.88))
    front(s, larder, face, (0.875, h), paint, (0.92, 0.2))
    s.box(run, (0, face), (0.1, 0.72), paint)
    for x in units:
        if x == sink:
            _sink(s.at(x=sum(x) / 2), d)
            front(s, x, face, (0.1, 0.68), paint, (0.5, 0.94))
            continue
        s.box(x, (0, face), (0.72, 0.875), paint, 0)
        s.box(x, (0, d - 0.01), (0.875, _WORKTOP), MARBLE, 0.002)
        if x == hob:
            _cooker(s.at(x=sum(x) / 2), face, h)
        else:
            for z in pairwise((0.1, 0.4, 0.7, 0.875)):
                front(s, x, face, z, paint, (0.5, 0.5))
    glazed = partial(textures.tiles, colour="#e6dfd0", tile=(45, 22))
    s.panel(run, 0.01, (0.87, 1.65), s.unique(glazed, run[1] - run[0], 0.78, roughness=0.25))
    for x in (units[0], units[-1]):
        s.box(x, (0, 0.32), (1.5, h), paint)
        for door, knob in zip(pairwise(np.linspace(*x, 3)), (0.88, 0.12), strict=True):
            front(s, door, 0.32, (1.5, h), paint, (knob, 0.1))
    left, right = units[0][1] + 0.03, hob[0] - 0.05
    jar_shelves(s.at(x=(left + right) / 2, z=1.5), right - left, 0.24, h - 1.5)
    _worktop_things(s.at(z=_WORKTOP), [x for x in units if x not in (sink, hob)])


def _sink(s: Sketch, d: float) -> None:
    s.box(around(0, _UNIT), (0, 0.14), (0.72, _WORKTOP), MARBLE, 0.002)
    s.box(around(0, _UNIT - 0.02), (0.14, d - 0.01), (0.69, 0.74), PORCELAIN)
    framed(s.at(tilt=-90), around(0, _UNIT), (-0.9, -0.68), (0.14, d), 0.03, PORCELAIN)
    props.tap(s.at(0, 0.08, _WORKTOP), 0.36)


def _cooker(s: Sketch, face: float, h: float) -> None:
    glass = GLAZE.tinted("#151517")
    s.box(around(0, 0.59), (face, face + 0.015), (0.11, 0.87), STEEL)
    s.box(around(0, 0.5), (face, face + 0.018), (0.28, 0.66), glass)
    s.tube([(-0.25, face + 0.038, 0.71), (0.25, face + 0.038, 0.71)], 0.01, STEEL)
    s.box((0.02, 0.2), (face + 0.025, face + 0.05), (0.4, 0.725), s.unique(artwork.print_cloth, 0.18, 0.32), 0.01)
    for x in np.linspace(-0.2, 0.2, 5).tolist():
        s.at(x, face, 0.81, tilt=-90).turned([(0.018, 0), (0.016, 0.04), (0, 0.04)], IRON)
    s.box(around(0, 0.56), (0.08, face - 0.02), (_WORKTOP, _WORKTOP + 0.006), glass)
    for x, y in product((-0.14, 0.14), (0.2, 0.44)):
        s.at(x, y, _WORKTOP).turned([(0.075, 0), (0.07, 0.016), (0, 0.016)], IRON)
    pot = [(0.1, 0), (0.115, 0.11), (0.12, 0.115), (0.02, 0.145), (0.022, 0.17), (0, 0.17)]
    s.at(-0.14, 0.42, _WORKTOP + 0.016).turned(pot, GLAZE.tinted("#c4532c"))
    s.box(around(0, 0.58), (0, 0.46), (1.62, 1.69), STEEL)
    s.box(around(0, 0.28), (0, 0.27), (1.69, h), STEEL)


def _worktop_things(s: Sketch, free: list[Span]) -> None:
    for i, x in enumerate(free):
        spot = s.at(sum(x) / 2, 0.16)
        if i % 3 == 0:
            for j in range(3):
                props.jar(spot.at(x=0.13 * (j - 1)), 0.22 - 0.045 * j, 0.052)
        elif i % 3 == 1:
            spot.at(y=-0.07, tilt=9).box((-0.2, 0.04), (0, 0.02), (0, 0.38), OAK, 0.009)
            props.pot_plant(spot.at(0.16, 0.05), 0.36, 0.15)
        else:
            props.fruit_bowl(spot.at(y=0.15))


def bath(s: Sketch, w: float, d: float, h: float) -> None:
    radius = (d - 0.1) / 2
    tub, stretch = s.at(y=d - radius), w / 2 / radius
    outside = [(0.72, 0), (0.84, 0.12), (0.93, 0.35), (1, 0.57), (0.99, 0.59)]
    inside = [(0.92, 0.59), (0.85, 0.35), (0.7, 0.16), (0, 0.13)]
    tub.turned(np.array(outside + inside) * (radius, 1), PORCELAIN, stretch, square=3)
    props.tap(s.at(y=0.05), h)
    tray = tub.at(x=0.22 * w, z=0.59)
    tray.box(around(0, 0.2), around(0, 2 * radius), (0, 0.02), OAK)
    props.jar(tray.at(y=0.15, z=0.02), 0.09, 0.04)
    props.book_pile(tray.at(y=-0.1, z=0.02, spin=90), 1)


def washstand(s: Sketch, w: float, d: float, h: float) -> None:
    s.box(around(0, w - 0.1), (0, d - 0.12), (0, 0.15), IRON)
    s.box(around(0, w - 0.02), (0, d - 0.04), (0.15, 0.77), OAK)
    for z in pairwise((0.16, 0.46, 0.76)):
        front(s, around(0, w - 0.04), d - 0.04, z, OAK, (0.5, 0.7))
    s.box(around(0, w), (0, d), (0.77, 0.8), MARBLE)
    props.bowl(s.at(0, 0.29, 0.8), 0.2, PORCELAIN)
    props.tap(s.at(0, 0.06, 0.8), h - 0.8)
    props.sprigs(s.at(0.34, 0.17, 0.8), h - 0.8, reach=0.14)
    props.jar(s.at(-0.3, 0.14, 0.8), 0.15, 0.03)
    props.jar(s.at(-0.39, 0.2, 0.8), 0.1, 0.035)


def toilet(s: Sketch, w: float, d: float, h: float) -> None:
    s.box(around(0, w - 0.02), (0.02, 0.19), (0.36, h - 0.04), PORCELAIN, 0.03)
    s.box(around(0, w), (0.01, 0.2), (h - 0.045, h - 0.01), PORCELAIN, 0.014)
    s.box(around(0, 0.24), (0.02, 0.4), (0, 0.39), PORCELAIN, 0.04)
    s.at(0, 0.1, h - 0.01).turned([(0.022, 0), (0.02, 0.008), (0, 0.008)], BRASS)
    pan = s.at(y=d - 0.24, spin=90)
    pan.turned([(0.11, 0), (0.12, 0.15), (0.175, 0.3), (0.182, 0.4)], PORCELAIN, 1.28, square=2.4)
    pan.turned([(0.17, 0.4), (0.187, 0.408), (0.18, 0.44), (0, 0.445)], PORCELAIN, 1.28, square=2.4)


def towel_rail(s: Sketch, w: float, d: float, h: float) -> None:
    y, z = d - 0.04, h - 0.03
    s.tube([(-w / 2, y, z), (w / 2, y, z)], 0.009, BRASS)
    for side, hem in ((-1, 0), (1, 0.15)):
        s.tube([(side * (w / 2 - 0.02), 0, z), (side * (w / 2 - 0.02), y, z)], 0.009, BRASS)
        s.box(around(side * 0.22 * w, 0.4 * w), around(y, 0.05), (hem, h - 0.01), CLOTH.tinted(s.pick(FABRICS)), 0.024)


def front_door(s: Sketch, w: float, d: float, h: float) -> None:
    paint = SATIN.tinted(s.pick(JOINERY))
    for side in (-1, 1):
        s.box(around(side * (w / 2 - 0.04), 0.08), (0, 0.045), (0, h - 0.08), TRIM)
    s.box(around(0, w), (0, 0.045), (h - 0.08, h), TRIM)
    s.box(around(0, w - 0.16), (0, 0.022), (0, h - 0.08), paint)
    for x, z in product(((0.08 - w / 2, 0), (0, w / 2 - 0.08)), pairwise((0.01, 0.95, h - 0.085))):
        framed(s, x, (0.022, 0.036), z, 0.09, paint)
    s.box(around(0, 0.28), (0.03, 0.042), (0.92, 0.99), BRASS)
    s.box(around(w / 2 - 0.13, 0.04), (0.03, 0.042), (0.96, 1.16), BRASS)
    s.tube([(w / 2 - 0.13, y, 1.1) for y in (0.04, d - 0.012)] + [(w / 2 - 0.26, d - 0.01, 1.1)], 0.009, BRASS)
