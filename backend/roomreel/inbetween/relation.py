"""How two photos lie to each other, and their focal lengths, from matches and from straight edges.

Two views alone often leave a focal length open, as when both look at one spot. Edges at right angles settle it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
import pycolmap
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Bools, Floats, Size
from roomreel.core.cameras import Camera
from roomreel.inbetween.lines import find_axes, straying
from roomreel.scene.features import SEARCH_SIZE
from roomreel.scene.poses import misses

SIZE = SEARCH_SIZE
"""The longest side of the pictures that matches and lines are given in."""
TOLERANCE = 3.0
_USUAL_FOCAL = 0.75
_FOCALS = (0.45, 0.45), (0.65, 0.65), (0.95, 0.95), (2.0, 2.0), (0.7, 1.2), (1.2, 0.7), (0.8, 2.4), (2.4, 0.8)
_RIVALS = 3
_FITTED = 300
_INDEPENDENT = 100
"""More matches than this share their errors, such as a lens's distortion, and add no certainty."""
_LINE_WEIGHT = 0.15
_TURN_SHARE = 0.93
"""Of the matches that a step explains. If a turn on the spot explains this many, there was no step."""


@dataclass(frozen=True, eq=False)
class Evidence:
    sizes: tuple[Size, Size]
    focals: tuple[float | None, float | None]
    """As shares of the longest side, where known."""
    one_lens: bool
    """Whether the photos are of one size, as those of one camera are."""
    lines: list[Floats]
    matches: Floats
    """(N, 2, 2)"""


@dataclass(frozen=True, eq=False)
class Relation:
    """The world is the first camera's axes, and the step to the second is 1 long, or 0 for a turn on the spot."""

    sizes: tuple[Size, Size]
    values: Floats
    """The second camera's rotation vector, its position, the logarithms of both focals, and the axes' rotation."""

    @classmethod
    def of(cls, evidence: Evidence, rotation: Floats, step: Floats, focals: Floats) -> Self:
        values = np.concatenate([Rotation.from_matrix(rotation).as_rotvec(), step, np.log(focals), np.zeros(3)])
        axes = find_axes(evidence.lines, cls(evidence.sizes, values).cameras)
        return cls(evidence.sizes, np.append(values[:8], Rotation.from_matrix(axes).as_rotvec()))

    @property
    def has_step(self) -> bool:
        return bool(self.values[3:6].any())

    @cached_property
    def axes(self) -> Floats:
        return np.asarray(cv2.Rodrigues(self.values[8:])[0])

    @property
    def down(self) -> Floats:
        axis = self.axes[np.abs(self.axes[:, 1]).argmax()]
        return np.asarray(axis * np.sign(axis[1]))

    @cached_property
    def cameras(self) -> list[Camera]:
        pose, step = np.eye(4), self.values[3:6]
        pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(self.values[:3])[0], step / (np.linalg.norm(step) or 1)
        return [
            Camera(own, np.array([focal, focal, size[0] / 2, size[1] / 2]), size)
            for own, focal, size in zip((np.eye(4), pose), SIZE * np.exp(self.values[6:8]), self.sizes, strict=True)
        ]

    def errors(self, matches: Floats) -> Floats:
        """Pixels by which each match misses: its Sampson distance, or more if it lies behind the cameras."""
        first, second = self.cameras
        step, turn = second.position, second.world_from_camera[:3, :3]
        one, other = (
            c.unproject(matches[:, k], np.ones(len(matches))) - c.position for k, c in enumerate((first, second))
        )
        directions = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (one, other))
        coarse = misses(*directions, step) * min(first.lens[0], second.lens[0])  # type: ignore[call-arg]
        if not self.has_step:
            return np.asarray(coarse)
        across = np.cross(np.eye(3), step)
        here, there = other @ across, one @ across @ turn
        slope = np.hypot(np.hypot(*here.T[:2]) / first.lens[0], np.hypot(*there.T[:2]) / second.lens[0])
        return np.asarray(np.maximum(np.abs((one * here).sum(axis=1)) / (slope + 1e-12) * np.sqrt(2), coarse / 2))

    def agrees(self, matches: Floats) -> Bools:
        return self.errors(matches) < TOLERANCE


def relate(evidence: Evidence) -> list[Relation]:
    """The relations that fit best and differ, best first: a turn on the spot, or steps from several focal lengths."""
    first, second = evidence.focals
    tried = dict.fromkeys((first or a, second or b) for a, b in _FOCALS)
    starts = (_step(evidence, np.array(focals), seed) for seed, focals in enumerate([*tried] * (4 // len(tried) or 1)))
    steps = [refine(start, evidence, 8) for start in starts if start]
    steps.sort(key=lambda relation: (_residuals(relation, evidence) ** 2).sum())
    most = max((step.agrees(evidence.matches).sum() for step in steps), default=0)
    if (turn := _turn(evidence)) and turn.agrees(evidence.matches).sum() >= _TURN_SHARE * most:
        return [turn]
    kept: list[Relation] = []
    for step in steps:
        differs = all(np.linalg.norm(step.values[:3] - other.values[:3]) > 0.1 for other in kept)
        if differs and step.agrees(evidence.matches).sum() > 0.7 * most:
            kept.append(step)
    return [refine(step, evidence) for step in kept[:_RIVALS]]


def refine(start: Relation, evidence: Evidence, effort: int = 20) -> Relation:
    free = np.array([True] * 3 + [start.has_step] * 3 + [True] * 5)

    def relation(values: Floats) -> Relation:
        merged = start.values.copy()
        merged[free] = values
        return replace(start, values=merged)

    found = least_squares(lambda values: _residuals(relation(values), evidence), start.values[free], max_nfev=effort)
    return relation(found.x)


def _residuals(relation: Relation, evidence: Evidence) -> Floats:
    def robust(errors: Floats) -> Floats:
        return np.asarray(np.sqrt(np.log1p(np.minimum(errors, 1.5 * TOLERANCE) ** 2)))

    matches, cameras = evidence.matches[:: len(evidence.matches) // _FITTED + 1], relation.cameras
    edges = [straying(own, camera, relation.axes) for own, camera in zip(evidence.lines, cameras, strict=True)]
    focals = relation.values[6:8]
    expected = np.log([focal or _USUAL_FOCAL for focal in evidence.focals])
    priors = (focals - expected) / [0.03 if focal else 0.4 for focal in evidence.focals]
    # Photos of one shape are most often from one lens.
    alike = 2.5 * evidence.one_lens * (not all(evidence.focals))
    rolls = np.array([camera.world_from_camera[:3, 0] @ relation.down for camera in cameras])
    return np.concatenate(
        [
            robust(np.abs(rolls) / 0.05),
            robust(relation.errors(matches)) * min(1, _INDEPENDENT / len(matches)) ** 0.5,
            robust(1.8 * np.concatenate(edges).min(axis=1)) * _LINE_WEIGHT**0.5,
            priors,
            alike * robust(np.abs(np.diff(focals)) / 0.01),
            [np.linalg.norm(relation.values[3:6]) - relation.has_step],
        ]
    )


def _step(evidence: Evidence, focals: Floats, seed: int) -> Relation | None:
    first, second = (
        pycolmap.Camera.create_from_model_name(1, "SIMPLE_PINHOLE", focal * SIZE, *size)
        for focal, size in zip(focals, evidence.sizes, strict=True)
    )
    here, there = evidence.matches[:: len(evidence.matches) // _FITTED + 1].transpose(1, 0, 2).astype(float)
    options = pycolmap.RANSACOptions(max_error=TOLERANCE, min_num_trials=150, max_num_trials=6000, random_seed=seed)
    if not (found := pycolmap.estimate_relative_pose(first, here, second, there, options)):
        return None
    pose = found["cam2_from_cam1"].inverse()
    return Relation.of(evidence, pose.rotation.matrix(), pose.translation, focals)


def _turn(evidence: Evidence) -> Relation | None:
    here, there = evidence.matches.transpose(1, 0, 2).astype(np.float32)
    homography, inliers = cv2.findHomography(there, here, cv2.RANSAC, TOLERANCE)
    if homography is None or inliers.mean() < 0.5:
        return None

    def turn(focals: Floats) -> Floats:
        first, second = Relation(evidence.sizes, np.r_[np.zeros(6), np.log(focals), np.zeros(3)]).cameras
        matrix = np.linalg.inv(first.calibration) @ homography @ second.calibration
        return np.asarray(matrix / np.cbrt(np.linalg.det(matrix) or 1))

    expected = np.log([focal or _USUAL_FOCAL for focal in evidence.focals])

    def skew(logs: Floats) -> Floats:
        matrix = turn(np.exp(logs))
        return np.append(matrix @ matrix.T - np.eye(3), 0.01 * (logs - expected))

    focals = np.exp(least_squares(skew, expected, bounds=(-3, 5)).x)
    left, _, right = np.linalg.svd(turn(focals))
    rotation = left @ right * np.linalg.det(left @ right)
    return refine(Relation.of(evidence, rotation, np.zeros(3), focals), evidence)
