"""What `draft`, `standard` and `best` stand for."""

from dataclasses import dataclass
from typing import Literal

from roomreel.core.arrays import Size
from roomreel.splats.schedule import Effort

PresetName = Literal["draft", "standard", "best"]


@dataclass(frozen=True)
class Preset:
    photo_size: int
    """The longest side of the project's copies of the photos."""
    effort: Effort
    film_size: Size


PRESETS: dict[PresetName, Preset] = {
    "draft": Preset(1920, Effort(steps=12_000, seconds=100, longest_side=960, splats=150_000, degree=1), (1280, 720)),
    "standard": Preset(1920, Effort(30_000, 480, 1280, 400_000, 2), (1920, 1080)),
    "best": Preset(3840, Effort(60_000, 3600, 1920, 1_500_000, 3), (1920, 1080)),
}
