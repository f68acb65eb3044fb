"""Finds a safe way from one view to the next: from photo to photo where it can, since splats look best there."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from roomreel.core.arrays import Floats
from roomreel.core.poses import poses_from
from roomreel.paths.angles import aimed, heading_of, pitch_of
from roomreel.paths.clearance import Clearance
from roomreel.paths.lattice import Lattice, in_sight, trace
from roomreel.paths.pace import SPEED, TURN_RATE, calm_seconds
from roomreel.paths.stops import Waypoint, oddly_tilted
from roomreel.scene.model import View

_NEIGHBOURS = 14
_STRIDE = 0.6
"""Metres. The photographer got from one photo to the next, so over this distance there is surely a way."""
_LONGEST_HOP = 8.0
"""Calm seconds between two photos that count as neighbours."""
_NOD = np.radians(12)
"""How far below its usual tilt a film looks. Above it is mostly ceiling, so there it goes half as far."""
_STOOP = np.radians(18)
"""A film looks no further down than this, unless three quarters of the photos do."""
_DETOUR = 2.5
"""A chain of photos this many times as long as the way through free space is not worth following."""


def _embed(poses: Floats) -> Floats:
    """Points whose distances are about the calm seconds between poses."""
    return np.hstack([poses[:, :3, 3] / SPEED, poses[:, :3, 2] / TURN_RATE])


class Router:
    """Routes within one part of a scene."""

    def __init__(self, views: Sequence[View], clearance: Clearance) -> None:
        self.clearance = clearance
        photos = np.array([view.camera.world_from_camera for view in views])
        self._tree = KDTree(_embed(photos))
        self._number = {view: number for number, view in enumerate(views)}
        odd, pitch = oddly_tilted(views), pitch_of(photos)
        framing = np.median(pitch) + (pitch - np.median(pitch)).clip(-_NOD, _NOD / 2)
        framing = np.maximum(framing, min(-_STOOP, np.quantile(pitch, 0.75)))
        self._poses = poses = poses_from(photos[:, :3, 3], aimed(heading_of(photos), framing))
        near = self._tree.query(_embed(poses), k=range(1, min(_NEIGHBOURS, len(poses)) + 1))[1]
        own = np.arange(len(poses))
        pairs = np.vstack([np.column_stack([own.repeat(near.shape[1]), near.ravel()]), np.c_[own[:-1], own[1:]]])
        a, b = np.unique(np.sort(pairs), axis=0).T
        starts, ends, seconds = poses[a, :3, 3], poses[b, :3, 3], calm_seconds(poses[a], poses[b])
        walked = (b == a + 1) & (np.linalg.norm(ends - starts, axis=1) < _STRIDE)
        joined = walked | ((seconds < _LONGEST_HOP) & in_sight(clearance, starts, ends))
        costs = _hop_cost(seconds) * (1 + odd[a] + odd[b])
        self._graph = coo_array((costs[joined], (a[joined], b[joined])), (len(poses),) * 2).tocsr()

    def framing(self, view: View) -> Floats:
        """A photo's pose as a film would have it: with no roll, and tilted about as the others are."""
        return np.asarray(self._poses[self._number[view]])

    def strangeness(self, poses: Floats) -> Floats:
        """Calm seconds from each pose to the nearest photo's."""
        return np.asarray(self._tree.query(_embed(poses))[0])

    def route(self, start: Waypoint, end: Waypoint) -> Floats | None:
        """Poses from `start` to `end`, both included, with a clear straight line between neighbours."""
        ends = np.array([start.pose, end.pose])
        direct, (origin, goal) = calm_seconds(ends[:1], ends[1:])[0], ends[:, :3, 3]
        if np.linalg.norm(goal - origin) < 0.05:  # A turn on the spot.
            return ends
        straight = in_sight(self.clearance, origin[None], goal[None])[0]
        chain, cost = self._chain(start, end)
        if straight and _hop_cost(direct) <= cost:
            return ends
        if cost < _DETOUR * direct + _LONGEST_HOP:
            return chain
        points = np.linspace(origin, goal, 24) if straight else self._lattice.route(origin, goal)
        if points is None or cost < _DETOUR * (direct + np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / SPEED):
            return chain
        return _looking_ahead(points, ends)

    def short_order(self, waypoints: Sequence[Waypoint]) -> list[Waypoint]:
        """A short way to visit them all from the first: nearest neighbours, then reversing stretches while it helps."""
        numbers = [self._number[waypoint.view] for waypoint in waypoints]
        costs = dijkstra(self._graph, False, numbers)[:, numbers]
        if not np.isfinite(costs).all():
            metres = self._lattice.distances(np.array([waypoint.pose[:3, 3] for waypoint in waypoints]))
            costs = np.minimum(costs, metres / SPEED)
        costs = np.pad(costs.clip(max=1e4), (0, 1))  # The extra node is a free end.
        order, left = [0], set(range(1, len(waypoints)))
        while left:
            order.append(min(left, key=costs[order[-1]].__getitem__))
            left.remove(order[-1])
        order.append(len(waypoints))
        while True:
            a, b = order[:-1], order[1:]
            legs = costs[a, b]
            gains = np.triu(legs[:, None] + legs - costs[np.ix_(a, a)] - costs[np.ix_(b, b)], 2)
            i, j = np.unravel_index(gains.argmax(), gains.shape)
            if gains[i, j] < 1e-6:
                return [waypoints[index] for index in order[:-1]]
            order[i + 1 : j + 1] = order[j:i:-1]

    def _chain(self, start: Waypoint, end: Waypoint) -> tuple[Floats | None, float]:
        """The cheapest way by photos, and its cost."""
        (first, leaving), (last, arriving) = self._join(start), self._join(end)
        costs, predecessors = dijkstra(self._graph, False, first, return_predecessors=True)
        if not np.isfinite(cost := leaving + costs[last] + arriving):
            return None, np.inf
        between = trace(predecessors, last)[start.is_photo : -1 if end.is_photo else None]
        return np.concatenate([start.pose[None], self._poses[between], end.pose[None]]), float(cost)

    def _join(self, waypoint: Waypoint) -> tuple[int, float]:
        """The photo by which a waypoint joins the others, and the cost of getting there."""
        if waypoint.is_photo:
            return self._number[waypoint.view], 0.0
        own = np.tile(waypoint.pose, (len(self._poses), 1, 1))
        near = np.argsort(seconds := calm_seconds(own, self._poses))[: 4 * _NEIGHBOURS]
        visible = in_sight(self.clearance, own[near, :3, 3], self._poses[near, :3, 3])
        best = int(near[visible.argmax()])
        return best, float(_hop_cost(seconds[best])) if visible.any() else np.inf

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self.clearance, self._poses[:, :3, 3])


def _hop_cost(seconds: Floats) -> Floats:
    """A long hop passes through views that no photo had, so several short ones are better."""
    return 1e-6 + seconds * (1 + 0.15 * seconds)


def _looking_ahead(points: Floats, ends: Floats) -> Floats:
    """Poses at `points` that turn from the first view to face the way of travel, and at last to the second view."""
    along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    share = along / max(along[-1], 1e-9)
    way = gaussian_filter1d(np.gradient(points[:, 0] + 1j * points[:, 1]), 4, mode="nearest")
    start, *travel, end = np.unwrap([heading_of(ends[0]), *np.angle(way), heading_of(ends[1])])
    settled = (np.array([along, along[-1] - along]) / max(min(1.5, along[-1] / 2), 1e-9)).clip(0, 1)
    heading = travel + (1 - settled[0]) * (start - travel[0]) + (1 - settled[1]) * (end - travel[-1])
    if along[-1] < 2:  # Too short to be worth turning for.
        heading = start + share * np.angle(np.exp(1j * (end - start)))
    poses = poses_from(points, aimed(heading, np.interp(share, [0, 1], pitch_of(ends))))
    poses[[0, -1]] = ends
    return poses
