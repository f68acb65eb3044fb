"""Measuring a photo: how its camera leaned, the colour of its light, and where its detail lies."""

import cv2
import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.images import fit_within, resize
from roomreel.edit.material import Material
from roomreel.edit.photos.framing import least_height
from roomreel.edit.timeline import NEUTRAL, Gains, Lean
from roomreel.inbetween.lines import find_lines
from roomreel.inbetween.segments import pixel_grid
from roomreel.inbetween.sky import find_sky
from roomreel.narration.home import OUTDOORS

_SIZE = 960
_USUAL_FOCAL = 0.6
_MOST_PITCH, _MOST_ROLL = 14.0, 5.0
"""Degrees. A camera that leans more does so on purpose."""
_LEAST_LEAN = 0.3
_LEAST_UPRIGHTS = 1.0
"""The length of the agreeing edges, in heights of the photo."""
_HEADROOM = 0.05
"""Above a roof, as a share of the photo's height."""
_MATCH, _MOST_GAIN = 0.7, 0.1
"""The share of a photo's cast that is taken out, and the limit, as a logarithm."""


class Study(BaseModel):
    size: Size
    lean: Lean | None
    cast: tuple[float, float, float] | None
    """Of what should be white, as logarithms that sum to zero."""
    focus: tuple[float, float]


class Skyline(BaseModel):
    top: float | None
    """Of what stands against the sky in the middle of the photo, as a share of its height."""


def study(material: Material, name: str) -> Study:
    def work() -> Study:
        material.progress.update("Looking at the photos")
        pixels = material.pixels(name, _SIZE)
        small = resize(pixels, fit_within(size := (pixels.shape[1], pixels.shape[0]), 240))
        lean = find_lean(pixels, material.album.by_name[name].focal or _USUAL_FOCAL)
        return Study(size=size, lean=lean, cast=_cast(small), focus=_focus(small))

    return material.remembered(Study, material.version(name), work)


def roofed_focus(material: Material, name: str, size: Size) -> tuple[float, float]:
    """For the front of a house, whose detail lies low, in its garden: raised until a frame of `size` holds the roof."""
    own = study(material, name)
    top = material.remembered(Skyline, material.version(name), lambda: _skyline(material.pixels(name, 320))).top
    (across, down), shown = own.focus, least_height(own.size, size)
    if top is None:
        return across, down
    return across, round(max(min(down, top - _HEADROOM + shown / 2), down - shown / 4, 0), 3)


def white_balance(material: Material, name: str) -> Gains:
    """Towards the light that is usual in the home's rooms. Daylight and dusk stay as they are."""
    indoors = [room for room in material.home.rooms if room.kind not in OUTDOORS]
    if not any(name in room.photos for room in indoors) or not (own := study(material, name).cast):
        return NEUTRAL
    known = (photo for room in indoors for photo in room.photos[:3] if photo in material.album.by_name)
    casts = [cast for photo in known if (cast := study(material, photo).cast)]
    change = _MATCH * (np.median(casts or [own], axis=0) - own)
    red, green, blue = np.exp(change * min(1, _MOST_GAIN / (np.abs(change).max() + 1e-9))).round(3).tolist()
    return red, green, blue


def balanced(pixels: Pixels, gains: Gains) -> Pixels:
    """The gains fade out towards white, so that windows and lamps take no tint."""
    if gains == NEUTRAL:
        return pixels
    tones = np.linspace(0, 1, 256)[:, None]
    table = np.rint(255 * tones * (1 + np.subtract(gains, 1) * (1 - tones**8))).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table[None]), np.uint8)


def find_lean(pixels: Pixels, focal: float) -> Lean | None:
    """From the point at which the upright edges meet, if there are enough of them on both sides."""
    height, width = pixels.shape[:2]
    lines = (find_lines(pixels, 0.035) - (width / 2, height / 2)) / (focal * max(width, height))
    across, down = np.abs(lines[:, 1] - lines[:, 0]).T
    lines, lengths = lines[across < 0.3 * down], down[across < 0.3 * down] * focal * max(width, height) / height
    if len(lines) < 4:
        return None
    slopes, (x, y) = np.divide(*(lines[:, 1] - lines[:, 0]).T), lines.mean(axis=1).T
    # An edge points at (a, 1, b) when its slope is a + b (slope y - x).
    design = np.column_stack([np.ones(len(x)), slopes * y - x])
    trials = np.mgrid[-0.15:0.15:61j, -0.5:0.5:101j].reshape(2, -1)
    best = trials[:, (lengths @ np.exp(-(((design @ trials - slopes[:, None]) / 0.012) ** 2))).argmax()]
    for _ in range(3):
        weights = lengths * np.exp(-(((design @ best - slopes) / 0.015) ** 2))
        best = np.linalg.solve(design.T * weights @ design + 1e-4 * np.eye(2), design.T * weights @ slopes)
    spread = np.sqrt(np.cov(x, aweights=weights + 1e-9, ddof=0)) * focal * max(width, height) / width
    roll, pitch = np.degrees(np.arctan(best)).round(2).tolist()
    sure = weights.sum() > max(_LEAST_UPRIGHTS, 0.45 * lengths.sum()) and spread > 0.12
    if not sure or abs(pitch) > _MOST_PITCH or abs(roll) > _MOST_ROLL or max(abs(pitch) / 3, abs(roll)) < _LEAST_LEAN:
        return None
    return Lean(pitch=pitch, roll=roll, focal=round(min(max(focal, 0.3), 20), 3))


def _skyline(pixels: Pixels) -> Skyline:
    height, width = pixels.shape[:2]
    drops = (pixel_grid((width, height))[..., 1] - height / 2) / (_USUAL_FOCAL * max(width, height))
    middle = find_sky(pixels, drops, outdoors=True)[:, width // 5 : -width // 5]
    depths = middle.sum(axis=0)[middle.any(axis=0)]  # Elsewhere a tree reaches the top.
    return Skyline(top=float(np.quantile(depths, 0.05)) / height if len(depths) else None)


def _cast(pixels: Pixels) -> tuple[float, float, float] | None:
    """Of the bright and nearly grey parts, such as ceilings and trim. A painted wall is too strong to count."""
    colours = pixels.reshape(-1, 3)[(pixels.max(axis=2) < 250).ravel() & (pixels.min(axis=2) > 70).ravel()]
    if len(colours) < 0.05 * pixels[..., 0].size:
        return None
    logs: Floats = np.log(colours.astype(float))
    tints = logs - logs.mean(axis=1, keepdims=True)
    warmth, green = (tints[:, 0] - tints[:, 2]) / 2, tints[:, 1]
    # Lamps and daylight differ from warm to cool, and hardly from green to purple.
    weights = (colours.mean(axis=1) / 255) ** 4 * np.exp(-((warmth / 0.2) ** 2) - (green / 0.04) ** 2)
    if weights.sum() < 0.005 * pixels[..., 0].size:
        return None
    red, green, blue = np.average(tints, axis=0, weights=weights).round(4).tolist()
    return red, green, blue


def _focus(pixels: Pixels) -> tuple[float, float]:
    """The middle of the edges and strong colours, which is where the furniture is and the ceiling is not."""
    lab = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).astype(np.float32), (0, 0), 1.5)
    interest = np.linalg.norm(lab - cv2.GaussianBlur(lab, (0, 0), 8), axis=2) + 1e-3
    x, y = (float(np.average(np.linspace(0, 1, len(sums)), weights=sums**2)) for sums in map(interest.sum, (0, 1)))
    return round(x, 3), round(y, 3)
