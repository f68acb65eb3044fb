"""Chaining matches into tracks, and triangulating them from known poses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from roomreel.core.arrays import Bools, Floats, Ints
from roomreel.scene.pairs import Pair
from roomreel.scene.poses import Poses, misses

MIN_PARALLAX = np.radians(1.0)


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points and their sightings, which are sorted by point and then by frame."""

    points: Floats
    parallax: Floats
    """(P,) Below `MIN_PARALLAX`, a point gives a direction but its distance is a guess."""
    point: Ints
    frame: Ints
    feature: Ints

    def keeping(self, sightings: Bools) -> Self:
        """Only these sightings, and only the points that are left with two."""
        alive = np.bincount(self.point[sightings], minlength=len(self.points)) >= 2
        rows = sightings & alive[self.point]
        point = (np.cumsum(alive) - 1)[self.point[rows]]
        return replace(
            self,
            points=self.points[alive],
            parallax=self.parallax[alive],
            point=point,
            frame=self.frame[rows],
            feature=self.feature[rows],
        )

    def lengths(self) -> Ints:
        return np.bincount(self.point, minlength=len(self.points))

    def lookup(self, per_feature: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Each sighting's row, from one array per frame."""
        return np.asarray(
            np.concatenate(per_feature)[np.cumsum([0, *map(len, per_feature)])[self.frame] + self.feature]
        )

    def steps(self) -> tuple[Ints, Ints]:
        """The sightings that another of the same point follows, and a number for each such pair of frames."""
        rows = np.flatnonzero(np.diff(self.point) == 0)
        return rows, np.unique(self.frame[rows] << 32 | self.frame[rows + 1], return_inverse=True)[1]


def explained(poses: Poses, xy: list[Floats], pairs: dict[Pair, Ints], slack: float = 1) -> dict[Pair, Ints]:
    """Each pair's matches whose rays meet in front of the cameras."""
    directions, allowed = poses.rays(xy), poses.tolerances() * slack
    result = {}
    for (first, second), matches in pairs.items():
        a, b = directions[first][matches[:, 0]], directions[second][matches[:, 1]]
        step = poses.positions[second] - poses.positions[first]
        result[first, second] = matches[misses(a, b, step) < max(allowed[first], allowed[second])]
    return result


def triangulate(poses: Poses, xy: list[Floats], pairs: dict[Pair, Ints], slack: float = 1) -> Tracks:
    """The tracks of `pairs`, without the sightings that miss by more than `slack` times the tolerance."""
    starts = np.cumsum([0, *map(len, xy)])
    edges = np.concatenate([np.zeros((0, 2), int), *(found + starts[list(pair)] for pair, found in pairs.items())])
    graph = sparse.csr_array((np.ones(len(edges)), edges.T.astype(np.int32)), shape=(starts[-1],) * 2)
    label = csgraph.connected_components(graph, directed=False)[1]
    nodes = np.flatnonzero(np.bincount(label)[label] >= 2)
    nodes = nodes[np.argsort(label[nodes], kind="stable")]
    point, frame = np.unique(label[nodes], return_inverse=True)[1], np.searchsorted(starts, nodes, "right") - 1
    ray, origin, allowed = np.concatenate(poses.rays(xy))[nodes], poses.positions[frame], poses.tolerances()[frame]
    count = len(np.unique(point))
    total = sparse.csr_array((np.ones(len(nodes)), (point, np.arange(len(nodes)))), shape=(count, len(nodes)))

    # A faint pull towards the view's usual depth places the points whose rays are parallel.
    across = np.eye(3) * (1 + 1e-6) - ray[:, :, None] * ray[:, None]
    guess = origin + ray * poses.depths[frame, None]
    terms = np.hstack([across.reshape(-1, 9), np.einsum("nij,nj->ni", across, guess)])
    weight = 1 / poses.depths[frame] ** 2
    for _ in range(4):
        sums = (total * weight) @ terms
        points = np.linalg.solve(sums[:, :9].reshape(-1, 3, 3), sums[:, 9:, None])[:, :, 0]
        offset = points[point] - origin
        distance = np.maximum(np.linalg.norm(offset, axis=1), 0.05 * poses.depths[frame])
        error = np.linalg.norm(offset / distance[:, None] - ray, axis=1) / (allowed * slack)
        weight = 1 / distance**2 / (1 + (3 * error) ** 2)

    order = np.lexsort((error, frame, point))
    best = np.zeros(len(nodes), bool)
    best[order[np.diff(point[order] * len(xy) + frame[order], prepend=-1) != 0]] = True
    good = best & (error < 1)
    towards = offset / distance[:, None] * good[:, None]
    mean = total @ towards / np.maximum(total @ good, 1)[:, None]
    parallax = 2 * np.sqrt(np.maximum(1 - (mean**2).sum(axis=1), 0))
    return Tracks(points, parallax, point, frame, nodes - starts[frame]).keeping(good)
