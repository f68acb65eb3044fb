"""Two-view geometry: a first focal length for each lens, and the relative pose of each matched pair."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pycolmap

from roomreel.capture.frames import Frame
from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Bools, Floats, Ints
from roomreel.core.progress import Progress
from roomreel.scene.correspond import Matches
from roomreel.scene.matching import MIN_MATCHES
from roomreel.scene.pairs import Pair
from roomreel.scene.poses import misses, rays, tolerance

_USUAL_FOCAL = 0.75
"""A phone's main camera, as a share of the longest side."""
_CALIBRATION_PAIRS = 120
_RANSAC_MATCHES = 160


@dataclass(frozen=True, eq=False)
class Link:
    """How two photos lie to each other, up to the length of the step between them."""

    pair: Pair
    matches: Ints
    """(M, 2) feature indices that agree with the pose."""
    rotation: Floats
    """(3, 3), first from second."""
    direction: Floats
    """(3,) towards the second camera, in the first one's axes."""
    depths: Floats
    """(M, 2) each match's distance from the two cameras, in steps."""
    parallax: Floats
    """(M,) in radians."""
    is_near: bool
    can_join: bool
    """Whether this alone is enough to put two places into one model."""
    flat: bool
    """Whether the matches could all lie on one plane, such as a door, a picture or a tiled wall."""
    twin: "Link | None" = None
    """A plane fits two poses. This is the other, if the matches cannot tell them apart."""


def first_cameras(frames: list[Frame], matches: Matches, progress: Progress) -> list[pycolmap.Camera]:
    """Each frame's camera, shared within a lens. Untagged focal lengths make the fundamental matrices essential."""
    lenses: dict[str, pycolmap.Camera] = {}
    for frame in frames:
        if frame.lens not in lenses:
            focal = frame.focal or _USUAL_FOCAL * max(frame.size)
            camera = pycolmap.Camera.create_from_model_name(len(lenses) + 1, "RADIAL", focal, *frame.size)
            camera.has_prior_focal_length = frame.focal is not None
            lenses[frame.lens] = camera
    cameras = [lenses[frame.lens] for frame in frames]

    def fundamental(pair: Pair) -> Floats | None:
        found = pycolmap.estimate_fundamental_matrix(*_pixels(matches, pair), _ransac(cameras[pair[0]]))
        return np.asarray(found["F"]) if found else None

    unknown = [camera for camera in lenses.values() if not camera.has_prior_focal_length]
    strong = [pair for pair in matches.pairs if matches.count(pair) >= 4 * MIN_MATCHES]
    chosen = []
    for camera in unknown:
        own = [pair for pair in strong if any(cameras[index] is camera for index in pair)]
        chosen.append(own[:: len(own) // _CALIBRATION_PAIRS + 1])
    pairs = sorted({pair for own in chosen for pair in own})
    matrices = dict(zip(pairs, map_threads("Measuring the lens", fundamental, pairs, progress), strict=True))
    for camera, own in list(zip(unknown, chosen, strict=True)) * (1 if len(unknown) == 1 else 4):
        progress.update("Measuring the lens")
        trials = np.geomspace(0.3, 4, 120)
        cost = 0.3 * np.log(trials / _USUAL_FOCAL) ** 2
        for pair in own:
            if (matrix := matrices[pair]) is not None:
                first, second = (_calibrations(cameras[index], camera, trials) for index in pair)
                values = np.linalg.svd(second.transpose(0, 2, 1) @ matrix @ first, compute_uv=False)
                cost += np.log1p(((1 - values[:, 1] / values[:, 0]) / 0.01) ** 2)
        camera.focal_length = trials[cost.argmin()] * max(camera.width, camera.height)
    return cameras


def find_links(cameras: list[pycolmap.Camera], matches: Matches, pairs: list[Pair], progress: Progress) -> list[Link]:
    worthwhile = [pair for pair in pairs if matches.count(pair) >= MIN_MATCHES]
    found = map_threads("Relating photos", lambda pair: _relate(cameras, matches, pair), worthwhile, progress)
    return [link for link in found if link]


def _relate(cameras: list[pycolmap.Camera], matches: Matches, pair: Pair) -> Link | None:
    first, second = cameras[pair[0]], cameras[pair[1]]
    here, there = _pixels(matches, pair)
    some, options = np.linspace(0, len(here) - 1, min(len(here), _RANSAC_MATCHES)).astype(int), _ransac(first)
    if pair in matches.thorough:
        some, options.min_num_trials, options.max_num_trials = np.arange(0, len(here), len(here) // 400 + 1), 100, 1000
        options.max_error *= 0.7
    found = pycolmap.estimate_relative_pose(first, here[some], second, there[some], options)
    if not found:
        return None
    a, b, limit = rays(first, here), rays(second, there), tolerance(first) / first.mean_focal_length()

    def scored(second_from_first: pycolmap.Rigid3d) -> tuple[float, Bools, Link | None]:
        pose = second_from_first.inverse()
        rotation, direction = pose.rotation.matrix(), pose.translation / max(np.linalg.norm(pose.translation), 1e-12)
        errors = misses(a, b @ rotation.T, direction) / limit
        inliers = errors < 1
        if inliers.sum() < max(MIN_MATCHES, 0.4 * len(a)):
            return 0.0, inliers, None
        one, other = a[inliers], b[inliers] @ rotation.T
        parallax = np.maximum(np.linalg.norm(one - other, axis=1), 1e-4)
        depths = np.sqrt(np.maximum(1 - np.column_stack([other @ direction, one @ direction]) ** 2, 1e-6))
        depths /= parallax[:, None]
        relief = _off_plane(one, depths[:, 0])
        flat = bool((relief > 0.06).sum() < max(8, 0.12 * len(relief)))
        # Homes repeat flat things, and seldom whole corners.
        deep = bool((relief > 0.06 + limit / parallax).sum() >= max(MIN_MATCHES, 0.2 * len(relief)))
        near, agreeing = matches.are_near(pair), matches.pairs[pair][inliers]
        can_join = deep or (near and (not flat or pair[1] - pair[0] <= 2))
        link = Link(pair, agreeing, rotation, direction, depths, parallax, near, can_join, flat)
        return float((1 - errors[inliers]).sum()), inliers, link

    score, inliers, link = scored(found["cam2_from_cam1"])
    if not link or not link.flat or not (start := _other_pose(a[inliers], b[inliers], link.rotation, limit)):
        return link
    refined = pycolmap.refine_relative_pose(start, first, here, second, there, inliers)
    other_score, _, other = scored(refined["cam2_from_cam1"] if refined else start)
    if other and other_score > score:
        score, link, other_score, other = other_score, other, score, link
    return replace(link, twin=other) if other_score > 0.85 * score else link


def _other_pose(first: Floats, second: Floats, rotation: Floats, limit: float) -> pycolmap.Rigid3d | None:
    """Of the two poses that fit rays to one plane, the one less like `rotation`."""
    homography = cv2.findHomography(first[:, :2] / first[:, 2:], second[:, :2] / second[:, 2:], cv2.RANSAC, limit)[0]
    if homography is None:
        return None
    _, turns, steps, normals = cv2.decomposeHomographyMat(homography, np.eye(3))
    facing = [k for k, normal in enumerate(normals) if (first @ normal).mean() > 0]
    if not facing:
        return None
    other = min(facing, key=lambda k: np.trace(turns[k] @ rotation))
    return pycolmap.Rigid3d(pycolmap.Rotation3d(turns[other]), steps[other] / np.linalg.norm(steps[other]))


def _off_plane(directions: Floats, depths: Floats) -> Floats:
    """The share by which each depth misses the plane that fits most. On a plane, inverse depth is linear in the ray."""
    weights = np.ones(len(depths))
    for _ in range(5):
        plane = np.linalg.lstsq(directions * (depths * weights)[:, None], weights)[0]
        error = np.abs(directions @ plane * depths - 1)
        weights = 1 / np.hypot(1, error / 0.02)
    return np.asarray(error)


def _pixels(matches: Matches, pair: Pair) -> tuple[Floats, Floats]:
    return matches.xy[pair[0]][matches.pairs[pair][:, 0]], matches.xy[pair[1]][matches.pairs[pair][:, 1]]


def _ransac(camera: pycolmap.Camera) -> pycolmap.RANSACOptions:
    error = 0.75 * tolerance(camera)
    return pycolmap.RANSACOptions(
        max_error=error, min_num_trials=12, max_num_trials=200, confidence=0.99, random_seed=0
    )


def _calibrations(camera: pycolmap.Camera, tried: pycolmap.Camera, trials: Floats) -> Floats:
    matrices = np.tile(camera.calibration_matrix(), (len(trials), 1, 1))
    if camera is tried:
        matrices[:, 0, 0] = matrices[:, 1, 1] = trials * max(camera.width, camera.height)
    return matrices
