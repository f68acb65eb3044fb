"""Pictures, lamps, plants and wall fittings. Each fills width w, depth d and height h."""

import numpy as np

from sample_home.boxes import around
from sample_home.models import artwork, props
from sample_home.models.cabinets import framed
from sample_home.models.finishes import BRASS, CLOTH, FABRICS, GLAZE, IRON, MATTE, OAK, SHADE, WALNUT
from sample_home.models.shapes import Sketch


def picture(s: Sketch, w: float, d: float, h: float) -> None:
    framed(s, around(0, w), (0, d - 0.005), (0, h), 0.022, (OAK, WALNUT, IRON)[s.rng.integers(3)])
    s.panel(around(0, w - 0.02), 0.018, (0.01, h - 0.01), MATTE.tinted("#f6f3ec"))
    width, height = w - 0.15, h - 0.15
    s.panel(around(0, width), 0.02, around(h / 2, height), s.unique(artwork.picture, width, height))


def plant(s: Sketch, w: float, d: float, h: float) -> None:
    props.pot_plant(s.at(y=d / 2), h, w / 2)


def floor_lamp(s: Sketch, w: float, d: float, h: float) -> None:
    s = s.at(y=d / 2)
    for spin in (30, 150, 270):
        s.at(spin=spin).tube([(w / 2 - 0.02, 0, 0), (0.015, 0, h - 0.28)], (0.01, 0.015), WALNUT)
    props.lampshade(s.at(z=h - 0.32), w / 2, 0.32)


def pendant(s: Sketch, w: float, d: float, h: float) -> None:
    """A ribbed paper lantern."""
    s = s.at(y=d / 2)
    t = np.linspace(0.25, np.pi - 0.15, 15)
    globe = np.c_[w / 2 * np.sin(t), 0.17 * (1 - np.cos(t))]
    s.turned(globe, SHADE.tinted("#f5e3c6"))
    for radius, z in globe:
        s.turned([(radius + 0.001, z - 0.0015), (radius + 0.001, z + 0.0015)], MATTE.tinted("#c9a878"))
    s.tube([(0, 0, 0.33), (0, 0, h)], 0.004, IRON)
    s.turned([(0, h - 0.03), (0.05, h - 0.025), (0.055, h)], BRASS)


def jar_shelves(s: Sketch, w: float, d: float, h: float) -> None:
    for z in (0.035, h - 0.32):
        s.box(around(0, w), (0, d), (z - 0.035, z), OAK)
        for x in np.linspace(0.11 - w / 2, w / 2 - 0.11, int(w / 0.17)):
            spot, chance = s.at(x, d / 2, z), s.rng.random()
            if chance < 0.45:
                props.jar(spot, s.rng.uniform(0.1, 0.22), s.rng.uniform(0.04, 0.06))
            elif chance < 0.65:
                for level in range(s.rng.integers(2, 5)):
                    props.bowl(spot.at(z=0.022 * level), 0.075, GLAZE.tinted(s.pick(FABRICS)))
            elif chance < 0.85:
                props.pot_plant(spot, 0.3, 0.11)
            else:
                props.vase(spot, 0.24, 0.05)


def coat_rail(s: Sketch, w: float, d: float, h: float) -> None:
    """Pegs with a hat, a bag and a scarf on them."""
    z = h - 0.12
    s.box(around(0, w), (0, 0.02), around(z, 0.09), OAK)
    for x in np.linspace(0.1 - w / 2, w / 2 - 0.1, 5):
        s.tube([(x, 0.02, z), (x, 0.08, z + 0.02)], (0.009, 0.014), WALNUT)
    hat = [(0.17, 0), (0.09, 0.012), (0.08, 0.09), (0, 0.105)]
    s.at(0.3 * w, 0.03, z - 0.06, tilt=-90).turned(hat, CLOTH.tinted("#d9bb82"))
    s.at(-0.2 * w, d / 2, z - 0.66).cushion(0.36, 0.4, 0.1, s.unique(artwork.print_cloth, 0.36, 0.4))
    for side in (-1, 1):
        s.tube([(-0.2 * w + side * 0.1, d / 2, z - 0.29), (-0.2 * w, 0.06, z + 0.02)], 0.006, WALNUT)
    s.box(around(0.03, 0.11), (0.03, 0.07), (0, z + 0.02), CLOTH.tinted(s.pick(FABRICS)), 0.02)
