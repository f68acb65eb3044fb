"""`splats/exposure.json`: the exposure that the photos had, as a smooth function of where a camera is and looks.

A phone that pans from a window to a dark corner changes its exposure many times over. The splats hold one exposure for
the whole home, so no single picture of them suits every view.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.core.files import read_document
from roomreel.core.project import Versioned
from roomreel.splats.gaussians import MEAN, Gaussians
from roomreel.splats.rasteriser import TONE_STARTS, Tone

Triple = tuple[float, float, float]
_NOISES = 10.0 ** np.arange(-2, 2.5, 0.5)
_PIECES, _ANCHORS = len(TONE_STARTS), 64
_MOST_GAIN = 3.0
"""As a logarithm."""


class _Source(BaseModel, allow_inf_nan=False):
    position: Triple
    forward: Triple
    weights: Triple
    """What this photo adds to the log gains of a camera in its own pose."""


class Exposure(Versioned):
    """With no sources, the splats are shown as they are."""

    follow: float = Field(default=1.0, ge=0, le=1)
    """How far the film follows the photos' exposure. 0 locks it."""
    slopes: tuple[float, ...] = Field(default=(1.0,) * _PIECES, min_length=_PIECES, max_length=_PIECES)
    reach: PositiveFloat = 1.0
    """The metres of travel that count as much as a radian of turn."""
    sources: tuple[_Source, ...] = ()
    anchors: tuple[Triple, ...] = ()
    """The centres of some of the splats, to know them by after another tool has edited the file."""

    @classmethod
    def fit(cls, cameras: Sequence[Camera], gains: Floats, slopes: Floats, reach: float, splats: Gaussians) -> Self:
        """A Gaussian process through the photos' log `gains`, with the noise that makes them most likely.

        Where exposure has nothing to do with the view, that noise is large and the film's exposure hardly moves.
        """
        poses = np.array([[camera.position, camera.world_from_camera[:3, 2]] for camera in cameras])
        values, vectors = np.linalg.eigh(_likeness(poses, poses, reach))
        variances, parts = values + _NOISES[:, None], vectors.T @ gains  # (noises, photos), (photos, 3)
        surprise = np.log((1 / variances) @ np.square(parts).sum(axis=1) + 1e-12) + np.log(variances).mean(axis=1)
        weights = vectors @ (parts / variances[surprise.argmin(), :, None])
        sources = [
            _Source(position=position, forward=forward, weights=own)
            for (position, forward), own in zip(poses.round(5).tolist(), weights.round(6).tolist(), strict=True)
        ]
        anchors = splats.rows[:: len(splats) // _ANCHORS + 1, MEAN].astype(float).round(5).tolist()
        return cls(slopes=slopes.round(5).tolist(), reach=reach, sources=tuple(sources), anchors=anchors)

    def belongs_to(self, splats: Gaussians) -> bool:
        """Whether a quarter of the anchors are still there, to a millimetre."""
        if not self.anchors:
            return False
        distances, nearest = KDTree(self.anchors).query(splats.rows[:, MEAN], distance_upper_bound=1e-3)
        return len(np.unique(nearest[np.isfinite(distances)])) >= len(self.anchors) / 4


class Meter:
    """Gives each camera its tone."""

    def __init__(self, exposure: Exposure) -> None:
        self._exposure = exposure
        self._poses = np.array([[source.position, source.forward] for source in exposure.sources])
        self._weights = exposure.follow * np.array([source.weights for source in exposure.sources])

    @classmethod
    def beside(cls, file: Path, splats: Gaussians) -> Self:
        """For the splats read from `file`. Others than those that were trained are shown as they are."""
        exposure = read_document(record, Exposure) if (record := exposure_file(file)).exists() else Exposure()
        return cls(exposure if exposure.belongs_to(splats) else Exposure())

    def tone(self, camera: Camera) -> Tone | None:
        if not len(self._poses):
            return None
        pose = np.array([[camera.position, camera.world_from_camera[:3, 2]]])
        gains = (_likeness(pose, self._poses, self._exposure.reach) @ self._weights)[0].clip(-_MOST_GAIN, _MOST_GAIN)
        return np.append(np.exp(gains), self._exposure.slopes).astype(np.float32)


def exposure_file(splats: Path) -> Path:
    return splats.with_name("exposure.json")


def _likeness(a: Floats, b: Floats, reach: float) -> Floats:
    """Matern's 3/2 kernel between poses (N, 2, 3), each a position and a direction."""
    apart = 2 * cdist(*((poses / [[reach], [1]]).reshape(-1, 6) for poses in (a, b)))
    return np.asarray((1 + apart) * np.exp(-apart))
