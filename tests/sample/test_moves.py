"""The camera moves that the in-between model trains on."""

import numpy as np

from sample_home.boxes import distances
from sample_home.home import Home
from sample_home.moves import draw_moves


def test_steady_moves_keep_one_speed_and_stay_clear_of_solids():
    home = Home.from_seed(3)
    walk, *steady = draw_moves(home, np.random.default_rng(0), 6)
    assert [len(move) for move in (walk, *steady)] == [33, *[17] * 6]
    for move in steady:
        assert np.allclose(np.diff(move[:, :3, 3], 2, axis=0), 0)
        assert np.allclose(move[:, :3, :3] @ move[:, :3, :3].mT, np.eye(3))
        assert distances(move[:, :3, 3], [solid.box for solid in home.solids]).min() > 0.2
