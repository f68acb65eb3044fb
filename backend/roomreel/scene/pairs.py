"""Choosing which photos to match: neighbours in capture order, and look-alikes found by VLAD retrieval."""

from collections.abc import Sequence

import numpy as np

from roomreel.core.arrays import Floats, unit
from roomreel.scene.features import Features

Pair = tuple[int, int]
"""Two frame indices, the smaller first."""

_WORDS = 32
_TRAINING_DESCRIPTORS = 10_000


def pairs_in_order(count: int, steps: Sequence[int]) -> set[Pair]:
    return {(first, first + step) for step in steps for first in range(count - step)}


def likeness(features: Sequence[Features]) -> Floats:
    """(N, N): the cosine between the photos' VLAD vectors."""
    share = _TRAINING_DESCRIPTORS // len(features) + 1
    sample = np.concatenate([found.unit()[:: len(found.xy) // share + 1] for found in features])
    if len(sample) < 10 * _WORDS:
        return np.zeros((len(features), len(features)))
    words = sample[:: len(sample) // _WORDS][:_WORDS]
    for _ in range(6):
        words = unit(_membership(sample, words).T @ sample)
    vectors = np.array([_vlad(found.unit(), words) for found in features])
    vectors = unit(vectors - vectors.mean(axis=0))
    return vectors @ vectors.T


def pairs_alike(scores: Floats, queries: Sequence[int], count: int, apart: int) -> set[Pair]:
    """For each query, its `count` most alike photos that are more than `apart` from it in capture order."""
    pairs = set()
    for query in queries:
        ranked = np.argsort(-scores[query])
        ranked = ranked[np.abs(ranked - query) > apart]
        for other in ranked[:count].tolist():
            pairs.add((min(query, other), max(query, other)))
    return pairs


def _membership(descriptors: Floats, words: Floats) -> Floats:
    return np.asarray(np.eye(len(words), dtype=np.float32)[(descriptors @ words.T).argmax(axis=1)])


def _vlad(descriptors: Floats, words: Floats) -> Floats:
    member = _membership(descriptors, words)
    return unit(member.T @ descriptors - member.sum(axis=0)[:, None] * words).ravel()
