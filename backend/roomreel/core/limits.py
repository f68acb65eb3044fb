"""Argument types that carry the product's stated limits."""

from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import AfterValidator, Field

MOST_FRAMES = 200_000
MOST_SPLATS = 20_000_000
LONGEST_SIDE = 16_384
LONGEST_KEPT = 5120
"""The longer side of a photo that is kept to be shown: enough for a move across it in 4K."""


def _even(size: tuple[int, int]) -> tuple[int, int]:
    if size[0] % 2 or size[1] % 2:
        raise ValueError(f"H.264 needs an even width and height, such as {size[0] // 2 * 2}x{size[1] // 2 * 2}")
    return size


def leads_out(name: str) -> bool:
    """Whether a relative path could leave its folder, on any system."""
    return not name or bool(PureWindowsPath(name).anchor) or ".." in PureWindowsPath(name).parts


def _within(name: str) -> str:
    if leads_out(name):
        raise ValueError(f"'{name}' leads out of the project")
    return name


Inner = Annotated[str, AfterValidator(_within)]
"""A relative path that stays within its folder."""
Location = Path | Annotated[str, Field(min_length=1)]
Side = Annotated[int, Field(ge=16, le=LONGEST_SIDE)]
FrameSize = tuple[Side, Side]
FilmSize = Annotated[FrameSize, AfterValidator(_even)]
Fps = Annotated[float, Field(ge=0.01, le=1000)]
Seconds = Annotated[float, Field(gt=0, le=1e6)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(max_length=200)]
"""A line that is shown on screen."""
Name = Annotated[str, Field(pattern=r"^\w([\w .-]{0,78}\w)?$")]
"""Of a path or a shot. It becomes a file name, so it cannot lead out of the project."""
