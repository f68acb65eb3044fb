"""What surfaces are made of, and the home's palette."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from sample_home.models import textures

Painter = Callable[[np.random.Generator, tuple[int, int]], Image.Image]


@dataclass(frozen=True)
class Texture:
    """A recipe for an image that covers `metres` of surface and then mirrors itself."""

    painter: Painter
    metres: tuple[float, float]
    seed: int = 0
    fitted: bool = False
    """Whether it is stretched once over a surface, like a picture, or cut from, like cloth."""

    def paint(self) -> Image.Image:
        width, height = (round(side * textures.PIXELS_PER_METRE) for side in self.metres)
        return self.painter(np.random.default_rng(self.seed), (width, height))


@dataclass(frozen=True)
class Finish:
    colour: str = "#ffffff"
    """sRGB, which multiplies the texture."""
    roughness: float = 1.0
    """At 1 the surface is purely diffuse."""
    metallic: bool = False
    glow: float = 0.0
    texture: Texture | None = None

    def tinted(self, colour: str) -> "Finish":
        return replace(self, colour=colour)


MATTE = Finish()
SATIN = Finish(roughness=0.45)
GLAZE = Finish(roughness=0.2)
CLOTH = Finish(texture=Texture(textures.weave, (2.5, 2.5)))
OAK = Finish("#dcbb92", 0.5, texture=Texture(textures.veneer, (3.5, 2.0)))
WALNUT = OAK.tinted("#9c7352")
MARBLE = Finish(roughness=0.3, texture=Texture(textures.marble, (4.0, 1.5)))
BRASS = Finish("#dcb56c", 0.35, metallic=True)
STEEL = Finish("#c4c4c2", 0.38, metallic=True)
IRON = SATIN.tinted("#262626")
TRIM = MATTE.tinted("#f1eee7")
PORCELAIN = GLAZE.tinted("#f0efeb")
LINEN = CLOTH.tinted("#f6f1e7")
SHADE = Finish("#ffdfb0", glow=0.9)

CERAMICS = ("#ece5d8", "#b9623c", "#33505f", "#d3b48c", "#7d9078", "#3a3835")
FABRICS = ("#c4693f", "#dba64e", "#4d6d80", "#8a9c7c", "#e8dcc6")
JOINERY = ("#64806c", "#3f586b", "#8fa08a")
