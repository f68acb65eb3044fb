"""What the windows look out on: a lawn, flowering shrubs and trees."""

import numpy as np
from PIL import Image

from sample_home.boxes import Array, Box
from sample_home.models import textures
from sample_home.models.finishes import MATTE, Finish, Texture
from sample_home.models.shapes import Sketch

GROUND = -0.15
GLOW = 2.8
"""The garden is dark and lights itself: it comes out pale and even, as through a bright window."""
_GREENS = ("#55684a", "#5d704c", "#687852", "#4e6247")
_BLOSSOM = ("#8f7e7f", "#928886", "#8b7679", "#8f8382")


def model_garden(s: Sketch, house: Box) -> None:
    s = s.at(house.centre[0], house.centre[1], GROUND)
    reach = np.array([-60.0, 60.0])
    s.sheet(reach[:, None], reach, Finish(texture=Texture(_lawn, (5, 5))))
    edge = float(np.hypot(*house.size[:2])) / 2
    for spin in np.arange(0, 360, 7.5):
        shrub = s.at(spin=spin).at(edge + s.rng.uniform(3, 4), 0, 0.5)
        _crown(shrub, np.array([1.0, 1.0, s.rng.uniform(0.7, 1.2)]), 1000, 0.07, blossom=s.rng.random() < 0.25)
    for spin in np.arange(0, 360, 15):
        height = s.rng.uniform(2.6, 4.6)
        tree = s.at(spin=spin + s.rng.uniform(-5, 5)).at(edge + s.rng.uniform(5, 11))
        tree.tube([(0, 0, 0), (0.1, 0.05, height / 2), (0, 0, height)], (0.17, 0.12, 0.07), MATTE.tinted("#524a42"))
        blossom = s.rng.random() < 0.2
        for lobe in s.rng.normal(0, 0.75, (5, 3)):
            _crown(tree.at(z=height).at(*lobe), np.array([1.2, 1.2, 0.9]), 640, 0.11, blossom=blossom)
    for spin in range(0, 360, 6):
        wood = s.at(spin=spin).at(edge + s.rng.uniform(20, 26), 0, 1.5)
        _crown(wood, np.array([2.5, 2.8, s.rng.uniform(2.2, 4.5)]), 1200, 0.3, blossom=False)


def _lawn(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    shade = 1 + 0.07 * textures.noise(rng, size, (120, 120), 4)
    return textures.to_image(textures.rgb("#64744c") * shade[..., None])


def _crown(s: Sketch, radii: Array, leaves: int, size: float, *, blossom: bool) -> None:
    """Loose leaves through an ellipsoid."""
    for colour in _BLOSSOM if blossom else _GREENS:
        directions = s.rng.normal(size=(leaves // 4, 3))
        centres = directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii
        s.flakes(centres * s.rng.uniform(0.6, 1, (len(centres), 1)), size, MATTE.tinted(colour))
