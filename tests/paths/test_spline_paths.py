import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.poses import poses_from, rotations_of
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.pace import Move, calm_seconds, time_along
from roomreel.paths.spline import interpolate, interpolate_smoothly

seeds = st.integers(0, 10**6)
methods = st.sampled_from([interpolate, interpolate_smoothly])


def random_keys(seed, count):
    rng = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(rng.normal(0, 0.3, (count, 3)).cumsum(0))
    return rng.uniform(0.5, 3, count).cumsum(), poses_from(rng.normal(0.5, 0.5, (count, 3)).cumsum(0), turns)


@given(seeds, st.integers(2, 8), methods)
def test_the_curve_passes_through_its_keys(seed, count, method):
    knots, keys = random_keys(seed, count)
    np.testing.assert_allclose(method(knots, keys, knots), keys, atol=1e-9)


@given(seeds, methods)
def test_moving_the_keys_moves_the_curve(seed, method):
    (knots, keys), (_, (move,)) = random_keys(seed, 5), random_keys(seed + 1, 1)
    at = np.linspace(knots[0], knots[-1], 30)
    np.testing.assert_allclose(method(knots, move @ keys, at), move @ method(knots, keys, at), atol=1e-9)


def test_midway_is_the_textbook_catmull_rom_and_slerp():
    _, keys = random_keys(0, 4)
    (middle,) = interpolate(np.arange(4.0), keys, np.array([1.5]))
    np.testing.assert_allclose(middle[:3, 3], np.array([-1, 9, 9, -1]) / 16 @ keys[:, :3, 3])
    np.testing.assert_allclose(middle[:3, :3], rotations_of(keys[1:3]).mean().as_matrix(), atol=1e-9)


@given(seeds, st.integers(2, 7))
def test_the_pace_is_even_and_eases_at_both_ends(seed, count):
    knots = time_along(keys := random_keys(seed, count)[1])
    move = Move.at_even_pace(partial(interpolate_smoothly, knots, keys), knots)
    poses = move.poses(round(move.seconds * 30))
    pace = calm_seconds(poses[:-1], poses[1:]) * 30
    np.testing.assert_allclose(poses[[0, -1]], keys[[0, -1]], atol=1e-9)
    assert all(np.abs(poses - key).max(axis=(1, 2)).min() < 1e-9 for key in keys)
    assert pace.max() < 1.1
    assert (pace[46:-46] > 0.9).all()
    assert pace[[0, -1]].max() < 0.02


@given(seeds)
def test_the_turn_has_no_jolt_at_a_key(seed):
    knots, keys = random_keys(seed, 3)
    turns = rotations_of(interpolate_smoothly(knots, keys, knots[1] + np.array([-1e-4, 0, 1e-4])))
    before, after = (turns[1:] * turns[:-1].inv()).as_rotvec() / 1e-4
    np.testing.assert_allclose(before, after, atol=1e-2)


@pytest.mark.parametrize("photos", [["03.jpg"], ["03.jpg", "03.jpg"], ["09.jpg", "09", "02.HEIC", "09.jpg"]])
def test_chosen_photos_are_hit_even_when_repeated(project, photos):
    pipeline.path(project, method="spline", photos=photos, seconds=20)
    poses = pipeline.read_path(project).world_from_camera
    views = pipeline.read_scene(project).views
    assert len(poses) == 600
    for name in photos:
        assert np.abs(poses - views[int(name[:2]) - 1].camera.world_from_camera).max(axis=(1, 2)).min() < 1e-6


@pytest.mark.parametrize("method", ["spline", "diffuser"])
def test_the_planners_own_path_is_level_and_follows_the_walk(project, method):
    summary = pipeline.path(project, method=method)
    poses = pipeline.read_path(project).world_from_camera
    assert (summary.photos[0], summary.photos[-1]) == ("01.jpg", "12.jpg")
    assert np.abs(poses[:, 2, 0]).max() < 0.01
    for view in pipeline.read_scene(project).views:
        assert np.linalg.norm(poses[:, :3, 3] - view.camera.position, axis=1).min() < 0.4


@given(seeds, st.integers(1, 9), st.sampled_from([24, 29.97, 60]))
def test_a_path_file_reads_back(tmp_path_factory, seed, count, fps):
    file, lens = tmp_path_factory.mktemp("path") / "a.json", np.random.default_rng(seed).uniform(9, 900, (count, 4))
    path = CameraPath(fps, (640, 360), random_keys(seed, count)[1], lens, tuple(range(2, count, 3)))
    path.write(file)
    again = CameraPath.from_file(file)
    assert (again.fps, again.size, again.cuts) == (fps, path.size, path.cuts)
    np.testing.assert_allclose(again.world_from_camera, path.world_from_camera, atol=1e-7)
    np.testing.assert_allclose(again.lens, lens, atol=1e-7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved["samples"].pop(3), "Sample 3 is not at time"),
        (lambda saved: saved["samples"][1].update(wxyz=[0, 0, 0, 0]), "zero norm"),
        (lambda saved: saved["samples"][2].update(lens=[0, 1, 1, 1]), "frame 2 is not valid"),
        (lambda saved: saved.update(cuts=[500]), "cuts"),
        (lambda saved: saved.update(format=99), "newer Roomreel"),
    ],
)
def test_a_wrong_edit_of_a_path_file_is_explained(project, change, message):
    file = project / pipeline.path(project, seconds=1).file
    change(saved := json.loads(file.read_text()))
    file.write_text(json.dumps(saved))
    with pytest.raises(RoomreelError, match=rf"tour\.json.*{message}"):
        pipeline.read_path(project)


def test_an_edited_path_is_used_and_then_kept(project):
    file = project / pipeline.path(project, seconds=1).file
    file.write_text(edited := file.read_text().replace('"cuts":[]', '"cuts":[10]'))
    pipeline.path(project, seconds=1)
    assert pipeline.read_path(project).cuts == (10,)
    with pytest.raises(RoomreelError, match="nope"):
        pipeline.path(project, pin=["nope.jpg"])
    assert file.read_text() == edited
    pipeline.path(project, seconds=2)
    assert file.with_name("tour.edited-1.json").read_text() == edited


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"photos": ["kitchen.jpg"]}, "kitchen.jpg"),
        ({"name": "../x"}, "name"),
        ({"photos": ["01"], "pin": ["02"]}, "only one"),
        ({"photos": ["01"], "hold": {"02": 1}}, "02.jpg"),
        ({"hold": {"02": 9}, "seconds": 5}, "holds take 9 s"),
        ({"stops": [{"world_from_camera": (2 * np.eye(4)).tolist()}]}, "no scale"),
        ({"weights": __file__}, "path model"),
        ({"seconds": 1e5}, "limit"),
    ],
)
def test_bad_requests_are_refused(project, options, message):
    with pytest.raises(RoomreelError, match=message):
        pipeline.path(project, **options)
    assert not (project / "paths").exists()
