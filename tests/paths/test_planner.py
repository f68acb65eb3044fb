"""The planner in generated homes, with their true geometry as its free space."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.poses import poses_from, rotations_of
from roomreel.core.progress import SILENT, Progress
from roomreel.paths.angles import aimed, angles_of
from roomreel.paths.pace import JERK, SPEED, TURN_RATE
from roomreel.paths.planner import Planner, Request
from roomreel.paths.stops import Stop, find_view, worth_showing
from roomreel.scene.model import Scene, View
from sample_home.boxes import ray_hits
from sample_home.home import Home


class Flat:
    def __init__(self, seed, every=1):
        home = Home.from_seed(seed)
        self.boxes = [solid.box for solid in home.solids]
        self.poses = home.walk.poses()[::every]
        cameras = [Camera(pose, np.array([8.0, 8, 8, 4.5]), (16, 9)) for pose in self.poses]
        pixels, points = np.indices((16, 9)).reshape(2, -1).T + 0.5, []
        for camera in cameras:
            depths = ray_hits(camera.position, camera.unproject(pixels, np.ones(144)) - camera.position, self.boxes)
            points.append(camera.unproject(pixels, depths.min(axis=1).clip(max=20)))
        views = [View(f"{n}.jpg", Path(), c, np.arange(144) + 144 * n) for n, c in enumerate(cameras)]
        self.scene = Scene(views, np.vstack(points), np.zeros((144 * len(views), 3), np.uint8))
        self.planner = Planner(self.scene, self.clearance)

    def clearance(self, points):
        nearest = np.full(len(points), np.inf)
        for low, high in (box.corners for box in self.boxes):
            nearest = np.minimum(nearest, np.square(points - points.clip(low, high)) @ np.ones(3))
        return np.sqrt(nearest)

    def plan(self, progress=SILENT, **wishes):
        return self.planner.plan(Request(**wishes), progress)[0]


@pytest.fixture(scope="module")
def flat():
    return Flat(5)


def stops(*numbers):
    return [Stop(photo=str(number)) for number in numbers]


def assert_calm(path):
    places, turns = path.world_from_camera[:, :3, 3], rotations_of(path.world_from_camera)
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).max() * path.fps < 1.05 * SPEED
    assert (turns[1:] * turns[:-1].inv()).magnitude().max() * path.fps < 1.05 * TURN_RATE
    assert np.linalg.norm(np.diff(places, 3, axis=0), axis=1).max() * path.fps**3 < JERK
    assert np.abs(places[[1, -1]] - places[[0, -2]]).max() < 1e-3


@settings(max_examples=4)
@given(st.integers(1000, 2000), st.sampled_from([1, 14]), st.sampled_from([None, 1]))
def test_a_tour_is_calm_level_and_clear_of_everything(seed, every, variation):
    flat = Flat(seed, every)
    path = flat.plan(seed=variation)
    assert path.cuts == ()
    assert flat.clearance(path.world_from_camera[:, :3, 3]).min() > 0.2
    assert np.abs(angles_of(path.world_from_camera)[:, 1:]).max() < np.radians(1)
    assert (path.lens[:, 3] < 540).mean() > 0.9  # The photos look down, so the lens is shifted to keep their framing.
    assert_calm(path)


def test_two_far_views_are_joined_through_the_doorways_where_a_spline_hits_walls(flat):
    ends = stops(0, len(flat.poses) - 1, 40)
    assert flat.clearance(flat.plan(stops=ends).world_from_camera[:, :3, 3]).min() > 0.2
    assert flat.clearance(flat.plan(stops=ends, method="spline").world_from_camera[:, :3, 3]).min() == 0


@pytest.mark.parametrize("numbers", [(3, 9), (3, 3, 20, 20, 3), (7,), (7, 7), (10, 11, 12, 13)])
def test_pinned_photos_are_hit_on_a_frame(flat, numbers):
    level, exact = flat.plan(stops=stops(*numbers), fps=24), flat.plan(stops=stops(*numbers), level=False)
    assert_calm(level)
    for pose in flat.poses[list(numbers)]:
        assert np.linalg.norm(level.world_from_camera[:, :3, 3] - pose[:3, 3], axis=1).min() < 1e-6
        assert np.abs(exact.world_from_camera - pose).max(axis=(1, 2)).min() < 1e-6


def test_a_turn_on_the_spot_stays_on_it(flat):
    spot = flat.poses[8, :3, 3]
    poses = poses_from(np.tile(spot, (3, 1)), aimed(np.radians([0, 150, 300]), np.zeros(3)))
    path = flat.plan(stops=[Stop(world_from_camera=pose.tolist()) for pose in poses])
    assert np.linalg.norm(path.world_from_camera[:, :3, 3] - spot, axis=1).max() < 0.01
    assert np.unwrap(angles_of(path.world_from_camera)[:, 0])[-1] == pytest.approx(np.radians(300))
    assert_calm(path)


def test_a_hold_keeps_its_length_whatever_the_tours(flat):
    path = flat.plan(holds={"30": 2.0}, seconds=40, fps=25)
    at_rest = np.linalg.norm(path.world_from_camera[:, :3, 3] - flat.poses[30, :3, 3], axis=1) < 1e-9
    assert len(path) == 1000
    assert 50 <= at_rest.sum() <= 53


def test_pace_and_seeds(flat):
    usual = flat.plan()
    assert len(flat.plan(pace=2)) == pytest.approx(len(usual) / 2, abs=1)
    one, again, other = (flat.plan(seed=seed, seconds=60).world_from_camera for seed in (1, 1, 2))
    np.testing.assert_array_equal(one, again)
    assert np.abs(one - other).max() > 0.05


def test_a_short_route_untangles_the_order(flat):
    shown = flat.planner.plan(Request(stops=stops(0, 70, 20, 55, 35), order="route"), SILENT)[1]
    assert shown == ["0.jpg", "20.jpg", "35.jpg", "55.jpg", "70.jpg"]


def test_views_that_cannot_be_joined_are_cut_between(flat):
    outside = flat.poses[0].copy()
    outside[:3, 3] += 40
    notes = []
    path = flat.plan(Progress(on_note=notes.append), stops=[*stops(0, 8), Stop(world_from_camera=outside.tolist())])
    (cut,) = path.cuts
    np.testing.assert_allclose(path.world_from_camera[[cut - 1, cut], :3, 3], [flat.poses[8, :3, 3], outside[:3, 3]])
    assert "cutting" in notes[0]


def test_each_part_is_a_shot_and_a_photo_of_the_ceiling_is_not_shown(flat):
    views = [replace(view, part=int(number >= 50)) for number, view in enumerate(flat.scene.views)]
    ceiling = poses_from(flat.poses[:1, :3, 3], aimed(np.zeros(1), np.ones(1)))[0]
    views[0] = replace(views[0], camera=replace(views[0].camera, world_from_camera=ceiling))
    path, shown = Planner(replace(flat.scene, views=views), flat.clearance).plan(Request(), SILENT)
    assert (len(path.cuts), shown[0]) == (1, "1.jpg")
    assert len(shown) < len(views)


@pytest.mark.parametrize("fps", [1, 30, 120])
def test_many_close_pins_each_get_a_frame_with_no_jolt(flat, fps):
    path = flat.plan(stops=stops(*range(30)), fps=fps, seconds=40)
    for pose in flat.poses[:30]:
        assert np.linalg.norm(path.world_from_camera[:, :3, 3] - pose[:3, 3], axis=1).min() < 1e-6
    assert np.linalg.norm(np.diff(path.world_from_camera[:, :3, 3], 3, axis=0), axis=1).max() * fps**3 < JERK


def test_a_photo_is_found_by_the_name_that_fits_best():
    names = ["Bed 2.jpg", "Bed 2.1.jpg", "Se\N{COMBINING ACUTE ACCENT}jour/1.jpg", "Hall/1.jpg"]
    views = [View(name, None, None, None) for name in names]
    typed = ["Bed 2.HEIC", "Bed 2.1", "séjour/1.JPG", "Hall\\1"]
    assert [find_view(views, name).name for name in typed] == names
    with pytest.raises(RoomreelError, match="whole names"):
        find_view(views, "1.jpg")


def test_a_walk_that_often_looks_at_the_floor_is_filmed_looking_up_from_it(flat):
    pitches = np.radians(np.resize([-34, -26, -12], len(flat.poses)))
    poses = poses_from(flat.poses[:, :3, 3], aimed(angles_of(flat.poses)[:, 0], pitches))
    views = [
        replace(view, camera=replace(view.camera, world_from_camera=pose))
        for view, pose in zip(flat.scene.views, poses, strict=True)
    ]
    path = Planner(replace(flat.scene, views=views), flat.clearance).plan(Request(), SILENT)[0]
    assert np.degrees(np.arctan((540 - path.lens[:, 3]) / path.lens[:, 1])).max() < 21


def test_a_wide_view_goes_before_a_close_up_of_the_same_things():
    wall = np.column_stack([np.arange(30) * 0.4, np.zeros(30), np.zeros(30)])

    def view(name, distance, seen):
        [pose] = poses_from(np.array([[0, -distance, 0]]), aimed(np.array([np.pi / 2]), np.zeros(1)))
        return View(name, Path(), Camera(pose, np.array([8.0, 8, 8, 4.5]), (16, 9)), np.arange(*seen))

    views = [view("first", 3, (0, 9)), view("close", 0.8, (9, 21)), view("wide", 3, (9, 20)), view("last", 3, (21, 30))]
    assert [one.name for one in worth_showing(Scene(views, wall, wall))] == ["first", "wide", "last"]
