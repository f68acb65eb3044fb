"""The shipped Residual Diffuser, its loss, and its training."""

import shutil

import numpy as np
import pycolmap
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomreel import pipeline
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.poses import poses_from
from roomreel.core.progress import SILENT, Progress
from roomreel.paths.angles import aimed, angles_of
from roomreel.paths.diffuser.base import MIRROR
from roomreel.paths.diffuser.loss import trajectory_loss
from roomreel.paths.diffuser.network import SHIPPED
from roomreel.paths.diffuser.sampling import bottleneck_features, diffuse
from roomreel.paths.diffuser.walker import simulate_walk
from roomreel.paths.diffuser.walks import read_walks
from roomreel.paths.evaluation import run_trials, summarise
from roomreel.paths.pose_text import read_poses, write_poses

seeds = st.integers(0, 10**6)


def keys_of_a_walk(seed, count):
    rng = np.random.default_rng(seed)
    knots = np.exp(rng.uniform(-2, 2.7, count)).cumsum()
    return knots, simulate_walk(rng, knots[-1] + 1).at(knots)


@given(seeds, st.integers(2, 12), st.sampled_from([None, 3]))
def test_the_residual_is_zero_at_known_poses_for_any_length(seed, count, variation):
    knots, keys = keys_of_a_walk(seed, count)
    times, poses = diffuse(knots, keys, seed=variation)
    np.testing.assert_allclose(poses[np.isin(times, knots)], keys, atol=1e-9)
    assert np.isfinite(poses).all()


@given(seeds, st.floats(-4, 4), st.sampled_from([None, 3]))
def test_moving_or_turning_the_scene_moves_and_turns_the_path(seed, angle, variation):
    knots, keys = keys_of_a_walk(seed, 6)
    move = poses_from(np.array([[300, -40, 7]]), Rotation.from_euler("z", angle))
    moved = diffuse(knots + 1000, move @ keys, seed=variation)[1]
    np.testing.assert_allclose(moved, move @ diffuse(knots, keys, seed=variation)[1], atol=1e-3)


def test_a_mirrored_walk_gives_the_mirrored_path():
    knots, keys = keys_of_a_walk(0, 6)
    mirrored = diffuse(knots, MIRROR[0] @ keys @ MIRROR[1])[1]
    np.testing.assert_allclose(mirrored, MIRROR[0] @ diffuse(knots, keys)[1] @ MIRROR[1], atol=1e-4)


def test_people_walk_where_they_look():
    """East and then north round a corner, where a spline through two keys can only go straight across."""
    keys = poses_from(np.array([[0, 0, 1.5], [3, 3, 1.5]]), aimed(np.radians([0, 90]), np.zeros(2)))
    x, y, _ = diffuse(np.array([0.0, 6]), keys)[1][6, :3, 3]
    assert x - y > 0.6


def test_variations_repeat_by_seed_and_scatter_round_the_mean():
    knots = np.arange(0, 60, 5.0)
    keys = simulate_walk(np.random.default_rng(1), 60).at(knots)
    mean = diffuse(knots, keys)[1][:, :3, 3]
    samples = np.array([diffuse(knots, keys, seed=seed)[1][:, :3, 3] for seed in (0, *range(12))])
    np.testing.assert_array_equal(samples[0], samples[1])
    spread = np.linalg.norm(samples - mean, axis=2).mean()
    assert 0.04 < spread < 0.6
    assert np.linalg.norm(samples.mean(axis=0) - mean, axis=1).mean() < 0.6 * spread


def test_the_shipped_model_beats_the_splines_on_new_simulated_walks():
    rng = np.random.default_rng(2027)
    result = summarise(run_trials([simulate_walk(rng, 90) for _ in range(8)], None, SILENT), None, SILENT)
    figures = {(row.every, row.method): row.metrics for row in result.rows}
    assert SHIPPED.stat().st_size < 8e6
    assert result.mse_reduction > 20
    for every in (5, 10, 15):
        assert figures[every, "diffuser"]["mse"] < figures[every, "natural cubic"]["mse"]
        assert figures[every, "diffuser"]["geodesic"] < figures[every, "catmull-rom"]["geodesic"]


def test_each_pose_has_bottleneck_features_that_depend_on_the_walk():
    knots, keys = keys_of_a_walk(4, 8)
    features = bottleneck_features(knots, keys, poses := diffuse(knots, keys)[1])
    assert features.shape == (len(poses), 128)
    assert features.std(axis=0).mean() > 0.01


@given(seeds)
def test_gimbal_angles_give_the_rotation_back(seed):
    turns = Rotation.concatenate([Rotation.random(5, rng=seed), Rotation.from_euler("xz", [[0, 1], [np.pi, 2]])])
    again = aimed(*angles_of(poses_from(np.zeros((7, 3)), turns)).T)
    assert (again * turns.inv()).magnitude().max() < 1e-6


def test_the_loss_weighs_by_arc_length_and_measures_turns_by_their_angle():
    zero, scales, heading = torch.zeros(1, 40, 6), torch.ones(1, 40, 6), torch.zeros(1, 40)
    steps = torch.cat([torch.zeros(1, 20), torch.full((1, 20), 0.75)], dim=1)
    standing, striding, turned = zero.clone(), zero.clone(), zero.clone()
    standing[0, 5:15, 0], striding[0, 25:35, 0], turned[..., 4] = 1, 1, 0.3
    losses = [
        trajectory_loss(wrong, zero, scales, heading, steps).item() for wrong in (standing, striding, turned, zero)
    ]
    assert losses[1] / losses[0] == pytest.approx(4, rel=0.1)
    assert losses[2:] == pytest.approx([3 * 0.3, 0], abs=1e-3)


def test_training_learns_and_resumes_to_the_same_weights(tmp_path):
    walk, updates = simulate_walk(np.random.default_rng(0), 60), []
    write_poses(source := tmp_path / "walk.txt", walk.times, walk.poses)

    def train(name, **options):
        return pipeline.train_path([source], tmp_path / f"{name}.safetensors", steps=70, simulated=0, **options)

    assert train("whole").recorded_seconds == pytest.approx(59.9)
    with pytest.raises(Cancelled):
        train("halves", progress=Progress(updates.append, is_cancelled=lambda: len(updates) == 60))
    train("halves", progress=Progress(updates.append))
    assert len(updates) == 70
    assert (tmp_path / "halves.safetensors").read_bytes() == (tmp_path / "whole.safetensors").read_bytes()
    assert pipeline.eval_path(source, tmp_path, weights=tmp_path / "whole.safetensors").mse_reduction > 15


def test_keyframes_are_filled_by_the_diffuser_at_any_rate(tmp_path):
    knots = np.arange(0, 31, 5.0)
    write_poses(tmp_path / "in.txt", knots, keys := simulate_walk(np.random.default_rng(3), 31).at(knots))
    pipeline.keyframes(tmp_path / "in.txt", tmp_path / "out.txt", fps=24)
    poses = read_poses(tmp_path / "out.txt")[1]
    np.testing.assert_allclose(poses[::120], keys, atol=1e-5)
    np.testing.assert_allclose(poses[::12], diffuse(knots, keys)[1], atol=1e-4)


def test_a_real_estate_file_is_levelled_and_scaled(tmp_path):
    walk = simulate_walk(np.random.default_rng(5), 40)
    poses = poses_from(np.zeros((1, 3)), Rotation.random(rng=0)) @ walk.poses
    poses[:, :3, 3] *= 0.013
    lines = np.column_stack([walk.times * 1e6, np.ones((400, 6)), np.linalg.inv(poses)[:, :3].reshape(-1, 12)])
    np.savetxt(tmp_path / "a.txt", lines, header="https://example.com/watch", comments="")
    (read,) = read_walks(tmp_path)
    assert np.abs(read.poses[:, 2, :3] - walk.poses[:, 2, :3]).max() < 0.08
    assert np.median(np.linalg.norm(np.diff(read.poses[:, :3, 3], axis=0), axis=1)) == pytest.approx(0.08)


def test_a_housetour_scene_gives_a_walk_for_each_model(small_project, tmp_path):
    shutil.copytree(small_project / "photos", tmp_path / "7" / "keyframes")
    shutil.copytree(small_project / "scene/sparse", tmp_path / "7" / "0")
    (tmp_path / "7" / "1").mkdir()
    pycolmap.Reconstruction(small_project / "scene/sparse").write_text(tmp_path / "7" / "1")
    walks, (own,) = read_walks(tmp_path), read_walks(small_project)
    assert [len(walk.times) for walk in walks] == [12, 12]
    np.testing.assert_allclose(walks[1].poses[:, 2, :3], own.poses[:, 2, :3], atol=0.02)


def test_training_on_nothing_is_explained(tmp_path):
    with pytest.raises(RoomreelError, match="holds no walk"):
        pipeline.train_path([tmp_path], tmp_path / "a.safetensors")
