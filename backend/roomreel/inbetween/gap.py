"""What geometry knows of the frames between two photos, which is what every generator is given."""

from dataclasses import dataclass
from typing import Literal

from roomreel.core.arrays import Bools, Pixels

FRAMES_PER_GAP = 15
Generator = Literal["guide", "model", "both", "vace"]


@dataclass(frozen=True, eq=False)
class Guide:
    """The frames strictly between two keyframes, evenly spaced, at the keyframes' size and in the chosen light."""

    frames: Pixels
    """(count, height, width, 3). Pixels that no photo saw hold a guess from their surroundings."""
    seen: Bools
    """(count, height, width), true where a photo saw the pixel."""
