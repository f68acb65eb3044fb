"""Ways through free space, for views that no chain of photos joins."""

from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from roomreel.core.arrays import Bools, Floats, Ints
from roomreel.paths.clearance import Clearance

MARGIN, COMFORT = 0.25, 0.4
"""The clearance that a route needs, and the clearance that a path keeps where there is room."""
_SPACING = 0.15
_BEYOND = np.array([3.0, 3.0, 0.2])
"""Metres that a route may stray outside the box round the photos."""
_MOST_CELLS = 3_000_000
_PROBE = 0.08


def least_clearance(clearance: Clearance, starts: Floats, ends: Floats) -> Floats:
    """Along each straight line."""
    counts = np.ceil(np.linalg.norm(ends - starts, axis=1) / _PROBE).clip(1, 2000).astype(int) + 1
    first, line = counts.cumsum() - counts, np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(line)) - first[line]) / (counts[line] - 1)
    return np.minimum.reduceat(clearance(starts[line] + share[:, None] * (ends - starts)[line]), first)


def in_sight(clearance: Clearance, starts: Floats, ends: Floats) -> Bools:
    """Whether each straight line keeps the margin. An end that is itself near a surface lowers the bar, to a point."""
    needed = (np.minimum(clearance(starts), clearance(ends)) - 0.02).clip(0.1, MARGIN)
    return least_clearance(clearance, starts, ends) >= needed


def trace(predecessors: Ints, end: int) -> list[int]:
    """The nodes from the source of a Dijkstra search to `end`."""
    nodes = [end]
    while predecessors[nodes[-1]] >= 0:
        nodes.append(int(predecessors[nodes[-1]]))
    return nodes[::-1]


class Lattice:
    """A grid of free places round the `photos` (N, 3) of one part. Roomy ones near the photos' height are cheapest."""

    def __init__(self, clearance: Clearance, photos: Floats) -> None:
        low, high = photos.min(axis=0) - _BEYOND, photos.max(axis=0) + _BEYOND
        spacing = max(_SPACING, float(np.cbrt(np.prod(high - low) / _MOST_CELLS)))
        grid = np.stack(np.meshgrid(*map(np.arange, low, high, [spacing] * 3), indexing="ij"), axis=-1)
        room = clearance(grid.reshape(-1, 3)).reshape(grid.shape[:3])
        free = room >= max(MARGIN, spacing)  # So that no step between neighbours can pass through a surface.
        self._clearance, self._places, room = clearance, grid[free], room[free]
        self._tree = KDTree(self._places)
        nearest = photos[KDTree(photos * [1, 1, 3]).query(self._places * [1, 1, 3])[1]]
        toll = 1 + 12 * (COMFORT + 0.15 - room).clip(0) + 2 * np.abs(self._places - nearest)[:, 2].clip(max=0.6)

        numbers = np.pad(np.where(free, free.cumsum().reshape(free.shape) - 1, -1), 1, constant_values=-1)
        cells, edges = np.argwhere(free) + 1, []
        for step in (step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)):
            there = numbers[tuple((cells + step).T)]
            here = np.flatnonzero(there >= 0)
            length = spacing * np.linalg.norm(np.multiply(step, [1, 1, 1.5]))
            edges.append((length * (toll[here] + toll[there[here]]) / 2, here, there[here]))
        costs, *ends = map(np.concatenate, zip(*edges, strict=True))
        self._graph = coo_array((costs, ends), (len(cells),) * 2).tocsr()

    def distances(self, points: Floats) -> Floats:
        """Roughly in metres, between each two points, and infinite where there is no way."""
        doors = [self._enter(point) for point in points]
        known = [door for door in doors if door is not None]
        table, reachable = np.full((len(points),) * 2, np.inf), [door is not None for door in doors]
        table[np.ix_(reachable, reachable)] = [dijkstra(self._graph, False, door)[known] for door in known]
        return table

    def route(self, start: Floats, end: Floats) -> Floats | None:
        """Closely spaced points from `start` to `end`, both included."""
        first, last = self._enter(start), self._enter(end)
        if first is None or last is None:
            return None
        costs, predecessors = dijkstra(self._graph, False, first, return_predecessors=True)
        return np.vstack([start, self._places[trace(predecessors, last)], end]) if np.isfinite(costs[last]) else None

    def _enter(self, point: Floats) -> int | None:
        """The nearest place that `point` can see."""
        distances, near = self._tree.query(point, k=60, distance_upper_bound=1.0)
        if not len(near := near[np.isfinite(distances)]):
            return None
        visible = in_sight(self._clearance, np.tile(point, (len(near), 1)), self._places[near])
        return int(near[visible.argmax()]) if visible.any() else None
