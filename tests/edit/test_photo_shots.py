"""How a photo moves, and how it is corrected."""

import shutil
from typing import get_args

import cv2
import numpy as np
import pytest
from edit_support import SMALL, change_board, decode, tags, texture
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomreel import pipeline
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.photos.depth import smoothed
from roomreel.edit.photos.framing import Course
from roomreel.edit.photos.study import find_lean
from roomreel.edit.sources.library import open_sources
from roomreel.edit.sources.photo import Plate
from roomreel.edit.timeline import Lean, Move, Way


def frames_of(project, shot, numbers):
    timeline = pipeline.edit(project)
    with open_sources(Material(Project.open(project), SILENT), timeline, timeline.size, "cpu") as sources:
        return [sources[timeline.shots[shot].id].picture(number) for number in numbers]


def gathered(tmp_path, photos, **wishes):
    for name, pixels in photos.items():
        write_image(tmp_path / "in" / name, pixels)
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    pipeline.edit(project, wishes=SMALL | wishes)
    return project


@given(
    st.sampled_from(get_args(Way)),
    st.floats(0.3, 6),
    st.sampled_from([(16, 9), (9, 16), (1, 1)]),
    st.tuples(st.floats(0, 1), st.floats(0, 1)),
    st.floats(0.1, 60),
)
def test_the_frame_keeps_its_shape_and_never_leaves_the_photo(way, aspect, shape, focus, seconds):
    photo = np.array([1000 * aspect, 1000])
    for share in (0, 0.4, 1):
        middle, size = Course.of(way, photo, shape, focus, seconds, 0.025).at(share)
        assert size[0] / size[1] == pytest.approx(shape[0] / shape[1])
        assert (middle - size / 2 > -1e-6).all()
        assert (middle + size / 2 < photo + 1e-6).all()


@pytest.mark.parametrize("way", ["push", "left"])
@pytest.mark.parametrize("deep", [False, True])
def test_a_slow_move_does_not_jitter_or_pulse(way, deep):
    spot = 255 * np.exp(-((np.indices((360, 640)).T - (100, 200)) ** 2).sum(axis=2).T / 30)
    near = np.tile(np.linspace(0, 1, 128, dtype=np.float32), (72, 1)) if deep else None
    plates = [Plate(p, Move(way=way), near, (320, 180), 6) for p in (np.dstack([spot] * 3).astype("u1"), texture(0))]
    moments = [cv2.moments(plates[0].frame(share)[..., 0]) for share in np.linspace(0.3, 0.5, 30)]
    steps = np.diff([one["m10"] / one["m00"] for one in moments])
    assert abs(steps.mean()) > 0.02
    assert steps.std() < 0.015
    detail = [cv2.Laplacian(plates[1].frame(share), cv2.CV_32F).std() for share in np.linspace(0.3, 0.5, 30)]
    assert np.abs(np.diff(detail)).max() < 0.02 * np.mean(detail)


@pytest.mark.parametrize("way", ["push", "right"])
def test_near_things_move_more_and_no_edge_tears(way):
    ramp, depth = np.tile(np.linspace(0, 255, 1280), (720, 1)), np.ones((72, 128))
    depth[:, 70:100] = 5
    pixels = np.dstack([ramp] * 3).astype(np.float32)
    flat, deep = (Plate(pixels, Move(way=way), near, (640, 360), 6) for near in (None, smoothed(depth)))
    rows = [np.asarray(plate.frame(share)[180, :, 0], float) * 640 / 255 for plate in (flat, deep) for share in (0, 1)]
    extra = (rows[3] - rows[2]) - (rows[1] - rows[0])
    assert np.ptp(extra) > 3
    for row in rows[2:]:
        steps = np.diff(row[::4])
        assert 0.8 < steps.min() / np.median(steps) <= steps.max() / np.median(steps) < 1.2


def leaning(pitch, roll):
    wall = np.full((1500, 2000, 3), 200, np.uint8)
    for x in range(100, 2000, 170):
        wall[:, x : x + 60] = 90
    lens = np.array([[480, 0, 400], [0, 480, 300], [0, 0, 1]])
    turn = Rotation.from_euler("xz", [pitch, roll], degrees=True).as_matrix()
    return cv2.warpPerspective(
        wall, lens @ turn @ np.linalg.inv([[600, 0, 1000], [0, 600, 750], [0, 0, 1]]), (800, 600)
    )


@pytest.mark.parametrize(("pitch", "roll"), [(7, 0), (-5, 2), (0, -3)])
def test_leaning_verticals_are_straightened_unless_that_is_switched_off(tmp_path, pitch, roll):
    def lean(project):
        frame = frames_of(project, 0, [20])[0].astype(float)
        return np.abs(frame[5] - frame[-5]).mean()

    project = gathered(tmp_path, {"a.png": leaning(pitch, roll)}, size=(400, 300))
    assert lean(project) < 5
    pipeline.edit(project, wishes={"straighten": False})
    assert lean(project) > 15


def test_a_steep_view_and_one_without_edges_are_left_alone():
    assert isinstance(find_lean(leaning(6, 0), 0.6), Lean)
    assert find_lean(leaning(22, 0), 0.6) is None
    assert find_lean(texture(0), 0.6) is None


def test_white_balance_is_matched_indoors_unless_that_is_switched_off(tmp_path):
    warm = 1.08, 1, 0.9
    tints = {"kitchen.png": (1, 1, 1), "study.png": (1, 1, 1), "bedroom.png": warm, "garden.png": warm}
    project = gathered(tmp_path, {name: texture(k, tint=tint) for k, (name, tint) in enumerate(tints.items())})

    def warmth():
        names = [shot.photos[0].replace("jpg", "png") for shot in pipeline.edit(project).shots]
        means = {name: frames_of(project, k, [9])[0].mean(axis=(0, 1)) for k, name in enumerate(names)}
        return [means[name][0] / means[name][2] for name in tints]

    assert warmth() == pytest.approx([1, 1, 1.06, 1.2], abs=0.02)
    pipeline.edit(project, wishes={"match_colour": False})
    assert warmth() == pytest.approx([1, 1, 1.2, 1.2], abs=0.02)


def test_an_upright_photo_stands_whole_in_a_wide_film_and_fills_a_tall_one(tmp_path):
    project = gathered(tmp_path, {"a.png": texture(0, (300, 400))})
    [wide] = frames_of(project, 0, [20])
    assert np.abs(np.diff(wide[:, :40].astype(int), axis=1)).mean() < 1 < wide[:, 60:130].std() / 15
    pipeline.edit(project, wishes={"size": (108, 192)})
    assert frames_of(project, 0, [20])[0][:, :8].std() > 15


@pytest.mark.parametrize(("name", "kept"), [("front.png", True), ("garden.png", False)])
def test_the_front_of_a_house_keeps_its_roof(tmp_path, name, kept):
    photo = np.full((480, 640, 3), (120, 170, 240), np.uint8)
    photo[300:] = 70, 120, 40
    photo[200:380] = texture(0, (640, 180)) * [1, 1, 0]
    cv2.fillPoly(photo, [np.array([[120, 200], [320, 50], [520, 200]])], (150, 70, 40))
    frames = frames_of(gathered(tmp_path, {name: photo}), 0, [0, 149])
    assert all(frame[0, :, 2].min() > 200 for frame in frames) == kept


def test_a_depth_model_gives_parallax_where_one_loads(tmp_path, tiny_depth_model, monkeypatch):
    monkeypatch.setenv("ROOMREEL_DEPTH_MODEL", str(tiny_depth_model))
    project = gathered(tmp_path, {"a.png": texture(0)})
    assert pipeline.edit(project).shots[0].move.depth == "model"
    assert frames_of(project, 0, [20])[0].std() > 15
    assert pipeline.edit(project, wishes={"parallax": False}).shots[0].move.depth is None


def test_two_photos_that_connect_get_a_labelled_in_between_that_meets_both(tmp_path):
    (tmp_path / "in/Living room").mkdir(parents=True)
    for name in ("0003.jpg", "0005.jpg"):
        shutil.copy(pipeline.SAMPLE_PHOTOS / name, tmp_path / "in/Living room")
    project = gathered(tmp_path, {}, size=(320, 180), fps=6, titles=False)
    first, between, second = pipeline.edit(project).shots
    assert (first.move.depth, between.kind, bool(first.move.lean)) == ("pair", "generated", True)
    ends = frames_of(project, 1, [0, between.limits[1] - 1])
    assert cv2.PSNR(ends[0], frames_of(project, 0, [first.limits[1] - 1])[0]) > 24
    assert cv2.PSNR(ends[1], frames_of(project, 2, [second.limits[0]])[0]) > 24

    made = pipeline.encode(project)
    assert "Computer-generated view" in tags(project / "tour.mp4")["comment"]
    corner = [frame[9:17, 12:60].mean() for frame in decode(project / "tour.mp4")]
    assert corner[30] < 0.75 * ends[0][9:17, 12:60].mean()
    for name in between.photos:
        original = read_image(project / made.originals / name)
        assert cv2.PSNR(original, read_image(tmp_path / "in" / name)) > 36
    change_board(project, lambda board: board["shots"].pop(0))
    assert pipeline.encode(project).originals is None
    assert not (project / made.originals).exists()
