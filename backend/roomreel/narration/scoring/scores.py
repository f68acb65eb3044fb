"""Bradley-Terry scores from a table of wins, the spatio-linguistic score, and the report that holds them."""

from statistics import harmonic_mean

import numpy as np
from pydantic import BaseModel
from scipy.sparse.csgraph import connected_components

from roomreel.core.arrays import Floats

_TOLERANCE, _MOST_ROUNDS = 1e-10, 100_000


class NarrationEvaluation(BaseModel):
    homes: int
    methods: dict[str, dict[str, float]]
    """Each method's scores by name. Those that could not be measured are absent."""
    judgements: int = 0
    first_share: float | None = None
    """The percentage of the judge's answers that chose the text shown first. A fair judge is near 50."""


def bradley_terry(wins: Floats) -> Floats:
    """From 0 to 100 for each method, where `wins[i, j]` is how often i was preferred to j.

    This is the paper's iteration from strengths of 1, which also fixes their otherwise free scale.
    """
    # If some methods never beat the others, no finite strengths fit best. One more tie for each pair gives some.
    if connected_components(wins > 0, connection="strong")[0] > 1:
        wins = wins + (1 - np.eye(len(wins))) / 2
    strengths = np.ones(len(wins))
    for _ in range(_MOST_ROUNDS):
        before = strengths
        strengths = wins.sum(axis=1) / ((wins + wins.T) / (before[:, None] + before)).sum(axis=1)
        if np.abs(strengths - before).max() < _TOLERANCE:
            break
    return np.asarray(100 * strengths / (strengths + 1))


def spatio_linguistic_score(recall_75cm: float, rotation_score: float, bradley_terry: float) -> float:
    """All four run from 0 to 100."""
    return float(harmonic_mean([recall_75cm, rotation_score, bradley_terry]))
