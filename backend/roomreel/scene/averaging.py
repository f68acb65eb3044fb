"""First poses from the links alone: average their rotations, then their step lengths, then their steps.

Links between neighbours in capture order are trusted first. A link between photos taken far apart closes a loop
only if the walk between them, give or take its drift, agrees, so that rooms that look alike are not folded into one.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Bools, Floats, Ints
from roomreel.core.progress import Progress
from roomreel.scene.links import Link
from roomreel.scene.poses import Poses

_TURN_TOLERANCE = np.radians(6)
_DRIFTS = (0.03, 0.06, 0.12)
"""Shares of the distance walked. Loops that close well go first, since each shortens the walk between others."""


def average_poses(poses: Poses, links: Sequence[Link], progress: Progress) -> tuple[Poses, list[Link]]:
    """`poses` with the linked frames placed, and the links that agree with the result."""
    if not links:
        return poses, []
    count = len(poses.cameras)
    links, trust = _judge_by_triangles(links)
    ends = np.array([link.pair for link in links])
    turns = Rotation.from_matrix([link.rotation for link in links])
    weights = np.array([min(len(link.matches), 300) for link in links]) * trust
    near, can_join = np.array([(link.is_near, link.can_join) for link in links]).T
    tree = _spanning_forest(ends, np.where(near, weights, weights / 50) * can_join, count)
    group = csgraph.connected_components(_graph(ends[tree], np.ones(tree.sum()), count), directed=False)[1]
    joined = group[ends[:, 0]] == group[ends[:, 1]]

    rotations, used = _average_rotations(ends, turns, weights, tree, near & joined, count)
    if not (used := used & joined).any():
        return poses, []
    progress.update("Placing cameras")
    doubts = np.linalg.norm(_turn_errors(rotations, ends, turns), axis=1)[used]
    links, ends, weights, near = [links[k] for k in np.flatnonzero(used)], ends[used], weights[used], near[used]
    lengths, depth = _step_lengths(links, doubts, count)
    progress.update("Placing cameras")
    steps = rotations[ends[:, 0]].apply([link.direction for link in links]) * lengths[:, None]
    slack = 0.05 * lengths + 0.01 * depth[ends].mean(axis=1)
    trusted = near | _spanning_forest(ends, np.where(near, weights, weights / 50), count)
    positions, used = _average_steps(ends, steps, slack, weights, trusted, count)
    poses = replace(poses, rotations=rotations.as_matrix(), positions=positions, depths=depth)
    return poses, [links[k] for k in np.flatnonzero(used)]


def _judge_by_triangles(links: Sequence[Link]) -> tuple[list[Link], Floats]:
    """Each link or its twin, whichever closes more triangles of rotations, and from 0 to 1 how well it does."""
    turns: dict[int, dict[int, tuple[Floats, int]]] = defaultdict(dict)
    for link in links:
        (first, second), poses = link.pair, np.array([option.rotation for option in (link, link.twin or link)])
        turns[first][second], turns[second][first] = (poses, len(link.matches)), (poses.mT, len(link.matches))
    chosen, trust = [], []
    for link in links:
        here, there = (turns[index] for index in link.pair)
        votes, total = np.zeros(2), 0.0
        for third in here.keys() & there.keys():
            # A triangle speaks only as loudly as its weaker other side.
            voice = min(1, 2 * min(here[third][1], there[third][1]) / max(len(link.matches), 60)) ** 2
            around = (here[third][0][:, None] @ there[third][0].mT).reshape(4, 9)
            traces = here[link.pair[1]][0].reshape(2, 9) @ around.T
            votes += voice * (traces.max(axis=1) > 1 + 2 * np.cos(_TURN_TOLERANCE / 2))
            total += voice
        chosen.append(link.twin if link.twin and votes[1] > votes[0] else link)
        trust.append(((votes.max() + 0.5) / (total + 1)) ** 2)
    return chosen, np.array(trust)


def _graph(ends: Ints, values: Floats, count: int) -> sparse.csr_array:
    return sparse.csr_array((values, ends.T.astype(np.int32)), shape=(count, count))


def _spanning_forest(ends: Ints, weights: Floats, count: int) -> Bools:
    groups, chosen = DisjointSet(range(count)), np.zeros(len(ends), bool)
    for index in np.argsort(-weights, kind="stable"):
        chosen[index] = weights[index] > 0 and groups.merge(*ends[index].tolist())
    return chosen


def _chain(ends: Ints, turns: Rotation, count: int) -> Rotation:
    """Rotations that fit a forest of links exactly."""
    neighbours = defaultdict(list)
    for (first, second), turn in zip(ends.tolist(), turns.as_matrix(), strict=True):
        neighbours[first].append((second, turn))
        neighbours[second].append((first, turn.T))
    known: dict[int, Floats] = {}
    for root in range(count):
        stack = [(root, np.eye(3))]
        while stack:
            index, rotation = stack.pop()
            if index not in known:
                known[index] = rotation
                stack += [(other, rotation @ turn) for other, turn in neighbours[index]]
    return Rotation.from_matrix([known[index] for index in range(count)])


def _turn_errors(rotations: Rotation, ends: Ints, turns: Rotation) -> Floats:
    return np.asarray((rotations[ends[:, 0]] * turns * rotations[ends[:, 1]].inv()).as_rotvec())


def _average_rotations(
    ends: Ints, turns: Rotation, weights: Floats, tree: Bools, near: Bools, count: int
) -> tuple[Rotation, Bools]:
    """Trusted links keep the verdict that they get without loops. Else a loop's drift would tear the weakest."""
    rotations, trusted = _chain(ends[tree], turns[tree], count), tree | near
    for scale in np.radians(np.geomspace(5, 1, 8)):
        errors = _turn_errors(rotations, ends, turns)
        robust = trusted * weights / (1 + (errors**2).sum(axis=1) / scale**2)
        rotations = Rotation.from_rotvec(_fit_differences(ends, errors, robust, count)) * rotations
    misses = np.linalg.norm(_turn_errors(rotations, ends, turns), axis=1)
    sound, loops = trusted & (misses < _TURN_TOLERANCE), ~trusted & (misses < 4 * _TURN_TOLERANCE)
    for scale in np.radians(np.geomspace(10, 1, 6)):
        errors = _turn_errors(rotations, ends, turns)
        closing = loops * weights / (1 + (errors**2).sum(axis=1) / scale**2)
        rotations = Rotation.from_rotvec(_fit_differences(ends, errors, robust + closing, count)) * rotations
    return rotations, sound | (loops & (np.linalg.norm(errors, axis=1) < _TURN_TOLERANCE))


def _average_steps(
    ends: Ints, steps: Floats, slack: Floats, weights: Floats, trusted: Bools, count: int
) -> tuple[Floats, Bools]:
    """Positions, and the links that agree with them. Trusted links are judged without loops, as for rotations."""

    def fit(used: Bools, errors: Floats) -> tuple[Floats, Floats]:
        positions = _fit_differences(ends, steps, used * weights / (slack**2 + errors**2), count)
        return positions, np.linalg.norm(positions[ends[:, 1]] - positions[ends[:, 0]] - steps, axis=1)

    gaps: Floats = np.zeros(len(ends))
    for _ in range(8):
        positions, gaps = fit(trusted, gaps)
    own_gaps, used, lengths = gaps, trusted, np.linalg.norm(steps, axis=1) + 1e-9
    for drift in _DRIFTS:
        walked = csgraph.dijkstra(_graph(ends[used], lengths[used], count), directed=False)
        used = used | (gaps < drift * walked[ends[:, 0], ends[:, 1]] + 3 * slack)
        for _ in range(4):
            positions, gaps = fit(used, np.where(trusted, own_gaps, gaps))
    return positions, used & (np.where(trusted, own_gaps, gaps) < 10 * slack)


def _fit_differences(ends: Ints, differences: Floats, weights: Floats, count: int) -> Floats:
    """The values (count, 3) whose differences along the links fit best."""
    rows = np.repeat(np.arange(len(ends)), 2)
    incidence = sparse.csr_array((np.tile([-1.0, 1.0], len(ends)), (rows, ends.ravel())), shape=(len(ends), count))
    weighted = incidence.T * weights
    return _solve_laplacian(weighted @ incidence, weighted @ differences)


def _solve_laplacian(matrix: sparse.sparray, target: Floats) -> Floats:
    """A Laplacian leaves each connected group free to shift, so a faint pull towards zero settles it."""
    return solve_symmetric(matrix + sparse.diags_array(matrix.diagonal() * 1e-11 + 1e-9), target)


def solve_symmetric(matrix: sparse.sparray, target: Floats) -> Floats:
    """Solve a sparse positive definite system."""
    factors = splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return np.asarray(factors.solve(target))


def _step_lengths(links: Sequence[Link], doubts: Floats, count: int) -> tuple[Floats, Floats]:
    """Lengths at which the links agree on each feature's distance, and each view's median distance.

    That median counts as one more, very uncertain, feature: it holds the scale where no real one is shared.
    `doubts` has the angle by which each link's rotation may be off, which spoils its distances.
    """
    stride = max(int(link.matches.max()) for link in links) + 2
    rows, features, logs, weights = [], [], [], []
    for index, link in enumerate(links):
        rows.append(np.full(2 * len(link.matches) + 2, index))
        features.append((np.vstack([link.matches + 1, [0, 0]]) + np.multiply(link.pair, stride)).ravel())
        logs.append(np.log(np.vstack([link.depths, np.median(link.depths, axis=0)])).ravel())
        certainty = (
            1
            / (0.02 + (0.005 + 0.01 * link.flat + 2 * doubts[index]) / link.parallax) ** 2
            / np.sqrt(len(link.matches))
        )
        weights.append(np.repeat(np.append(certainty, 0.3), 2))
    row, log, weight = np.concatenate(rows), np.concatenate(logs), np.concatenate(weights)
    keys, column = np.unique(np.concatenate(features), return_inverse=True)
    robust = weight
    for scale in np.geomspace(0.5, 0.05, 6):
        table, total = sparse.csr_array((robust, (row, column))), np.bincount(column, robust)
        centred = log - (np.bincount(column, robust * log) / total)[column]
        matrix = sparse.diags_array(np.bincount(row, robust)) - (table / total) @ table.T
        lengths = _solve_laplacian(matrix, -np.bincount(row, robust * centred).astype(float))
        distance = np.bincount(column, robust * (log + lengths[row])) / total
        robust = weight / (1 + ((log + lengths[row] - distance[column]) / scale) ** 2)
    depth = np.ones(count)
    depth[keys[keys % stride == 0] // stride] = np.exp(distance[keys % stride == 0])
    return np.exp(lengths), depth
