"""The user's own clips in the film."""

import shutil

import cv2
import numpy as np
import pytest
from edit_support import change, change_board, decode, hide, leak, tags, texture, with_secret, write_clip

from roomreel import pipeline
from roomreel.capture.album import Album
from roomreel.capture.listing import list_source
from roomreel.capture.masks import write_mask
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.story.walks import needs_splats

WALL = texture(1, (900, 300))
SIZE = {"size": (320, 180)}


def pan(count, wall=WALL, speed=2, shake=0):
    rng = np.random.default_rng(0)
    corners = np.column_stack([40 + speed * np.arange(count), np.full(count, 60)]) + rng.integers(
        -shake, shake + 1, (count, 2)
    )
    return [wall[y : y + 180, x : x + 320] for x, y in corners]


@pytest.mark.parametrize("name", ["kitchen.mp4", "kitchen.mts", "kitchen.mkv"])
def test_a_steady_clip_is_played_at_its_own_rate_between_its_in_and_out_points(tmp_path, name):
    frames, project = pan(175), tmp_path / "project"
    pipeline.gather(write_clip(tmp_path / name, frames, 25), project)
    (tmp_path / name).unlink()
    timeline = pipeline.edit(project, wishes=SIZE | {"titles": False})
    assert (timeline.fps, [shot.kind for shot in timeline.shots]) == (25, ["footage"])
    change_board(project, lambda board: board["shots"][0].update(start=4, seconds=2))
    assert pipeline.encode(project).frames == 50
    for number, shown in list(enumerate(decode(project / "tour.mp4")))[:30:7]:
        assert np.argmin([np.abs(shown - frame).mean() for frame in frames]) == 100 + number
    assert "location" not in tags(project / "tour.mp4")


def test_shaky_parts_and_cuts_are_passed_over_and_a_shaky_clip_gives_stills(tmp_path):
    write_clip(tmp_path / "in/kitchen.mp4", pan(60, shake=6) + pan(90, texture(2, (900, 300))))
    write_clip(tmp_path / "in/bedroom.mp4", pan(80, texture(3, (900, 300)), shake=6))
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    timeline = pipeline.edit(project, wishes=SIZE | {"inbetweens": False})
    take, *stills = timeline.shots
    assert (take.clip, {shot.kind for shot in stills}) == ("kitchen.mp4", {"photo"})
    assert 3 < take.start / timeline.fps < 4.1
    assert "too unsteady" in (project / "edit/report.md").read_text()


def test_a_clip_whose_tags_are_not_utf8_is_read(tmp_path):
    write_clip(file := tmp_path / "old.mp4", [texture(0)] * 30)
    file.write_bytes(file.read_bytes().replace(b"Lavf", b"L\xe9vf"))
    assert pipeline.gather(file, tmp_path / "project").clips == 1


def test_a_clip_with_a_rotation_flag_is_upright(tmp_path):
    frames = [frame.transpose(1, 0, 2) for frame in pan(40)]
    clip = write_clip(tmp_path / "a.mp4", [np.rot90(frame, -1) for frame in frames], rotation=90)
    pipeline.gather(clip, project := tmp_path / "project")
    pipeline.edit(project, wishes={"size": (180, 320), "fps": 20})
    pipeline.encode(project)
    assert cv2.PSNR(decode(project / "tour.mp4")[5], frames[5].astype(float)) > 28


@pytest.mark.parametrize("kind", ["keyframe", "moment", "photo"])
def test_a_region_is_blurred_wherever_it_passes_through_a_clip(tmp_path, kind):
    wall = with_secret(WALL, (420, 110, 480, 170), 6)
    write_clip(tmp_path / "in/a.mp4", pan(85, wall, speed=6))
    cv2.imwrite(str(tmp_path / "in/b.png"), wall[20:280, 250:650])
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    pipeline.edit(project, wishes=SIZE | {"fps": 10})
    change_board(project, lambda board: board.update(shots=[{"clip": "a.mp4"}]))
    pipeline.encode(project)
    assert max(map(leak, decode(project / "tour.mp4"))) > 150
    keyframes = [picture for picture in Album.from_project(Project.open(project)).pictures if picture.video]
    marked = min(keyframes, key=lambda picture: abs(picture.time - 2))
    left = 40 + 6 * round(20 * marked.time)
    region = {"photo": marked.name, "box": [(420 - left) / 320, 50 / 180, (480 - left) / 320, 110 / 180]}
    moment = {"clip": "A.MP4", "at": 1.85, "box": [158 / 320, 50 / 180, 218 / 320, 110 / 180]}
    photo = {"photo": "b.png", "box": [0.425, 0.346, 0.575, 0.577]}
    hide(project, regions=[{"keyframe": region, "moment": moment, "photo": photo}[kind]])
    pipeline.encode(project)
    film = decode(project / "tour.mp4")
    assert max(map(leak, film)) < 30
    assert min(frame.std() for frame in film[:-6]) > 25


@pytest.mark.parametrize("flaw", [None, "shake", "passer-by", "unwanted"])
def test_footage_takes_the_place_of_the_splats_unless_it_has_a_flaw(project, tmp_path, flaw):
    if flaw == "passer-by":
        write_mask(project / "scene/masks/05.jpg.png", (160, 96), np.array([[10, 10, 40, 90]]))
    pipeline.gather(write_clip(tmp_path / "walk.mp4", pan(110, shake=6 * (flaw == "shake"))), tmp_path / "other")
    shutil.copytree(tmp_path / "other/album", project / "album")
    names = sorted(photo.name for photo in (project / "photos").iterdir())
    keyframes = [
        {"name": n, "origin": n, "file": f"photos/{n}", "video": "walk.mp4", "time": k / 2} for k, n in enumerate(names)
    ]
    change(project / "album/album.json", lambda album: album.update(pictures=keyframes))
    pipeline.path(project, seconds=5, fps=10, size=(160, 96), method="spline")
    change_board(project, lambda board: board.update(footage=flaw != "unwanted"))
    assert needs_splats(Material(Project.open(project), SILENT), "tour") == bool(flaw)
    assert [shot.kind for shot in pipeline.edit(project).shots] == ["reconstructed" if flaw else "footage"]


def test_a_tour_of_a_steady_walk_trains_no_splats(tmp_path, monkeypatch):
    for model in ("DETECTOR", "VOICE"):
        monkeypatch.setenv(f"ROOMREEL_{model}", "")
    # Walls at three depths, which slide past each other as the camera steps sideways.
    walls = [(texture(seed, (1400, 120)), speed) for seed, speed in ((4, 4), (5, 2), (6, 6))]
    frames = [np.vstack([wall[:, speed * k :][:, :480] for wall, speed in walls]) for k in range(150)]
    clip, project = write_clip(tmp_path / "walk.mp4", frames), tmp_path / "project"
    made = pipeline.tour(clip, project, wishes=SIZE | {"fps": 2}, narrate=False)
    assert (bool(made.path), made.splats, made.advice, (project / "splats").exists()) == (True, None, "", False)
    assert {shot.kind for shot in pipeline.edit(project).shots} == {"footage"}
    assert pipeline.prepare(clip, project, wishes={"footage": False}, seconds=1).splats.steps


def test_a_clip_that_passes_through_several_rooms_keeps_its_order(tmp_path):
    pipeline.gather(write_clip(tmp_path / "walk.mp4", pan(240)), project := tmp_path / "project")
    pipeline.edit(project, wishes=SIZE | {"inbetweens": False})
    pictures = Album.from_project(Project.open(project)).pictures
    rooms = [
        {"id": kind, "name": kind, "kind": kind, "photos": [one.name for one in pictures if (one.time < 6) == early]}
        for kind, early in (("bedroom", True), ("living", False))
    ]
    change(project / "narration/rooms.json", lambda home: home.update(rooms=rooms))
    assert [(shot.room, shot.kind) for shot in pipeline.edit(project).shots] == [
        ("bedroom", "footage"),
        ("living", "footage"),
    ]


def test_a_tall_film_keeps_what_a_clip_shows_or_what_the_user_aims_at(tmp_path):
    frame = np.full((180, 320, 3), 128, np.uint8)
    frame[:, 220:] = WALL[:180, :100]
    pipeline.gather(write_clip(tmp_path / "a.mp4", [frame] * 60), project := tmp_path / "project")
    pipeline.edit(project, wishes={"size": (90, 160), "fps": 2, "titles": False})
    for aim, detailed in (({}, True), ({"focus": [0.2, 0.5]}, False)):
        change_board(project, lambda board, aim=aim: board.update(shots=[{"clip": "a.mp4", **aim}]))
        pipeline.encode(project)
        assert (decode(project / "tour.mp4")[0][:, 20:40].std() > 20) == detailed


def test_a_clip_with_a_photos_name_is_a_live_photo_only_if_it_is_short(tmp_path):
    for name, frames in (("kitchen", 30), ("IMG_1", 15)):
        write_clip(tmp_path / f"{name}.mov", pan(frames), 5)
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), WALL)
    assert list_source(tmp_path, for_scene=False).videos == [tmp_path / "kitchen.mov"]
