"""The pinhole camera that takes the photos."""

import math
from dataclasses import dataclass

FOCAL_35MM = 19  # EXIF holds whole millimetres, so the lens is defined by this number
_DIAGONAL_35MM = math.hypot(36, 24)


@dataclass(frozen=True)
class Lens:
    """Square pixels, no distortion, and the principal point in the middle of the image."""

    width: int = 960
    height: int = 540

    @property
    def focal(self) -> float:
        """In pixels. At 16:9 the horizontal field of view is 89.6 degrees."""
        return FOCAL_35MM / _DIAGONAL_35MM * math.hypot(self.width, self.height)
