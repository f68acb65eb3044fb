"""Matching two photos' features, and keeping the matches that move with their neighbours."""

import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Ints
from roomreel.scene.features import Features

MIN_MATCHES = 15
_RATIO = 0.96
_NEIGHBOURS = 12


def match_features(first: Features, second: Features) -> Ints:
    """(M, 2) feature indices, with each feature used once."""
    if min(len(first.xy), len(second.xy)) < MIN_MATCHES:
        return np.zeros((0, 2), np.uint32)
    one, other = first.unit(), second.unit()
    cosines = one @ other.T
    rows, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    cosines[rows, nearest] = -1
    rows = rows[1 - best < _RATIO**2 * (1 - cosines.max(axis=1))]
    rows = rows[np.argsort(-best[rows], kind="stable")]
    rows = rows[np.sort(np.unique(nearest[rows], return_index=True)[1])]
    matches = np.column_stack([rows, nearest[rows]]).astype(np.uint32)
    return _coherent(first, second, _coherent(first, second, matches, 2), 4)


def _coherent(first: Features, second: Features, matches: Ints, support: int) -> Ints:
    """The matches whose own turn and zoom predict where at least `support` of the nearest matches land.

    This is what allows a loose ratio test.
    """
    if len(matches) <= _NEIGHBOURS:
        return matches[:0]
    here, there = first.xy[matches[:, 0]], second.xy[matches[:, 1]]
    near = KDTree(here).query(here, _NEIGHBOURS + 1)[1][:, 1:]
    turn = (second.axes[matches[:, 1]] @ [1, 1j]) / (first.axes[matches[:, 0]] @ [1, 1j])
    expected, found = (here[near] - here[:, None]) @ [1, 1j] * turn[:, None], (there[near] - there[:, None]) @ [1, 1j]
    agree = (np.abs(found - expected) < 0.5 * np.abs(expected)) & (np.abs(expected) > 3 * second.pixel)
    return np.asarray(matches[agree.sum(axis=1) >= support])
