"""Laws of the add-on's arithmetic, on seeded random cases: keys that stand for a path, and carrying trims over."""

import random
from itertools import pairwise

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline


@pytest.mark.parametrize("seed", range(10))
def test_few_keys_give_every_frame_within_tolerance(addon, seed):
    keys, rng = addon.scene.keys, np.random.default_rng(seed)
    values = np.sin(np.arange(400)[:, None] * rng.uniform(0.005, 0.05, 3) + rng.uniform(0, 6, 3))
    slopes = keys.slopes_of(values)
    chosen = list(keys.choose(values, slopes, np.full(3, 0.01), [123]))
    assert {0, 123, 399} <= set(chosen) and len(chosen) < 25
    assert np.abs(CubicHermiteSpline(chosen, values[chosen], slopes[chosen])(range(400)) - values).max() <= 0.01


def random_edit(cuts, rng, names):
    shots = [
        {"id": name, "start": 0, "end": rng.randint(30, 90), "dissolve": rng.choice([0, 8]), "gap": 0} for name in names
    ]
    return cuts.pieces_of(shots)


@pytest.mark.parametrize("seed", range(25))
def test_an_untouched_film_follows_the_new_edit_and_a_trimmed_one_keeps_its_trims(addon, seed):
    cuts, rng = addon.film.cuts, random.Random(seed)
    before = random_edit(cuts, rng, "abcde")
    now = random_edit(cuts, rng, rng.sample("abcdefg", 5) if seed % 2 else sorted(rng.sample("abcdefg", 5)))
    laid = [piece._replace(strip=piece.id) for piece in before]
    assert [piece._replace(strip="") for piece in cuts.merge(before, now, laid)] == now

    trimmed = [
        piece._replace(start=5, at=piece.at + 5) if piece.id == "c" else piece for piece in laid if piece.id != "e"
    ]
    assert cuts.merge(before, before, trimmed) == trimmed
    merged = cuts.merge(before, now, trimmed)
    assert [(piece.id, piece.start, piece.end) for piece in merged] == [
        (piece.id, 5 * (piece.id == "c"), piece.end) for piece in now if piece.id != "e"
    ]
    assert all(a.at < b.at and a.until < b.until for a, b in pairwise(merged))
