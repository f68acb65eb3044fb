"""Captures that fold, split or bend a reconstruction."""

from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from matplotlib import cbook
from scene_support import ROOM, run
from scipy.spatial.transform import Rotation

from benchmarks.reconstruct_rooms import Box, photograph, pose, render, room, walk
from roomreel.capture.masks import Detector, read_mask
from roomreel.core.images import read_image, write_image
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import SILENT
from roomreel.scene import solve
from roomreel.scene.space import FREE


def test_identical_rooms_are_not_folded_into_one(tmp_path):
    boxes = room(0, 4, 1, doors="e") + room(4, 4, 2, doors="we") + room(8, 4, 1, doors="w") + room(12, 1, 3)
    poses = walk(0.5, 10.3, 50, sway=35)
    result = run(photograph(tmp_path / "in", boxes, poses), tmp_path / "project")
    assert [part.photos for part in result.summary.parts] == [50]
    assert result.fit(poses).rms < 0.1


def test_rooms_that_share_only_a_door_stay_apart_as_parts(tmp_path):
    door, poses = Box((5.9, -0.6, 0), (5.95, 0.6, 2.1), 7), walk(1.5, 4, 12, sway=25)
    for name, pattern, count in (("a", 1, 12), ("b", 2, 9)):
        photograph(tmp_path / "in" / name, [*room(0, 6, pattern), door], poses[:count])
    result = run(tmp_path / "in", tmp_path / "project")
    assert [view.part for view in result.scene.views] == [0] * 12 + [1] * 9
    for part in (0, 1):
        fit = result.fit(poses + poses[:9], part)
        assert fit.rms < 0.03
        assert abs(fit.scale_error) < 0.1
    eyes = np.array([view.camera.position for view in result.scene.views])
    assert eyes[12:, 0].min() - eyes[:12, 0].max() > 50
    assert (result.space.clearance(eyes) > 0).all()
    assert "from a/0011.jpg to b/0000.jpg" in result.summary.advice[0]


def test_a_large_mirror_is_no_doorway(tmp_path):
    mirror, poses = Box((5.9, -0.7, 0), (5.95, 0.7, 2.2), 0, mirror=True), walk(0.6, 4.2, 22, sway=30)
    result = run(photograph(tmp_path / "in", [*ROOM, mirror], poses), tmp_path / "project")
    fit = result.fit(poses)
    assert fit.rms < 0.03
    before, behind = fit.true_from_found.inverse() * np.array([[5.3, 0, 0.9], [7.0, 0, 0.9]])
    assert result.space.state(before) == FREE
    assert result.space.clearance(behind) == 0
    assert not result.space.sees(before, behind)


def test_two_storeys_share_one_scale_and_the_lower_floor_is_at_zero(tmp_path):
    stairs = [Box((4 + 0.3 * k, -2, 0), (4.3 + 0.3 * k, 2, 0.2 * (k + 1)), 50 + k) for k in range(14)]
    well = [Box((4, y, 0), (8.2, y + 0.1, 5.4), 70 + k) for k, y in enumerate((-1.6, 1.5))]
    boxes = room(0, 4, 1, doors="e") + stairs + well + room(8.2, 6, 2, z=2.8, doors="w")
    xs = np.linspace(0.5, 11, 52)
    poses = [pose((x, 0.3 * np.sin(x), np.interp(x, [4, 8.2], [1.45, 4.25])), 25 * np.sin(1.6 * x), -5) for x in xs]
    result = run(photograph(tmp_path / "in", boxes, poses), tmp_path / "project")
    assert result.fit(poses).rms < 0.05
    heights = [view.camera.position[2] for view in result.scene.views]
    assert [heights[0], heights[-1]] == pytest.approx([1.45, 4.25], rel=0.1)


def test_blank_walls_are_placed_and_filled(tmp_path):
    poses = walk(0.6, 3.4, 16, sway=25)
    result = run(photograph(tmp_path / "in", room(0, 6, 0, blank=True), poses), tmp_path / "project")
    fit = result.fit(poses)
    assert fit.rms < 0.05
    x, y, z = (fit.true_from_found * result.scene.dense.points).T
    assert ((np.abs(x - 5.95) < 0.25) & (np.abs(y) < 1) & (z > 0.5) & (z < 2)).sum() > 500


def test_a_video_with_a_rolling_shutter_comes_out_straight(tmp_path):
    poses = walk(0.6, 4.2, 30, sway=50)
    turns = Rotation.from_matrix([a[:3, :3].T @ b[:3, :3] for a, b in pairwise(poses)]).as_rotvec()
    skews = 0.15 * (np.vstack([turns[:1], turns]) + np.vstack([turns, turns[-1:]])) / 2
    for number, (where, skew) in enumerate(zip(poses, skews, strict=True)):
        write_image(tmp_path / "in" / f"{number:02}.png", render(ROOM, where, skew=skew))
    result = run(tmp_path / "in", tmp_path / "project")
    assert result.fit(poses).rms < 0.01
    worst = int(np.linalg.norm(skews, axis=1).argmax())
    files, straight = (result.scene.views[worst].file, tmp_path / "in" / f"{worst:02}.png"), render(ROOM, poses[worst])
    ours, bent = (np.abs(read_image(file).astype(int) - straight).mean() for file in files)
    assert ours < 0.6 * bent


def test_a_film_with_a_cut_gives_two_parts(tmp_path):
    with av.open(str(tmp_path / "walk.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "17"})
        stream.cctx.width, stream.cctx.height = 320, 240
        for pattern, count in ((1, 24), (2, 40)):
            for where in walk(0.6, 0.6 + 0.08 * count, count, sway=35):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(render(room(0, 6, pattern), where), "rgb24")))
        container.mux(stream.encode())
    result = run(tmp_path / "walk.mp4", tmp_path / "project")
    parts = [view.part for view in result.scene.views]
    assert not result.summary.left_out
    assert parts == sorted(parts, reverse=True)
    assert set(parts) == {0, 1}


def test_the_incremental_mapper_takes_over_where_averaging_fails(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(solve, "average_poses", lambda poses, links, progress: (poses, []))
    poses = walk(0.6, 2.4, 9, sway=30)
    result = run(photograph(tmp_path / "in", ROOM, poses), tmp_path / "project", progress=SILENT)
    assert result.fit(poses).rms < 0.02
    assert capfd.readouterr() == ("", "")


def test_a_person_walking_through_is_masked_and_leaves_no_points(tmp_path):
    try:
        Detector()
    except ModelUnavailable as error:
        pytest.skip(str(error))
    person = cv2.resize(read_image(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)), (128, 150))
    shape = np.zeros(person.shape[:2], np.uint8)
    cv2.ellipse(shape, (65, 48), (27, 43), 0, 0, 360, 1, -1)
    cv2.ellipse(shape, (65, 150), (60, 68), 0, 0, 360, 1, -1)
    poses, lefts = walk(0.6, 3, 14, sway=30), {0: 10, 1: 170, 2: 80}
    for number, where in enumerate(poses):
        pixels = render(ROOM, where) // 2 + 90
        if number in lefts:
            pixels[90:, lefts[number] : lefts[number] + 128][shape > 0] = person[shape > 0]
        write_image(tmp_path / "in" / f"{number:02}.jpg", pixels)
    result = run(tmp_path / "in", tmp_path / "project", masks="auto")
    assert result.fit(poses).rms < 0.03
    assert [k for k, view in enumerate(result.scene.views) if view.mask] == list(lefts)
    for number, left in lefts.items():
        view = result.scene.views[number]
        usable = read_mask(view.mask)
        assert usable[90:, left : left + 128][shape > 0].mean() < 0.05
        x, y = view.camera.project(result.scene.points[view.seen])[0].T
        assert not ((np.abs(x - left - 65) < 25) & (y > 110)).any()
