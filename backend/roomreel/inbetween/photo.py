"""A keyframe as geometry receives it."""

from dataclasses import dataclass, field

import numpy as np

from roomreel.core.arrays import Bools, Floats, Pixels, Size


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    pixels: Pixels
    focal: float | None = None
    """As a share of the longest side, where tags or a reconstruction give it."""
    people: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    """(N, 4) boxes around passers-by: left, top, right and bottom, as shares of the width and height."""
    depth: Floats | None = None
    """A depth model's guess, at any size."""

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    def size_at(self, longest: int) -> Size:
        """The photo's shape, enlarged or shrunk."""
        scale = longest / max(self.size)
        return round(self.size[0] * scale), round(self.size[1] * scale)

    def clear(self, size: Size) -> Bools:
        """(height, width), false on passers-by."""
        mask = np.ones(size[::-1], bool)
        for left, top, right, bottom in np.rint(self.people * np.tile(size, 2)).astype(int):
            mask[top:bottom, left:right] = False
        return mask
