"""The embedded sample, reconstructed whole and compared with its truth."""

from pathlib import Path

import numpy as np
import pytest
from scene_support import run

import roomreel
from benchmarks.reconstruct_truth import Fit, geometry_shares
from roomreel.scene.space import FREE

SAMPLE = Path(roomreel.__file__).with_name("sample")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    result = run(SAMPLE / "photos", tmp_path_factory.mktemp("sample"))
    eyes = np.array([view.camera.position for view in result.scene.views])
    return result, eyes, Fit.of(eyes, np.loadtxt(SAMPLE / "poses.txt", usecols=(1, 2, 3)))


def test_it_is_exact_level_and_in_metres(sample):
    result, _, fit = sample
    assert len(result.summary.parts) == 1
    assert fit.rms < 0.05
    assert fit.tilt < 2
    assert abs(fit.scale_error) < 0.15


def test_the_floor_is_at_zero_and_the_walls_follow_the_axes(sample):
    similarity = sample[2].true_from_found
    assert abs((similarity * np.zeros(3))[2]) < 0.06
    assert np.abs(similarity.rotation.matrix()[0]).max() > np.cos(np.radians(1))


def test_the_dense_cloud_and_the_free_space_agree_with_the_solids(sample):
    result, _, fit = sample
    on_solids, truly_free = geometry_shares(result.scene, result.space, fit, SAMPLE / "home.json")
    assert len(result.scene.dense.points) > 10 * len(result.scene.points)
    assert on_solids > 0.8
    assert truly_free > 0.93


def test_the_walk_is_clear_and_walls_block_the_view(sample):
    result, eyes, _ = sample
    space = result.space
    assert space.clearance(eyes).min() > 0.15
    assert (space.trace(eyes[:-1], eyes[1:]) == FREE).all()
    assert not space.sees(eyes[0], eyes[-1])
    view = result.scene.views[-10]
    assert space.sees(view.camera.position, result.scene.points[view.seen]).mean() > 0.5
