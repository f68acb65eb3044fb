"""Metres for a level scene: from a known distance, a metric depth model, or the heights of camera and ceiling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import cv2
import numpy as np
from scipy import ndimage

from roomreel.capture.workers import wait_for
from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.scene.cloud import Cloud
from roomreel.scene.model import View
from roomreel.scene.monocular import DepthModel
from roomreel.scene.stereo import DepthMap

ScaleSource = Literal["known distance", "depth model", "camera and ceiling height", "camera height", "guess"]

CAMERA_HEIGHT = 1.45
CEILING_HEIGHT = 2.6
_MODEL_VIEWS = 6
_BIN = 0.01
"""Of the logarithm of a height."""
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"


@dataclass(frozen=True)
class KnownDistance:
    """`camera=1.5`, `ceiling=2.7`, or two pixels of a file in `photos/`: `hall.jpg:210,95:215,610=2.03`."""

    between: str
    """A photo's name, or one of the words camera and ceiling."""
    metres: float
    pixels: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        pattern = rf"(?:(camera|ceiling)|(.+):{_NUMBER},{_NUMBER}:{_NUMBER},{_NUMBER})\s*=\s*{_NUMBER}\s*m?"
        found = re.fullmatch(pattern, text.strip())
        if not found or not 0.05 <= float(found[7]) <= (100 if found[2] else 20):
            raise RoomreelError(
                f"'{text}' is not a known distance in metres. "
                "Write camera=1.5, ceiling=2.7, or PHOTO:X,Y:X,Y=2.03 for two pixels of one photo."
            )
        return cls(found[1] or found[2], float(found[7]), tuple(map(float, filter(None, found.groups()[2:6]))))


@dataclass(frozen=True)
class Heights:
    """In the scene's units. Heights are taken from each camera, so they hold on every storey."""

    floor: float
    """The z of the lowest floor."""
    camera: float
    """Above the floor. If no floor was seen, this is half of the usual distance to what was."""
    ceiling: float | None
    floor_seen: bool

    @classmethod
    def measure(cls, maps: Sequence[DepthMap], surfaces: Sequence[Cloud], reach: float) -> Self:
        """From level depth maps before their blanks are filled, and from their surfaces after."""
        eyes, total = np.array([one.camera.position[2] for one in maps]), sum(len(cloud.points) for cloud in surfaces)
        drops = [eye - cloud.points[cloud.normals[:, 2] > 0.85, 2] for eye, cloud in zip(eyes, surfaces, strict=True)]
        levels, counts = _levels(np.concatenate(drops) / reach, 0.0003 * total)
        if not len(levels):
            return cls(float(np.quantile(eyes, 0.1)) - reach / 2, reach / 2, None, floor_seen=False)
        # Much lies lower than a table, and little lower than the floor, except down the stairs or out of a window.
        every = np.concatenate([eye - cloud.points[::16, 2] for eye, cloud in zip(eyes, surfaces, strict=True)]) / reach
        bottom = np.array([(every > 1.12 * level).mean() < 0.05 for level in levels]) & (counts > 0.05 * counts.max())
        drop = reach * float(
            levels[(counts * bottom).argmax()] if bottom.any() else levels[counts > 0.2 * counts.max()][-1]
        )
        floors = np.concatenate(
            [eye - gap[np.abs(gap / drop - 1) < 0.15] for eye, gap in zip(eyes, drops, strict=True)]
        )
        lowest = floors[floors < np.quantile(floors, 0.05) + 0.3 * drop]
        rises = np.concatenate([_skyline(one) - eye for one, eye in zip(maps, eyes, strict=True)])
        levels, counts = _levels(rises / drop, 0.0015 * sum(one.camera.size[0] for one in maps))
        ceiling = drop * (1 + float(levels[counts > 0.5 * counts.max()][-1])) if len(levels) else None
        return cls(float(np.median(lowest)), drop, ceiling, floor_seen=True)

    def has(self, height: str) -> bool:
        return self.ceiling is not None if height == "ceiling" else self.floor_seen

    def usual_scale(self) -> tuple[float, ScaleSource]:
        """People hold a camera at 1.2 to 1.7 m and rooms are 2.3 to 3 m high, so the two together halve the doubt."""
        scale = CAMERA_HEIGHT / self.camera
        if self.ceiling and 1.35 < self.ceiling / self.camera < 2.4:
            return float(np.sqrt(scale * CEILING_HEIGHT / self.ceiling)), "camera and ceiling height"
        return scale, "camera height" if self.floor_seen else "guess"


def _skyline(one: DepthMap) -> Floats:
    """The height at which each column's detail ends. A ceiling is mostly blank, so that is where it meets a wall."""
    top = np.isfinite(one.depth).argmax(axis=0)
    columns = np.flatnonzero((top > 5) & (top < len(one.depth) - 2))
    return np.asarray(one.points()[top[columns] + 2, columns, 2])


def _levels(gaps: Floats, least: float) -> tuple[Floats, Floats]:
    """The distances that at least `least` of the gaps share, nearest first, and how many do."""
    edges = np.arange(-4, 3, _BIN)
    counts = ndimage.gaussian_filter1d(np.histogram(np.log(gaps[gaps > 0]), edges)[0].astype(float), 2.5)
    highest = counts == ndimage.maximum_filter1d(counts, 15)
    peaks = np.flatnonzero(highest & (counts > max(least, 1)))
    return np.exp(edges[peaks] + _BIN / 2), counts[peaks]


def scale_from_distance(
    known: KnownDistance, heights: Heights, maps: dict[str, DepthMap], views: Sequence[View]
) -> float:
    if not known.pixels:
        if not heights.has(known.between):
            missing = "ceiling" if heights.floor_seen else "floor"
            raise RoomreelError(f"The photos show too little {missing}. Give the distance as PHOTO:X,Y:X,Y=METRES.")
        return known.metres / float(getattr(heights, known.between))
    one, size = maps[known.between], next(view.camera.size for view in views if view.name == known.between)
    pixels = np.reshape(known.pixels, (2, 2)) / size * one.camera.size
    patches = [one.depth[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] for x, y in pixels.astype(int)]
    if not all(np.isfinite(patch).any() for patch in patches):
        raise RoomreelError(f"No depth was found at those pixels of {known.between}. Choose two on a textured surface.")
    if np.linalg.norm(pixels[0] - pixels[1]) < 5:
        raise RoomreelError(f"The two pixels of {known.between} are too close to measure. Choose a longer distance.")
    ends = one.camera.unproject(pixels, np.array([np.nanmedian(patch) for patch in patches]))
    return known.metres / float(np.linalg.norm(ends[0] - ends[1]))


def load_depth_model(progress: Progress) -> DepthModel | None:
    try:
        return wait_for("Measuring the scale", DepthModel, progress)
    except ModelUnavailable as error:
        progress.note(f"The scale comes from the usual height of a camera, as {error}")
        return None


def scale_from_model(
    model: DepthModel, maps: Sequence[DepthMap], views: Sequence[View], progress: Progress
) -> float | None:
    """The median ratio of predicted to measured depth, or None if the views disagree about it."""
    ratios = []
    chosen = [one for one in maps if np.isfinite(one.depth).mean() > 0.1]
    chosen = chosen[:: len(chosen) // _MODEL_VIEWS + 1]
    for one in progress.track("Measuring the scale", chosen, max(len(chosen), 1)):
        predicted = wait_for("Measuring the scale", partial(model.predict, read_image(views[one.view].file)), progress)
        ratios.append(np.nanmedian(cv2.resize(predicted, one.camera.size, interpolation=cv2.INTER_AREA) / one.depth))
    return float(np.median(ratios)) if ratios and np.std(ratios) < 0.3 * np.median(ratios) else None
