"""From two photos to their cameras and surfaces, or to the reason why they cannot be joined.

Poses and planes improve each other in rounds: laid over one photo by its planes, the other yields many more matches.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within, resize
from roomreel.core.progress import Progress
from roomreel.inbetween.course import Course, angle_at
from roomreel.inbetween.light import match_exposure
from roomreel.inbetween.lines import find_lines
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.planes import Points, propose_planes
from roomreel.inbetween.relation import SIZE, Evidence, Relation, refine, relate
from roomreel.inbetween.sky import find_sky
from roomreel.inbetween.stereo import Side, choose_planes
from roomreel.inbetween.surface import Surface, inside, planes_in, rays_of, sample
from roomreel.inbetween.wide import distinct, follow_planes, match_widely
from roomreel.scene.guided import even_detail, track
from roomreel.scene.movers import stood_still

_TASK = "Joining photos"
_DEPTH_SIZE = 480
_ROUNDS = 4
_LEAST_MATCHES = 12
_CONVINCING = 0.15
"""A confirmed share at which other relations are not tried."""
_LEAST_CONFIRMED, _MORE_PER_RADIAN = 0.1, 0.17
"""The wider the camera swings, the farther an unconfirmed surface strays, and so the more must be confirmed."""
_LEAST_COVERED = 0.65
_HOPELESS = 0.03
_FEW = "too little in them matches"


class NotJoined(Exception):
    """The message says why, as the end of a sentence."""


@dataclass(frozen=True, eq=False)
class Join:
    surfaces: tuple[Surface, Surface]
    """The world is the first camera's axes, and its unit the step between the two."""
    matches: Floats
    """(N, 2, 2), in the surfaces' pixels."""
    detail: float
    """The share of the two pictures that is not blank."""
    moved: tuple[Bools, Bools]
    """For each box around a passer-by, false if it matches too well for that, as a statue or a portrait does."""

    @property
    def middles(self) -> Floats:
        """(2, 2): where each picture shows what they share, as shares of its width and height."""
        return np.asarray(np.median(self.matches, axis=0) / [surface.camera.size for surface in self.surfaces])

    @property
    def confirmed(self) -> float:
        """The share of the two pictures' detail on which they agree."""
        return float(np.mean([surface.trust.mean() for surface in self.surfaces]) / (self.detail + 1e-3))

    @cached_property
    def subject(self) -> Floats | None:
        """The middle of what both photos show, unless that has no distance."""
        points = Points.from_matches(self.matches, self.surfaces[0].camera, self.surfaces[1].camera)
        nearness = np.median(points.nearness)
        return np.median(points.rays, axis=0) / nearness if nearness > 1e-3 else None

    @property
    def covered(self) -> float:
        """Roughly what share of the middle frame the two photos fill."""
        size = fit_within(self.surfaces[0].camera.size, 24)
        first, second = (surface.camera.reframed(size) for surface in self.surfaces)
        camera, hit = Course(first, second, self.subject).camera(0.5), np.zeros(size[::-1], bool)
        for surface in self.surfaces:
            x, y = (xy := surface.seen_from(camera)[0])[inside(xy + 1e-3, camera)].astype(int).T
            hit[y, x] = True
        return float(hit.mean())

    @property
    def swing(self) -> float:
        """The angle in radians between the two views of the subject."""
        return 0.0 if self.subject is None else angle_at(self.subject, *(surface.camera for surface in self.surfaces))


def join(first: Photo, second: Photo, progress: Progress, *, spare_still: bool = True) -> Join:
    joins: list[Join] = []
    for relation, evidence in _starts(first, second, progress):
        if not any(one.confirmed > _CONVINCING for one in joins):
            joins.append(_densify((first, second), relation, evidence, progress, spare_still))
    if not joins:
        raise NotJoined(_FEW)
    best = max(joins, key=lambda one: one.confirmed)
    if best.confirmed < _LEAST_CONFIRMED:
        raise NotJoined(f"they agree on only {best.confirmed:.0%} of what they show")
    if best.surfaces[1].camera.world_from_camera[1, 1] < 0.5:
        raise NotJoined("one of them is on its side or upside down")
    if best.confirmed < _LEAST_CONFIRMED + _MORE_PER_RADIAN * best.swing:
        raise NotJoined(f"they look from directions {np.degrees(best.swing):.0f}° apart, and share too little for that")
    if best.covered < _LEAST_COVERED:
        raise NotJoined(f"they show only {best.covered:.0%} of the view from half-way between them")
    return best


def _starts(first: Photo, second: Photo, progress: Progress) -> list[tuple[Relation, Evidence]]:
    """The relations that sparse matches allow. Only the dense surfaces can tell which is true."""
    progress.update(_TASK)
    large = [resize(photo.pixels, photo.size_at(SIZE)) for photo in (first, second)]
    evidence = Evidence(
        (first.size_at(SIZE), second.size_at(SIZE)),
        (first.focal, second.focal),
        first.size == second.size,
        [find_lines(picture) for picture in large],
        match_widely(*large),
    )
    starts = []
    progress.update(_TASK)
    for relation in relate(evidence) if len(evidence.matches) >= _LEAST_MATCHES else []:
        agreeing = evidence.matches[relation.agrees(evidence.matches)]
        if len(agreeing) >= _LEAST_MATCHES:
            progress.update(_TASK)
            more = replace(evidence, matches=follow_planes(large[0], large[1], agreeing))
            refined = refine(relation, more)
            if refined.agrees(more.matches).sum() >= _LEAST_MATCHES:
                starts.append((refined, more))
    return starts


def _densify(
    photos: tuple[Photo, Photo], relation: Relation, evidence: Evidence, progress: Progress, spare_still: bool
) -> Join:
    sizes = [photo.size_at(_DEPTH_SIZE) for photo in photos]
    shrink, found = np.divide(sizes, evidence.sizes), evidence.matches
    matches = found[relation.agrees(found)] * shrink
    cameras = [camera.resized(size) for camera, size in zip(relation.cameras, sizes, strict=True)]
    plain = [resize(photo.pixels, size) for photo, size in zip(photos, sizes, strict=True)]
    pictures, zoom = (plain[0], match_exposure(plain[1], plain[0], matches)), _zoom(matches)
    sides, moved = [], []
    for k, (photo, camera) in enumerate(zip(photos, cameras, strict=True)):
        moved.append(~(stood_still(photo.people * np.tile(sizes[k], 2), sizes[k], matches[:, k]) & spare_still))
        sky = find_sky(plain[k], rays_of(camera) @ _down(relation, camera))
        blur = 0.7 * max(1, zoom if k else 1 / zoom)
        sides.append(Side.of(replace(photo, people=photo.people[moved[k]]), pictures[k], sky, blur))
    surfaces = [sides[k].distant(cameras[k], sides[1 - k], cameras[1 - k]) for k in (0, 1)]
    detail = float(np.mean([np.average(side.detail, weights=side.segments.areas) for side in sides]))

    for done in range(_ROUNDS if relation.has_step else 0):
        edges = matches[:0]
        if done:
            there, back = (_track_through(surfaces[k], surfaces[1 - k], pictures[k], pictures[1 - k]) for k in (0, 1))
            evidence = replace(evidence, matches=distinct(np.vstack([there / shrink, back[:, ::-1] / shrink, found])))
            refined = refine(relation, evidence, 8)
            if (agreeing := refined.agrees(evidence.matches)).sum() >= _LEAST_MATCHES:
                relation, matches = refined, evidence.matches[agreeing] * shrink
            edges = _edge_matches(surfaces, sides)
        cameras = [camera.resized(size) for camera, size in zip(relation.cameras, sizes, strict=True)]
        surfaces = [replace(s, camera=c, trust=s.trust * (done > 0)) for s, c in zip(surfaces, cameras, strict=True)]
        proposed = propose_planes(Points.from_matches(np.vstack([matches, edges]), *cameras), relation.axes)
        before = list(surfaces)
        for k, camera in enumerate(cameras):
            progress.update(_TASK)
            square, free = (planes_in(planes, cameras[0], camera) for planes in proposed)
            points = Points.from_matches(matches[:, :: 1 - 2 * k], camera, cameras[1 - k])
            # In the first round each side decides alone, so that their agreement means something.
            known, down = (surfaces if done else before)[1 - k], _down(relation, camera)
            surfaces[k] = choose_planes(sides[k], camera, sides[1 - k], known, (square, free), points, down)
        surfaces = [replace(own, trust=own.trust * own.shared_with(surfaces[1 - k])) for k, own in enumerate(surfaces)]
        if done and max(surface.trust.mean() for surface in surfaces) < _HOPELESS * detail:
            break
    return Join((surfaces[0], surfaces[1]), matches, detail, (moved[0], moved[1]))


def _down(relation: Relation, camera: Camera) -> Floats:
    return np.asarray(relation.down @ camera.world_from_camera[:3, :3])


def _zoom(matches: Floats) -> float:
    """How much larger things look in the second picture."""
    near = KDTree(matches[:, 0]).query(matches[:, 0], 8)[1][:, 4:]
    first, second = np.linalg.norm(matches[near] - matches[:, None], axis=3).reshape(-1, 2).T + 1
    return float(np.clip(np.median(second / first), 0.25, 4))


def _track_through(surface: Surface, opposite: Surface, own: Pixels, theirs: Pixels) -> Floats:
    """Matches (N, 2, 2) between a picture's corners and the other picture, laid over it by its surface."""
    other = opposite.camera
    there = surface.seen_from(other)[0]
    detail, laid = even_detail(own, 5), even_detail(surface.overlay(theirs, opposite), 5)
    corners = cv2.goodFeaturesToTrack(detail, 900, 0.08, 7, mask=inside(there, other).astype(np.uint8), blockSize=5)
    if corners is None:
        return np.zeros((0, 2, 2))
    moved, correlation = track(detail, laid, np.asarray(corners, np.float32).reshape(-1, 2))
    landed = sample(there, moved[None] + 0.5, cv2.INTER_LINEAR)[0]
    return np.stack([corners.reshape(-1, 2) + 0.5, landed], axis=1)[(correlation > 0.8) & inside(landed, other)]


def _edge_matches(surfaces: list[Surface], sides: list[Side]) -> Floats:
    """The centres of confirmed segments as matches. They lie along edges too, where there is no corner to track."""
    found = []
    for k, (surface, side) in enumerate(zip(surfaces, sides, strict=True)):
        centres = side.segments.centres[side.segments.means(surface.trust) > 0.6]
        x, y = centres.astype(int).T
        there = surface.seen_from(surfaces[1 - k].camera)[0][y, x]
        found.append(np.stack([np.column_stack([x, y]) + 0.5, there], axis=1)[:, :: 1 - 2 * k])
    return np.vstack(found)
