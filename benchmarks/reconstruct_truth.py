"""Measuring a reconstruction against true poses and, for a synthetic home, its true solids."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pycolmap

from roomreel.core.arrays import Floats
from roomreel.scene.model import Scene
from roomreel.scene.space import FREE, FreeSpace


@dataclass(frozen=True)
class Fit:
    """The similarity that best carries found camera positions onto true ones."""

    true_from_found: pycolmap.Sim3d
    rms: float
    """In metres."""

    @classmethod
    def of(cls, found: Floats, true: Floats) -> Self:
        similarity = pycolmap.estimate_sim3d(found, true)
        return cls(similarity, float(np.sqrt(((similarity * found - true) ** 2).sum(axis=1).mean())))

    @property
    def tilt(self) -> float:
        """Degrees between the two up directions."""
        return float(np.degrees(np.arccos(min(self.true_from_found.rotation.matrix()[2, 2], 1))))

    @property
    def scale_error(self) -> float:
        """The share by which the reconstruction is too large."""
        return 1 / float(self.true_from_found.scale) - 1


def true_positions(photos: Path, poses: Path) -> dict[str, Floats]:
    """From a pose text file with one line for each photo, in name order."""
    names = sorted(file.name for file in photos.glob("*.jpg"))
    return dict(zip(names, np.loadtxt(poses, usecols=(1, 2, 3)), strict=True))


def geometry_shares(scene: Scene, space: FreeSpace, fit: Fit, home: Path) -> tuple[float, float]:
    """The share of the dense points indoors within 10 cm of a true solid, and of the free space that is truly free."""
    assert scene.dense is not None
    document = json.loads(home.read_text(encoding="utf-8"))
    solids = np.array([[solid["min"], solid["max"]] for solid in document["solids"]])
    low, high = solids[:, 0].min(axis=0), solids[:, 1].max(axis=0)

    def outside_by(points: Floats) -> Floats:
        return np.asarray(np.min([np.maximum(a - points, points - b).max(axis=1) for a, b in solids], axis=0))

    points = fit.true_from_found * scene.dense.points[::20]
    indoors = ((points > low - 0.5) & (points < high + 0.5)).all(axis=1)
    probes = np.random.default_rng(0).uniform(low - 3, high + 3, (200_000, 3))
    free = probes[space.state(fit.true_from_found.inverse() * probes) == FREE]
    truly_free = (outside_by(free) > -0.05) & ((free > low) & (free < high)).all(axis=1)
    return float((outside_by(points[indoors]) < 0.1).mean()), float(truly_free.mean())
