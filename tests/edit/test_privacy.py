"""What is left out or blurred shows nowhere."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from edit_support import SECRET, SMALL, change, change_board, decode, hide, leak, texture, with_secret

from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.photos.depth import cloud_depth
from roomreel.edit.privacy.glimpses import _walled
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.stage import shown_photos
from roomreel.scene.cloud import Cloud
from roomreel.scene.space import FREE, SOLID, Grid
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.gaussians import BASE_COLOUR, Gaussians

SPOT = np.array([1.8, 1.9, 1.4])


def everything(folder):
    films = (frame for suffix in ("mp4", "mov") for file in folder.rglob(f"*.{suffix}") for frame in decode(file))
    return [*films, *(read_image(file).astype(float) for file in folder.rglob("*.jpg"))]


def test_a_region_is_unreadable_in_every_export_and_in_another_photo_that_shows_it(tmp_path):
    wall = with_secret(texture(0, (700, 420)), (300, 170, 380, 230), 10)
    write_image(tmp_path / "in/kitchen.png", wall[:360, :540])
    write_image(
        tmp_path / "in/study.png", cv2.warpAffine(wall, np.array([[1.1, 0.1, -190], [0, 1.2, -70]]), (540, 360))
    )
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    pipeline.edit(project, wishes=SMALL | {"fps": 4, "titles": False})
    pipeline.export(project, shapes=["1:1"], resolution=180)
    assert max(map(leak, everything(project / "delivery"))) > 150

    hide(project, regions=[{"photo": "kitchen.png", "box": [300 / 540, 170 / 360, 380 / 540, 230 / 360]}])
    pipeline.export(project, shapes=["16:9", "9:16"], resolution=180, timeline=True)
    pipeline.media(project)
    assert not (project / "delivery/tour-1x1-unbranded.mp4").exists()
    assert len(list((project / "delivery/originals").iterdir())) == 2
    seen = [read_image(file).astype(float) for file in shown_photos(Material(Project.open(project), SILENT)).values()]
    assert max(map(leak, [*everything(project / "delivery"), *everything(project / "edit"), *seen])) < 20


def test_a_photo_or_a_room_is_left_out_even_if_locked(listed):
    change_board(listed, lambda board: [line.update(lock=True) for line in board["shots"]])
    timeline = pipeline.edit(listed, wishes={"leave_out": ["Kitchen", "2 garden.jpg"]})
    kept = ["1 bathroom.jpg", "3 bedroom.jpg", "6 front.jpg"]
    assert (
        sorted(shot.photos[0] for shot in timeline.shots)
        == sorted(shown_photos(Material(Project.open(listed), SILENT)))
        == kept
    )
    pipeline.export(listed, resolution=64)
    assert sorted(file.name for file in (listed / "delivery/originals").iterdir()) == kept

    change(listed / "tour.json", lambda saved: saved["shots"][0].update(photos=["2 garden.jpg"]))
    with pytest.raises(RoomreelError, match=r"shows what privacy\.json hides"):
        pipeline.encode(listed)


@pytest.mark.parametrize(
    ("privacy", "message"),
    [
        ({"leave_out": ["kitchn"]}, "not a photo, clip, folder or room.*Kitchen"),
        ({"regions": [{"photo": "x.jpg", "box": [0, 0, 1, 1]}]}, "not a photo"),
        ({"regions": [{"photo": "6 front.jpg", "box": [10, 10, 90, 90]}]}, "each from 0 to 1"),
        ({"boxes": [{"centre": [0, 0, 0], "size": [1, 1, 1]}]}, "no 3D scene"),
        ({"regions": [{"clip": "a.mp4", "box": [0, 0, 1, 1]}]}, "seconds"),
        ({"blur": []}, "blur"),
    ],
)
def test_a_slip_in_the_privacy_file_stops_the_film(listed, privacy, message):
    hide(listed, **privacy)
    with pytest.raises(RoomreelError, match=rf"privacy\.json.*{message}"):
        pipeline.encode(listed)
    assert not (listed / "tour.mp4").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("privacy.json", '{"leave_out": ["bedroom"], "leave_out": ["garden"]}', "'leave_out' twice"),
        ("privacy.json.txt", '{"leave_out": ["bedroom"]}', "would hide nothing"),
        ("storyboard.json", '{"shots": [{"seconds": 6, "photo": "6 front.jpg", "seconds": 4}]}', "'seconds' twice"),
    ],
)
def test_a_wish_that_would_be_passed_over_stops_the_film(listed, name, text, message):
    (listed / name).write_text(text)
    with pytest.raises(RoomreelError, match=message):
        pipeline.encode(listed)


@pytest.fixture
def marked(project):
    """The small project in grey, with a magenta and green panel near its wall, in the splats and in the photos."""
    splats = read_ply(file := project / "splats/scene.ply")
    splats.rows[:, BASE_COLOUR] = splats.rows[:, BASE_COLOUR].mean(axis=1, keepdims=True)
    across, up = np.indices((16, 16)).reshape(2, -1)
    points = SPOT + np.column_stack([across - 7.5, 7.5 - across, 1.4 * (up - 7.5)]) * 0.028
    colours = np.where((across // 4 + up // 4)[:, None] % 2, SECRET, 255 - SECRET)
    write_ply(file, splats := Gaussians(np.vstack([splats.rows, Gaussians.from_points(points, colours, 0.022).rows])))
    for view in pipeline.read_scene(project).views:
        write_image(view.file, CpuRasteriser().picture(splats.rows, view.camera))
    pipeline.path(project, seconds=3, fps=6, size=(320, 192), method="spline")
    pipeline.edit(project)
    change_board(project, lambda board: board["shots"].append({"photo": "08.jpg", "seconds": 1}))
    return project


@pytest.mark.parametrize("kind", ["box", "region"])
def test_a_place_in_the_scene_is_blurred_in_splats_photos_and_exported_splats(marked, tmp_path, kind):
    pipeline.export(marked, resolution=180)
    assert np.mean([leak(frame) > 150 for frame in everything(marked / "delivery")]) > 0.5
    camera = pipeline.read_scene(marked).views[5].camera
    corners = camera.project(SPOT + np.array([[-0.25, 0.25, 0.35], [0.25, -0.25, -0.35]]))[0] / camera.size
    box = {"centre": SPOT.tolist(), "size": [0.7, 0.1, 0.7], "wxyz": [0.924, 0, 0, -0.383]}
    region = {"photo": "06.jpg", "box": corners.ravel().tolist()}
    hide(marked, **{"boxes": [box]} if kind == "box" else {"regions": [region]})
    pipeline.export(marked, shapes=["16:9", "9:16"], resolution=180)
    frames = everything(marked / "delivery")
    assert max(map(leak, frames)) < 45
    assert np.median([frame.std() for frame in frames]) > 10
    if kind == "box":
        pipeline.export_splats(marked, tmp_path / "out.ply")
        assert np.ptp(read_ply(tmp_path / "out.ply").rows[:, BASE_COLOUR], axis=1).max() < 0.1


def test_a_box_behind_a_wall_blurs_nothing(marked):
    pipeline.encode(marked)
    before = decode(marked / "tour.mp4")[:12]
    hide(marked, boxes=[{"centre": (SPOT * [2, 2, 1]).tolist(), "size": [0.5, 0.5, 0.5]}])
    pipeline.encode(marked)
    assert np.abs(np.subtract(decode(marked / "tour.mp4")[:12], before)).mean() < 0.3


@pytest.fixture
def walled(project):
    angles, heights = np.mgrid[0 : 2 * np.pi : 600j, -1.5:4.5:200j].reshape(2, -1)
    wall = np.column_stack([3 * np.cos(angles), 3 * np.sin(angles), heights])
    Cloud(wall, wall * [-1 / 3, -1 / 3, 0], np.zeros_like(wall, np.uint8)).write(project / "scene/dense.ply")


@pytest.mark.usefixtures("walled")
def test_a_room_is_cut_from_a_path_with_its_handles_and_blurred_from_the_next(project):
    pipeline.path(project, seconds=16, fps=4, size=(160, 96), method="spline")
    pipeline.write_path(project, "tour", replace(pipeline.read_path(project)))
    pipeline.edit(project)
    names = [f"{number:02d}.jpg" for number in range(1, 13)]
    rooms = [{"id": "hall", "name": "", "photos": names[:8]}, {"id": "safe", "name": "", "photos": names[8:]}]
    (project / "narration/rooms.json").write_text(json.dumps({"rooms": rooms}))
    whole = pipeline.edit(project)
    assert [shot.room for shot in whole.shots] == ["hall", "safe"]
    pipeline.encode(project)
    before = decode(project / "tour.mp4")
    [shot] = pipeline.edit(project, wishes={"leave_out": ["safe"]}).shots
    assert shot.limits[1] == shot.end < whole.shots[0].end - 4
    pipeline.encode(project)
    after = decode(project / "tour.mp4")
    assert np.abs(after[0] - before[0])[:, :60].mean() < 3
    assert after[-1][:, -20:].std() < 0.5 * before[len(after) - 1][:, -20:].std()


@pytest.mark.usefixtures("walled")
def test_what_only_a_left_out_photo_saw_is_hidden_in_the_splats(project):
    views, splats = pipeline.read_scene(project).views, read_ply(project / "splats/scene.ply")
    hide(project, leave_out=[view.name for view in views[-3:]])
    veils = Veils(Material(Project.open(project), SILENT))
    counts = []
    for view in (views[0], views[-1]):
        camera = view.camera.resized((80, 48))
        counts.append(len(veils.glimpses.outlines(camera, cloud_depth(pipeline.read_scene(project), camera))))
    assert counts[0] == 0 < counts[1]
    assert 0.5 * len(splats.rows) < len(veils.hide_in(splats).rows) < len(splats.rows)


def test_a_photo_is_shown_once_and_left_out_with_its_copies_however_it_is_typed(tmp_path):
    for seed, name in enumerate(["Print/se\N{COMBINING ACUTE ACCENT}jour.jpg", "Upstairs/a.jpg", "Print/a.jpg"]):
        write_image(tmp_path / "in" / name, texture(seed))
    write_image(tmp_path / "in/Web/001.jpg", cv2.resize(texture(0), (300, 200), interpolation=cv2.INTER_AREA))
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    assert sorted(shot.photos[0][:3] for shot in pipeline.edit(project, wishes=SMALL).shots) == ["Pri", "Pri", "Ups"]
    with pytest.raises(RoomreelError, match=r"could be .*Print/a\.jpg"):
        pipeline.edit(project, wishes={"leave_out": ["a.jpg"]})
    pipeline.edit(project, wishes={"leave_out": ["Séjour.JPG", " upstairs/\xa0"]})
    assert list(shown_photos(Material(Project.open(project), SILENT))) == ["Print/a.jpg"]


def test_a_closed_room_ends_at_its_walls_and_has_no_gaps():
    states = np.full((60, 30, 3), FREE, np.uint8)
    states[30, :26] = SOLID
    seen = np.zeros(states.shape, bool)
    seen[31:36, :5] = True  # As if through the wall.
    grid, eyes = Grid(origin=np.zeros(3), cell=0.1, states=states), np.array([[2.5, 1, 0.15], [5.5, 1, 0.15]])
    closed = _walled(grid, eyes, np.array([True, False]), seen)
    assert closed[:30, :20].all()
    assert not closed[31:, :12].any()
