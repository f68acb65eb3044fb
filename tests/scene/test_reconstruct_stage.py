"""The stage as its callers see it: its files, its errors, skipping, cancelling and options."""

import shutil
import time

import numpy as np
import pycolmap
import pytest
from PIL import ExifTags, Image
from scene_support import ROOM, WALK, run

from benchmarks.reconstruct_rooms import CAMERA, CEILING, photograph, pose, render, room, walk
from roomreel.core.cameras import Camera
from roomreel.core.errors import Cancelled, NoOverlap, RoomreelError
from roomreel.core.files import content_hash
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return photograph(tmp_path_factory.mktemp("photos"), ROOM, WALK)


@pytest.mark.parametrize(
    ("name", "message"), [("missing", "does not exist"), ("empty", "no photos"), ("one", "only one")]
)
def test_a_useless_source_leaves_no_project(tmp_path, name, message):
    (tmp_path / "empty").mkdir()
    photograph(tmp_path / "one", ROOM, WALK[:1])
    with pytest.raises(RoomreelError, match=message):
        run(tmp_path / name, tmp_path / "project")
    assert not (tmp_path / "project").exists()


def test_a_mixed_phone_roll_becomes_one_clean_model(tmp_path, capfd):
    """Portrait photos stored on their side, a second lens with distortion, private tags and a stray photo."""
    portrait = pycolmap.Camera(model="PINHOLE", width=240, height=320, params=[200, 200, 120, 160])
    wide = pycolmap.Camera(model="SIMPLE_RADIAL", width=320, height=240, params=[160, 160, 120, -0.04])
    source, poses = tmp_path / "Séjour été (2)", walk(0.6, 3, 18, sway=30)
    source.mkdir()
    for number, where in enumerate(poses):
        camera, exif = (CAMERA, portrait, wide)[number % 3], Image.Exif()
        exif.update({ExifTags.Base.Artist: "Owner", ExifTags.Base.Orientation: 6 if camera is portrait else 1})
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 51.0, 0.0)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 17 if camera is wide else 22
        pixels = np.rot90(render(ROOM, where, camera), camera is portrait)
        Image.fromarray(pixels).save(source / f"寝室 ({number}).jpg", exif=exif, quality=95)
    write_image(source / "<b>stray.png", render(room(0, 6, 9), WALK[0]))
    before = content_hash(source)
    result = run(source, tmp_path / "家", photo_size=300)

    assert (result.summary.photos, result.summary.placed) == (19, 18)
    assert [photo.name for photo in result.summary.left_out] == ["<b>stray.png"]
    assert r"\<b\>stray.png shares too little" in (result.project.scene / "report.md").read_text(encoding="utf-8")
    assert result.fit(poses).rms < 0.02
    assert result.tilt(poses) < 2
    model = pycolmap.Reconstruction(result.project.sparse)
    assert [camera.model_name for camera in model.cameras.values()] == ["PINHOLE"] * 3
    assert model.compute_mean_reprojection_error() < 0.6
    assert [view.name for view in result.scene.views] == [f"寝室 ({number}).jpg" for number in range(18)]
    for view in result.scene.views:
        with Image.open(view.file) as image:
            assert image.size == view.camera.size
            assert max(image.size) == 300
            assert not image.getexif()
    assert content_hash(source) == before
    assert str(tmp_path) not in (result.project.root / "project.json").read_text(encoding="utf-8")
    assert capfd.readouterr() == ("", "")


def test_a_project_inside_its_source_is_skipped_the_second_time(photos, tmp_path):
    source = shutil.copytree(photos, tmp_path / "in")
    first, second = run(source, source / "tour"), run(source, source / "tour")
    assert second.summary == first.summary
    assert second.notes[0].startswith("Up to date")
    with pytest.raises(RoomreelError, match="would overwrite"):
        run(first.project.photos, first.project.root)
    (first.project.scene / "mine.txt").write_text("kept")
    (source / "0013.jpg").unlink()
    assert run(source, source / "tour").summary.photos == 13
    assert (first.project.scene / "mine.txt").exists()
    assert not list(first.project.root.rglob("*.edited-*"))


def test_a_cancelled_job_resumes_after_matching(photos, tmp_path):
    seen = []

    def on_update(update):
        seen.append((update.task, time.perf_counter()))

    cancelling = Progress(on_update, is_cancelled=lambda: bool(seen) and seen[-1][0] == "Refining cameras")
    with pytest.raises(Cancelled):
        run(photos, tmp_path, progress=cancelling)
    assert not (tmp_path / "photos").exists()
    seen.clear()
    assert run(photos, tmp_path, progress=Progress(on_update)).summary.placed == len(WALK)
    tasks, times = zip(*seen, strict=True)
    assert not {"Reading photos", "Finding features"} & set(tasks)
    assert np.diff(times).max() < 2
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("kind", ["different rooms", "one spot", "blank"])
def test_photos_that_give_no_scene_get_advice(tmp_path, kind):
    for number in range(5):
        pixels = {
            "different rooms": render(room(0, 6, number), WALK[number]),
            "one spot": render(ROOM, pose((2, 0, 1.45), 15 * number)),
            "blank": np.full((240, 320, 3), 200 + number, np.uint8),
        }[kind]
        write_image(tmp_path / "in" / f"{number}.jpg", pixels)
    with pytest.raises(NoOverlap, match="every half step"):
        run(tmp_path / "in", tmp_path / "project")


@pytest.mark.parametrize("how", ["camera", "ceiling", "pixels"])
def test_a_known_distance_sets_the_scale(tmp_path, how):
    poses = walk(0.6, 3, 14, z=1.0, sway=30)
    ends = Camera(poses[7], CAMERA.params, (320, 240)).project(np.array([[5.95, -1, 1], [5.95, 1, 1]]))[0]
    pixels = "0007.jpg:" + ":".join(f"{x:.1f},{y:.1f}" for x, y in ends) + "=2"
    known = {"camera": "camera=1.0", "ceiling": f"ceiling={CEILING}m", "pixels": pixels}[how]
    result = run(photograph(tmp_path / "in", ROOM, poses), tmp_path / "project", known_distance=known)
    assert abs(result.fit(poses).scale_error) < 0.05
    assert result.summary.parts[0].scale_from == "known distance"


@pytest.mark.parametrize("text", ["", "1.5", "camera=0", "camera=150", "camera=1,5", "door=2", "a.jpg:1,2=3"])
def test_a_malformed_distance_is_refused_at_once(photos, tmp_path, text):
    with pytest.raises(RoomreelError, match="not a known distance"):
        run(photos, tmp_path / "project", known_distance=text)
    assert not (tmp_path / "project").exists()


def test_a_depth_model_sets_the_scale_where_one_loads(photos, tmp_path, tiny_depth_model):
    result = run(photos, tmp_path / "project", depth_model=tiny_depth_model)
    assert result.summary.parts[0].scale_from == "depth model"
    depths = [np.median(view.camera.project(result.scene.points[view.seen])[1]) for view in result.scene.views]
    assert np.median(depths) == pytest.approx(2.8, rel=0.3)


def test_without_models_the_job_goes_on_and_says_so(photos, tmp_path, monkeypatch):
    (tmp_path / "nothing").mkdir()
    monkeypatch.setenv("ROOMREEL_DETECTOR", str(tmp_path / "nothing"))
    result = run(photos, tmp_path / "project", masks="all", depth_model=tmp_path / "nothing")
    assert result.summary.placed == len(WALK)
    assert ["cannot be loaded" in note for note in result.notes] == [True, True]
    assert read_image(result.project.scene / "plan.png").std() > 10


def test_an_edited_report_is_kept_when_the_scene_is_made_again(photos, tmp_path):
    scene = run(photos, tmp_path / "project").project.scene
    (scene / "report.md").write_text("Shoot the hall again on Monday.")
    run(photos, tmp_path / "project", known_distance="camera=1.5")
    assert [file.read_text() for file in scene.glob("*.edited-*")] == ["Shoot the hall again on Monday."]
    assert "the distance that you gave" in (scene / "report.md").read_text()
