"""From matches to a solution, with more effort only where the first attempt falls short."""

import numpy as np
import pycolmap
from scipy.cluster.hierarchy import DisjointSet

from roomreel.capture.frames import MIN_FRAMES
from roomreel.core.arrays import Ints
from roomreel.core.progress import Progress
from roomreel.scene.averaging import average_poses
from roomreel.scene.bundle import Effort, adjust
from roomreel.scene.correspond import Matcher, Matches
from roomreel.scene.incremental import map_incrementally
from roomreel.scene.links import Link, find_links, first_cameras
from roomreel.scene.pairs import Pair, pairs_in_order
from roomreel.scene.poses import Poses, tolerance
from roomreel.scene.solution import MIN_SIGHTINGS, Solution
from roomreel.scene.tracks import Tracks, explained, triangulate

_ROUNDS = (
    Effort(100, 12, 12, shutter=False),
    Effort(200, 4, 3, shutter=True),
    Effort(300, 3, 1.5, shutter=True),
    Effort(600, 5, 1, shutter=True),
)
_MAX_INCREMENTAL = 40
_MAX_SECOND_PAIRS = 200
_SURE = 60
"""Matches between neighbours that no sound model contradicts."""


def solve(matcher: Matcher, matches: Matches) -> Solution:
    progress = matcher.progress
    matcher.drop_masked(matches)
    cameras = first_cameras(matcher.frames, matches, progress)
    links = find_links(cameras, matches, list(matches.pairs), progress)
    best = _by_averaging(cameras, matches, links, progress)
    if best.merit and _focal_change(cameras, best) > 0.1:
        cameras = best.poses.cameras
        links = find_links(cameras, matches, list(matches.pairs), progress)
        best = _better(_by_averaging(cameras, matches, links, progress), best)
    if not best.is_whole and (pairs := _across_gaps(best.part, matches) - matches.thorough):
        matcher.try_harder(matches, pairs)
        matcher.drop_masked(matches)
        links = [link for link in links if link.pair not in pairs] + find_links(cameras, matches, list(pairs), progress)
        best = _better(_by_averaging(cameras, matches, links, progress), best)
    if not best.is_whole and links and len(cameras) <= _MAX_INCREMENTAL:
        trusted = [link for link in links if link.can_join]
        poses, placed = map_incrementally(cameras, matches.xy, trusted, progress)
        other = _refine(poses, matches, [link for link in trusted if placed >= set(link.pair)], progress)
        best = best if _contradictions(other, links) else _better(best, other)
    return best


def _better(first: Solution, second: Solution) -> Solution:
    return max(first, second, key=lambda solution: solution.merit)


def _by_averaging(cameras: list[pycolmap.Camera], matches: Matches, links: list[Link], progress: Progress) -> Solution:
    """A model that tears neighbours apart has been folded by a false loop, so it gives way to one without loops."""

    def attempt(links: list[Link]) -> Solution:
        poses, kept = average_poses(Poses.unplaced(cameras), links, progress)
        return _refine(poses, matches, kept, progress)

    solution = attempt(links)
    if torn := _contradictions(solution, links):
        unfolded = attempt([link for link in links if link.is_near])
        if _contradictions(unfolded, links) < torn:
            return unfolded
    return solution


def _refine(poses: Poses, matches: Matches, links: list[Link], progress: Progress) -> Solution:
    """Triangulate and adjust with a tolerance that narrows, taking in every pair that the poses come to explain."""
    xy, pairs = list(matches.xy), {link.pair: link.matches for link in links}
    groups = DisjointSet(range(len(xy)))
    for pair in pairs:
        groups.merge(*pair)
    # Groups that no link joins lie anywhere, and might explain each other's matches by chance.
    candidates = {
        pair: found
        for pair, found in matches.pairs.items()
        if len(found) >= 6
        if groups.connected(*pair) or (matches.are_near(pair) and min(map(groups.subset_size, pair)) < MIN_FRAMES)
    }
    tracks = triangulate(poses, xy, pairs, _ROUNDS[0].slack)
    for effort, slack in zip(_ROUNDS, [*(later.slack for later in _ROUNDS[1:]), 1], strict=True):
        poses = adjust(poses, xy, tracks, effort, progress)
        for again in (True, False):
            progress.update("Refining cameras")
            fitting = explained(poses, xy, candidates, slack)
            pairs = {pair: found for pair, found in fitting.items() if len(found) >= 0.45 * matches.count(pair)}
            tracks = triangulate(poses, xy, pairs, slack)
            if not (again and effort is not _ROUNDS[-1] and (moved := _resect(poses, matches, tracks))):
                break
            poses = poses.placing(moved)
    return Solution.from_tracks(poses, xy, tracks)


def _resect(poses: Poses, matches: Matches, tracks: Tracks) -> dict[int, pycolmap.Rigid3d]:
    """New poses for the frames that fit their neighbours' points better somewhere else."""
    count = len(matches.xy)
    held = np.bincount(tracks.frame[tracks.lengths()[tracks.point] >= 3], minlength=count)
    weak = held < 3 * MIN_SIGHTINGS
    if not weak.any():
        return {}
    others = tracks.keeping(~weak[tracks.frame])
    point_of = np.full((count, max(map(len, matches.xy))), -1)
    point_of[others.frame, others.feature] = others.point
    sightings: dict[int, list[Ints]] = {}
    for pair, found in matches.pairs.items():
        for side in (0, 1):
            if weak[pair[side]] and matches.are_near(pair):
                rows = np.column_stack([found[:, side], point_of[pair[1 - side], found[:, 1 - side]]])
                sightings.setdefault(pair[side], []).append(rows[rows[:, 1] >= 0])
    moved = {}
    for frame, lists in sightings.items():
        feature, point = np.unique(np.concatenate(lists), axis=0).T
        if len(point) >= MIN_SIGHTINGS:
            camera, options = poses.cameras[frame], pycolmap.AbsolutePoseEstimationOptions()
            options.ransac.max_error, options.ransac.random_seed = 2 * tolerance(camera), 0
            found = pycolmap.estimate_absolute_pose(matches.xy[frame][feature], others.points[point], camera, options)
            if found and found["num_inliers"] >= max(MIN_SIGHTINGS, 1.5 * held[frame]):
                moved[frame] = found["cam_from_world"]
    return moved


def _contradictions(solution: Solution, links: list[Link]) -> int:
    """How many well-matched neighbours in one part have poses that their matches deny."""
    sure = {
        link.pair: link.matches
        for link in links
        if link.is_near and link.pair[1] - link.pair[0] == 1 and len(link.matches) >= _SURE
        if solution.part[link.pair[0]] == solution.part[link.pair[1]] >= 0
        if all(link.matches[:, side].max() < len(solution.xy[link.pair[side]]) for side in (0, 1))
    }
    return sum(
        len(found) < 0.3 * len(sure[pair]) for pair, found in explained(solution.poses, solution.xy, sure, 3).items()
    )


def _focal_change(before: list[pycolmap.Camera], solution: Solution) -> float:
    ratios = [new.focal_length / old.focal_length for old, new in zip(before, solution.poses.cameras, strict=True)]
    return float(np.abs(np.log(np.abs(ratios)))[solution.part >= 0].mean())


def _across_gaps(part: Ints, matches: Matches) -> set[Pair]:
    """The pairs most likely to bring in a stray frame or join two parts: close in order, or alike."""
    group = np.where(part >= 0, part, -1 - np.arange(len(part)))
    pairs = sorted((a, b) for a, b in pairs_in_order(len(part), (1, 2, 3)) if group[a] != group[b])
    for label in np.unique(group):
        inside, outside = np.flatnonzero(group == label), np.flatnonzero(group != label)
        scores = matches.likeness[np.ix_(inside, outside)]
        for row in np.argsort(-scores.max(axis=1))[:8]:
            for other in outside[np.argsort(-scores[row])[:2]].tolist():
                pairs.append((min(other, int(inside[row])), max(other, int(inside[row]))))
    return set(pairs[:_MAX_SECOND_PAIRS])
