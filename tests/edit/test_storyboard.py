"""Choosing, ordering and changing shots."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from edit_support import SMALL, change, change_board, decode, listing, texture
from hypothesis import given
from hypothesis import strategies as st

from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.images import write_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.stage import screen_time
from roomreel.edit.story import proposal
from roomreel.edit.story.board import Line
from roomreel.edit.story.fitting import Option, fit
from roomreel.edit.story.merge import merge
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.gaussians import BASE_COLOUR


def ids(timeline):
    return [shot.id for shot in timeline.shots]


def test_photos_that_do_not_overlap_give_a_film_in_an_agents_order_and_advice(tmp_path):
    source, project = listing(tmp_path / "in"), tmp_path / "project"
    (source / "broken.jpg").write_bytes((source / "6 front.jpg").read_bytes()[:900])
    notes = []
    made = pipeline.tour(source, project, wishes=SMALL, narrate=False, progress=Progress(on_note=notes.append))
    assert any(note.startswith("Making a film of your 6 photo") for note in notes)
    assert not [note for note in notes if "Up to date" in note or "half step" in note]
    assert (made.scene, made.splats) == (None, None)
    assert "every half step" in made.advice
    assert len(decode(project / "tour.mp4")) == made.frames
    spans = screen_time(Project.open(project))
    assert [span.room for span in spans] == ["front", "kitchen", "bedroom", "bathroom", "garden"]
    assert min(span.end - span.start for span in spans) >= 5
    assert "broken.jpg cannot be read" in (project / "edit/report.md").read_text()

    updates, written = [], (project / "tour.mp4").stat().st_mtime_ns
    pipeline.tour(source, project, narrate=False, progress=Progress(updates.append))
    assert (updates, (project / "tour.mp4").stat().st_mtime_ns) == ([], written)


@pytest.mark.parametrize("size", [(480, 320), (200, 400), (1400, 200)])
def test_one_photo_of_any_shape_gives_a_film(tmp_path, size):
    write_image(tmp_path / "in" / "a.png", texture(0, size))
    assert pipeline.tour(tmp_path / "in", tmp_path / "project", wishes=SMALL, narrate=False).seconds == 5
    first, *_, last = decode(tmp_path / "project/tour.mp4")[:40]
    assert np.abs(first - last).mean() > 2


@pytest.mark.parametrize(("seconds", "count"), [(8, 2), (15, 4), (24, 6)])
def test_a_length_is_met_by_choosing_shots(listed, seconds, count):
    timeline = pipeline.edit(listed, wishes={"seconds": seconds})
    assert (timeline.frames, len(timeline.shots), ids(timeline)[0]) == (10 * seconds, count, "6-front")
    assert all(30 <= last - first <= 50 for _, first, last in timeline.cuts())


def test_too_few_photos_give_a_shorter_film_and_say_so(listed):
    notes = []
    assert pipeline.edit(listed, wishes={"seconds": 90}, progress=Progress(on_note=notes.append)).frames == 300
    assert any("lasts 30 s, not 90" in note for note in notes)


def test_changing_one_shot_renders_only_that_one(listed):
    before, film = pipeline.edit(listed, wishes={"seconds": 26}), pipeline.encode(listed)
    old = decode(listed / "tour.mp4")
    change_board(listed, lambda board: board["shots"][3].update(seconds=6, move="down", title="Main bedroom"))
    again, after = pipeline.encode(listed), pipeline.edit(listed)
    assert [a == b for a, b in zip(before.shots, after.shots, strict=True)] == [True] * 3 + [False] + [True] * 2
    assert (film.rendered, again.rendered) == (260, len(after.shots[3]))
    new, kept = decode(listed / "tour.mp4"), after.starts[3]
    assert np.array_equal(new[:kept], old[:kept])
    assert np.array_equal(new[-60:], old[-60:])


def test_the_users_changes_outlive_new_photos_and_a_new_length(tmp_path):
    source, project = listing(tmp_path / "in"), tmp_path / "project"
    pipeline.gather(source, project)
    pipeline.edit(project, wishes=SMALL)

    def direct(board):
        lines = {line["id"]: line for line in board["shots"]}
        lines["2-garden"]["lock"], lines["3-bedroom"]["title"] = True, "Loft"
        board["shots"] = [lines[name] for name in ("2-garden", "6-front", "3-bedroom", "4-kitchen", "1-bathroom")]

    change_board(project, direct)
    write_image(source / "7 living room.jpg", texture(7))
    pipeline.gather(source, project)
    timeline = pipeline.edit(project)
    assert ids(timeline) == ["2-garden", "6-front", "7-living-room", "3-bedroom", "4-kitchen", "1-bathroom"]
    short = pipeline.edit(project, wishes={"seconds": 14})
    assert (ids(short), short.frames) == (["2-garden", "6-front", "3-bedroom"], 140)
    assert (short.shots[0], short.shots[2].title) == (timeline.shots[0], "Loft")
    assert "5-kitchen" not in ids(pipeline.edit(project, wishes={"seconds": None}))


def test_a_length_of_the_users_outlives_any_number_of_new_proposals(listed):
    change_board(listed, lambda board: board["shots"][0].update(seconds=2))
    for seconds in (20, 18, None, 22):
        pipeline.edit(listed, wishes={"seconds": seconds})
        assert pipeline.read_settings(listed).storyboard.shots[0].seconds == 2


def test_a_line_needs_only_its_photo(listed):
    change_board(listed, lambda board: board.update(shots=[{"photo": "6 FRONT.JPG"}, {"photo": "6 front.jpg"}]))
    assert [shot.photos for shot in pipeline.edit(listed).shots] == [["6 front.jpg"]] * 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"photo": "../../x.jpg"}, "not a photo of this project"),
        ({"clip": "a.mp4"}, "not a clip"),
        ({"photo": "6 front.jpg", "secnds": 3}, "secnds"),
        ({"photo": "6 front.jpg", "seconds": 1e5}, "limit"),
        ({"title": "Hall"}, "just one of"),
        ({"photo": "6 front.jpg", "drop": True}, "no shot"),
        ({"between": ["6 front.jpg", "2 garden.jpg"]}, "cannot be joined"),
    ],
)
def test_a_wrong_line_is_explained_and_loses_nothing(listed, line, message):
    change_board(listed, lambda board: board.update(shots=[line]))
    saved = [(listed / name).read_bytes() for name in ("storyboard.json", "tour.json")]
    with pytest.raises(RoomreelError, match=rf"storyboard\.json.*{message}"):
        pipeline.encode(listed)
    assert saved == [(listed / name).read_bytes() for name in ("storyboard.json", "tour.json")]


def test_settings_go_in_and_out_as_plain_values_and_bring_their_files(listed, tmp_path):
    write_image(outside := tmp_path / "extra.png", texture(9))
    board = json.loads(pipeline.read_settings(listed).model_dump_json())["storyboard"]
    board["shots"].append({"photo": str(outside)})
    pipeline.write_settings(listed, storyboard=board)
    outside.unlink()
    moved = shutil.move(listed, tmp_path / "moved")
    assert [shot.photos[0].startswith("added/extra") for shot in pipeline.edit(moved).shots] == [False] * 6 + [True]


@pytest.mark.parametrize("poor", [False, True])
def test_poor_splats_give_way_to_photos_and_the_report_says_so(project, poor):
    if poor:
        splats = read_ply(file := project / "splats/scene.ply")
        splats.rows[:, BASE_COLOUR] *= -1
        write_ply(file, splats)
    pipeline.path(project, seconds=3, fps=10, size=(160, 96), method="spline")
    assert {shot.kind for shot in pipeline.edit(project).shots} == {"photo" if poor else "reconstructed"}
    assert ("In place of the splats" in (project / "edit/report.md").read_text()) == poor
    pipeline.write_path(project, "mine", replace(pipeline.read_path(project), cuts=(10,)))
    assert ids(pipeline.edit(project, name="mine")) == ["mine-1", "mine-2"]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=15), st.floats(3, 80))
def test_a_fit_never_rushes_or_overruns(worths, seconds):
    options = [Option(Line(photo=str(k)), "", worth, (3, 4, 5)) for k, worth in enumerate(worths)]
    lengths = [length for _, length in fit(options, seconds, 30)]
    assert all(3 - 0.04 < length < 5.04 for length in lengths)
    assert sum(lengths) == pytest.approx(min(seconds, 5 * len(lengths)), abs=0.02)


@given(st.permutations("abcde"), st.sets(st.sampled_from("abcde")), st.permutations("bcdefg"))
def test_a_merge_keeps_the_users_order_and_never_brings_back_what_they_deleted(order, deleted, fresh):
    def lines(names):
        return [Line(id=name, photo=name) for name in names]

    theirs = [name for name in order if name not in deleted]
    merged = [line.id for line in merge(lines("abcde"), lines(theirs), lines(fresh), lambda _: True) if not line.drop]
    assert sorted(merged) == sorted(set(fresh) - deleted)
    if theirs != sorted(theirs):
        assert [name for name in merged if name in theirs] == [name for name in theirs if name != "a"]


def test_the_main_bedroom_comes_first_and_a_room_opens_on_a_photo_that_fills_the_frame(tmp_path):
    names = ["Guest bedroom/a.jpg", "Master bedroom/a.jpg", "Master bedroom/b.jpg", "front.jpg"]
    for seed, name in enumerate(names):
        write_image(tmp_path / "in" / name, texture(seed, (320, 480) if seed == 1 else (480, 320)))
    pipeline.gather(tmp_path / "in", tmp_path / "project")
    assert [shot.photos[0] for shot in pipeline.edit(tmp_path / "project", wishes=SMALL).shots] == names[::-1]


def test_a_field_that_would_do_nothing_is_refused(listed):
    change_board(listed, lambda board: board["shots"][0].update(start=2))
    with pytest.raises(RoomreelError, match="'start' would do nothing"):
        pipeline.edit(listed)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("{\u201cleave_out\u201d: []}", "curly quotes"),
        (r"{\rtf1 \{\}}", "rich text"),
        (r'{"leave_out": ["C:\Users\a.jpg"]}', "write / in place"),
        ('{"blur": []}', "fields are leave_out, regions, boxes"),
        ('{\n"leave_out": []\n"boxes": []}', 'just before: "boxes"'),
        ("", "missing comma"),
        ('{"regions": [{"photo": "6 front.jpg", "box": [10, 20, 90, 80]}]}', "Divide pixels"),
        ('{"leave_out": ["new.jpg"]}', "run 'roomreel tour' again"),
    ],
)
def test_a_slip_in_a_typed_file_is_refused_with_its_way_out(listed, saved, cause):
    (listed / "privacy.json").write_text(saved, encoding="utf-8")
    with pytest.raises(RoomreelError, match=cause):
        pipeline.edit(listed)


def test_the_rooms_that_a_length_costs_are_named(listed):
    notes = []
    pipeline.edit(listed, wishes={"seconds": 15}, progress=Progress(on_note=notes.append))
    for told in ("".join(notes), (listed / "edit/report.md").read_text()):
        assert "leaves out: Bathroom." in told


@pytest.mark.parametrize(("video", "wide", "opens"), [(None, 1.5, True), (None, 5, False), ("walk.mp4", 1.5, False)])
def test_only_a_wide_photo_opens_a_walk_that_starts_in_a_hall(project, monkeypatch, video, wide, opens):
    monkeypatch.setattr(proposal, "_WIDE", wide)  # The room's wall is 3 m away.
    names = sorted(photo.name for photo in (project / "photos").iterdir())
    pictures = [{"name": name, "origin": name, "file": f"photos/{name}", "video": video} for name in names]
    (project / "album").mkdir()
    change(project / "album/album.json", lambda album: album.update(pictures=pictures))
    pipeline.path(project, seconds=10, fps=5, size=(160, 96), method="spline")
    pipeline.edit(project)
    rooms = [{"id": k, "name": k, "kind": k, "photos": own} for k, own in (("hall", names[:6]), ("living", names[6:]))]
    change(project / "narration/rooms.json", lambda home: home.update(rooms=rooms))
    assert (pipeline.edit(project).shots[0].kind == "photo") == opens


def test_the_last_line_can_be_moved_or_deleted_whatever_becomes_of_its_comma(listed):
    before, file = ids(pipeline.edit(listed)), listed / "storyboard.json"
    *head, one, other, close, end = file.read_text().replace('"Kitchen"', '"a,] }{"').splitlines()
    for last, expected in (([other, one], [*before[:-2], before[-1], before[-2]]), ([one], before[:-1])):
        file.write_text("\n".join([*head, *last, close, end]))
        assert ids(timeline := pipeline.edit(listed)) == expected
        assert "a,] }{" in [shot.title for shot in timeline.shots]


@pytest.mark.parametrize(("own", "frames"), [({"title": "Mine"}, 30), ({"seconds": 0.5}, 5), ({"lock": True}, 10)])
def test_a_shot_grows_with_its_path_unless_it_was_retimed_or_locked(project, own, frames):
    pipeline.path(project, seconds=3, fps=10, size=(160, 96), method="spline")
    whole = pipeline.read_path(project)
    short, long = (replace(whole, world_from_camera=whole.world_from_camera[:n], lens=whole.lens[:n]) for n in (10, 30))
    pipeline.write_path(project, "mine", short)
    pipeline.edit(project, name="mine")
    change_board(project, lambda board: board["shots"][0].update(own))
    pipeline.write_path(project, "mine", long)
    assert pipeline.edit(project).frames == frames


def test_of_two_rooms_of_a_kind_the_one_that_fills_the_frame_comes_first(tmp_path):
    for seed, (name, size) in enumerate(
        {"bathroom 1": (200, 400), "bathroom 2": (480, 320), "front": (480, 320)}.items()
    ):
        write_image(tmp_path / "in" / name / "a.jpg", texture(seed, size))
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    assert ids(pipeline.edit(project, wishes=SMALL)) == ["front-a", "bathroom-2-a", "bathroom-1-a"]
