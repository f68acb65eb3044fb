"""What becomes of delivered files when the project changes, and of the user's files among them."""

import json
import shutil
from pathlib import Path

import opentimelineio as otio
import pytest
from edit_support import SMALL, change_board, hide, listing, texture

from roomreel import pipeline
from roomreel.capture.listing import list_source
from roomreel.core.errors import RoomreelError
from roomreel.core.images import write_image

TINY = SMALL | {"fps": 2}


def names(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("[!.]*") if file.is_file()}


@pytest.fixture
def home(tmp_path):
    pipeline.gather(listing(tmp_path / "in"), tmp_path / "project")
    pipeline.edit(tmp_path / "project", wishes=TINY)
    return tmp_path / "project"


@pytest.mark.parametrize("how", ["leave out", "blur", "staged"])
def test_hiding_more_recalls_every_delivery_in_the_project_and_loses_none(home, how):
    pipeline.encode(home)
    for folder in ("delivery", "delivery/for the portal"):
        pipeline.export(home, home / folder, resolution=64)
    (home / "delivery/originals/notes.txt").write_text("mine")
    film = (home / "tour.mp4").read_bytes()
    if how == "staged":
        change_board(home, lambda board: board.update(staged={"3 bedroom.jpg": ""}))
    elif how == "blur":
        hide(home, regions=[{"photo": "3 bedroom.jpg", "box": [0.2, 0.2, 0.4, 0.4]}])
    pipeline.edit(home, wishes={"leave_out": ["bedroom"] * (how == "leave out")})
    assert names(home / "delivery") == {"originals/notes.txt"}
    assert not (home / "tour.mp4").exists()
    assert (home / "cache/recalled/tour.mp4").read_bytes() == film


def test_hiding_less_recalls_nothing(home):
    hide(home, leave_out=["garden", "bedroom"])
    pipeline.export(home, shapes=["1:1"], resolution=64)
    hide(home, leave_out=["3 bedroom.jpg"])
    pipeline.export(home, resolution=64)
    assert "tour-1x1-unbranded.mp4" in names(home / "delivery")


def test_an_export_elsewhere_is_known_after_photos_were_added(home, tmp_path):
    pipeline.export(home, out := tmp_path / "out", shapes=["1:1"], resolution=64)
    write_image(tmp_path / "in/study.jpg", texture(9))
    pipeline.gather(tmp_path / "in", home)
    hide(home, leave_out=["bedroom"])
    pipeline.export(home, out, resolution=64)
    assert not [name for name in names(out) if "bedroom" in name or "1x1" in name or "edited" in name]


def test_the_users_folders_and_another_homes_films_stay(home, tmp_path):
    write_image((out := tmp_path / "out") / "originals/raw.jpg", texture(7))
    assert pipeline.export(home, out, shapes=["1:1"], resolution=64).originals == "originals-2"
    before = names(out)
    for seed in (20, 21):
        write_image(tmp_path / f"next door/{seed}.jpg", texture(seed))
    pipeline.gather(tmp_path / "next door", other := tmp_path / "other")
    pipeline.edit(other, wishes=TINY | {"leave_out": ["21.jpg"]})
    with pytest.raises(RoomreelError, match="another home's"):
        pipeline.export(other, out, resolution=64)
    assert names(out) == before


def test_an_export_among_the_photos_is_not_taken_in_again(home, tmp_path):
    before = list_source(tmp_path / "in")
    pipeline.export(home, tmp_path / "in/films", resolution=64, timeline=True)
    assert list_source(tmp_path / "in") == before


def test_a_record_cannot_lead_out_of_its_folder(home, tmp_path):
    pipeline.export(home, out := tmp_path / "out", resolution=64)
    (out / "originals").rename(tmp_path / "kept")
    (out / "originals").symlink_to(tmp_path / "kept")
    assert "originals/6 front.jpg" in json.loads((out / ".delivered.json").read_text())["files"]
    hide(home, leave_out=["bedroom"])
    pipeline.export(home, out, resolution=64)
    assert len(names(tmp_path / "kept")) == 6


def test_the_portable_timeline_finds_its_clips_after_a_move(home, tmp_path):
    made = pipeline.export(home, resolution=64, timeline=True, films=False)
    moved = shutil.move(Path(made.folder, "timeline"), tmp_path / "drive")
    clips = otio.adapters.read_from_file(str(moved / "tour-portable.otio")).find_clips()
    assert {clip.media_reference.target_url for clip in clips} == {file.name for file in moved.glob("*.mp4")} != set()


def test_an_export_makes_again_only_what_has_changed_or_gone(home):
    def written():
        pipeline.export(home, resolution=64, codec="prores", timeline=True)
        return [
            (home / "delivery" / name).stat().st_mtime_ns for name in ("tour-16x9-unbranded.mov", "timeline/tour.otio")
        ]

    film, timeline = written()
    assert written() == [film, timeline]
    (home / "delivery/timeline/shot-002.mov").unlink()
    assert (mended := written())[0] == film
    assert (home / "delivery/timeline/shot-002.mov").exists()
    change_board(home, lambda board: board["shots"][0].update(title="Another"))
    assert not set(written()) & set(mended)


def test_media_that_an_editor_still_shows_is_kept(home):
    old = pipeline.media(home).shots[0].file
    change_board(home, lambda board: board["shots"][0].update(move="still"))
    assert pipeline.media(home, keep=[old]).shots[0].file != old
    assert (home / old).exists()
    pipeline.media(home)
    assert not (home / old).exists()


def test_an_export_names_the_films_beside_it_that_are_of_an_earlier_edit(home, tmp_path):
    for phone, shape, outdated in (("1", "1:1", []), ("1", "16:9", []), ("2", "16:9", ["tour-1x1-branded.mp4"])):
        (kit := tmp_path / "kit.json").write_text(json.dumps({"contact": [f"555 010{phone}"]}))
        pipeline.edit(home, wishes={"brand": kit})
        assert pipeline.export(home, shapes=[shape], cuts=["branded"], resolution=64).outdated == outdated
