"""Stops, variations and stretches, with the real planner in the sample's living room."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector


def filmed(addon, tour):
    """What the backend would be sent."""
    return addon.tasks.start("Test", addon.scene.animation.evaluate_camera(tour)).result()


def positions(addon, tour):
    return filmed(addon, tour).world_from_camera[:, :3, 3]


@pytest.fixture
def planned(addon, scene, room):
    """The settings of a scene with a path through five of the photos, under a root that is moved, turned and scaled."""
    settings = scene.roomreel
    settings.root.location, settings.root.rotation_euler.z, settings.root.scale = (4, 1, 0), 0.7, (2, 2, 2)
    for number in (1, 4, 7, 9, 12):
        addon.api.add_stop(bpy.data.objects[f"{number:04d}.jpg"])
    bpy.ops.roomreel.plan_path()
    return settings


def test_the_planner_lists_its_own_stops_and_the_camera_follows_it_with_few_keys(addon, scene, tour, room):
    camera = addon.api.plan_path().result()
    messages, ours = addon.api.m, filmed(addon, tour)
    theirs = addon.tasks.start("Read", addon.api.link.ask(messages.ReadPath(str(room), "blender-plan"))).result()
    np.testing.assert_allclose(ours.world_from_camera, theirs.world_from_camera, atol=0.016)
    np.testing.assert_allclose(ours.lens, theirs.lens, atol=1.5)
    keys = {key.co.x for curve in addon.compat.fcurves(camera) for key in curve.keyframe_points}
    assert len(keys) < 2 * len(ours.lens) / tour.fps

    stops = [stop.camera for stop in scene.roomreel.stops]
    assert len(stops) >= 2
    assert all(stop.parent == scene.roomreel.root for stop in [camera, *stops])
    curve = np.array([point.co[:3] for point in scene.roomreel.variations[0].curve.data.splines[0].points])
    assert max(np.linalg.norm(curve - stop.location, axis=1).min() for stop in stops) < 0.06


def test_a_planned_path_comes_back_with_its_cut_and_its_whole_turn(addon, scene, tour, project):
    turn = np.linspace(0, 2 * np.pi, 48)
    poses = np.tile(np.eye(4), (48, 1, 1))
    poses[:, :2, 0], poses[:, :2, 2] = np.c_[np.cos(turn), np.sin(turn)], np.c_[-np.sin(turn), np.cos(turn)]
    poses[:, :3, 1], poses[:, 2, 2], poses[:, 0, 3] = (0, 0, -1), 0, turn + 30 * (np.arange(48) >= 9)
    focal = np.where(np.arange(48) < 9, 200.0, 260.0)
    lenses = np.c_[focal, focal, np.full(48, 160), 120 + 20 * np.sin(turn)]
    path = addon.api.m.CameraPath(24.0, (320, 240), poses, lenses, [9])
    addon.tasks.start("Add", addon.scene.variations.add(tour, path, ["centred.png"], 0))
    back = filmed(addon, tour)
    np.testing.assert_allclose(back.world_from_camera, poses, atol=0.016)
    np.testing.assert_allclose(back.lens, lenses, atol=1.5)
    assert back.cuts == [9]


def test_the_path_obeys_added_moved_held_and_removed_stops(addon, scene, tour, planned):
    photos = [bpy.data.objects[f"{number:04d}.jpg"] for number in (1, 4, 7, 9, 12)]
    bpy.context.view_layer.update()
    planned.stop_index = 1
    own = addon.api.add_stop(Matrix.Translation((0, 0, -0.4)) @ bpy.data.objects["0005.jpg"].matrix_world, hold=1)
    planned.stop_index = 5
    bpy.ops.roomreel.move_stop(by=-1)
    addon.api.remove_stop(0)
    bpy.data.objects.remove(planned.stops[2].camera)
    bpy.ops.roomreel.plan_path()

    gaps = [
        np.linalg.norm(positions(addon, tour) - stop.location, axis=1)
        for stop in (photos[1], own, photos[4], photos[3])
    ]
    assert max(gap.min() for gap in gaps) < 0.02
    visits = [gap.argmin() for gap in gaps]
    assert visits == sorted(visits)
    assert (gaps[1] < 0.02).sum() >= 24


@pytest.mark.parametrize("index", [0, 2, 4])
def test_planning_one_stretch_reaches_the_dragged_stop_and_leaves_the_rest(addon, tour, planned, index):
    before, stop = filmed(addon, tour).world_from_camera, planned.stops[index].camera
    stop.location += Vector((0, 0, -0.3))
    stretch = addon.api.plan_stretch(index).result()
    after = filmed(addon, tour).world_from_camera
    head, tail = stretch.start - 1, len(after) + 1 - stretch.stop
    assert head + tail > len(before) / 4
    # So closely that the backend takes those frames for the same ones.
    np.testing.assert_allclose(after[:head], before[:head], atol=2e-6)
    np.testing.assert_allclose(after[len(after) - tail :], before[len(before) - tail :], atol=2e-5)
    assert np.linalg.norm(after[:, :3, 3] - stop.location, axis=1).min() < 0.02
    # The planner cuts where it knows of no clear way. Within a shot, the pace changes by under 2.3 m/s a second.
    for shot in np.split(after, filmed(addon, tour).cuts):
        assert np.abs(np.diff(shot[:, :3], 2, axis=0)).max(initial=0) < 0.004


def test_variations_differ_and_each_keeps_its_own_length_and_cuts(addon, scene, tour, planned):
    first = filmed(addon, tour)
    scene.timeline_markers.new("Tour Cut", frame=20)
    planned.tour_seconds = len(first.lens) / tour.fps + 1
    bpy.ops.roomreel.plan_variation()
    second = filmed(addon, tour)
    assert (len(second.lens), second.cuts) == (len(first.lens) + 24, [])
    ways = [path.world_from_camera[:, :3, 3] for path in (first, second)]
    assert np.linalg.norm(ways[0][:, None] - ways[1], axis=2).min(axis=1).max() > 0.005

    planned.variation_index = 0
    np.testing.assert_allclose(filmed(addon, tour).world_from_camera, first.world_from_camera, atol=1e-6)
    assert filmed(addon, tour).cuts == [19]
    bpy.ops.roomreel.remove_variation()
    np.testing.assert_allclose(positions(addon, tour), ways[1], atol=1e-6)


def test_the_preview_shows_the_frame_at_the_playhead(addon, scene, planned):
    first = addon.api.preview().result()
    scene.frame_current = scene.frame_preview_end
    last = addon.api.preview().result()
    assert first.shape == last.shape == (180, 320, 3)
    assert np.abs(first - last.astype(float)).mean() > 10


def test_blenders_own_splats_follow_the_root_where_it_has_them(addon, scene, room):
    if not addon.compat.NATIVE_SPLATS:
        with pytest.raises(RuntimeError, match="live preview"):
            bpy.ops.roomreel.load_splats()
        return
    splats = addon.api.load_splats()
    assert (splats.data.type, splats.parent) == ("GAUSSIAN_SPLAT", scene.roomreel.root)
    assert addon.api.load_splats() == splats
    assert len(bpy.data.pointclouds) == 1
