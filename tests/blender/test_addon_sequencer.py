"""tour.json in the sequencer: timing, colours, rebuilding, and moving the files."""

import json
from pathlib import Path

import bpy
import pytest
from PIL import Image

COLOURS = [(200 - 10 * frame, 40 + 12 * frame, 90) for frame in range(14)]
SHOTS = [("hall", 0, 6, 0), ("kitchen", 6, 12, 2), ("bath", 12, 14, 0)]


def write_edit(project, shots):
    keys = ("id", "start", "end", "dissolve")
    shots = [{"kind": "reconstructed", "path": "walk", **dict(zip(keys, shot, strict=True))} for shot in shots]
    (project / "tour.json").write_text(json.dumps({"format": 1, "fps": 30 / 1.001, "size": [64, 48], "shots": shots}))


def colour_at(film, frame, folder):
    output = film.render.image_settings
    if hasattr(output, "media_type"):
        output.media_type = "IMAGE"
    output.file_format, film.render.filepath, film.frame_current = "PNG", str(folder / "still.png"), frame
    with bpy.context.temp_override(scene=film):
        bpy.ops.render.render(write_still=True)
    return Image.open(folder / "still.png").getpixel((0, 0))[:3]


@pytest.fixture
def edited(scene, project):
    """The project, with an edit of flat-coloured frames laid in the sequencer."""
    (project / "shots" / "walk").mkdir(parents=True)
    for frame, colour in enumerate(COLOURS):
        Image.new("RGB", (64, 48), colour).save(project / "shots" / "walk" / f"{frame:05d}.png")
    write_edit(project, SHOTS)
    bpy.ops.roomreel.load_edit()
    return project


def test_each_frame_shows_its_picture_in_its_own_colours(scene, edited, tmp_path):
    film = scene.roomreel.film
    assert (film.frame_start, film.frame_end) == (1, 12)
    for frame, picture in {1: 0, 4: 3, 7: 8, 10: 11, 11: 12, 12: 13}.items():
        assert colour_at(film, frame, tmp_path) == COLOURS[picture]
    assert COLOURS[7][0] < colour_at(film, 6, tmp_path)[0] < COLOURS[5][0]


def test_the_film_is_h264_in_the_frames_colours(addon, edited, in_backend):
    film = in_backend("inspect_film", addon.api.render_film().result(), edited / "shots" / "walk" / "00000.png")
    assert (film["codec"], film["frames"], film["size"]) == ("h264", 12, [64, 48])
    assert film["fps"] == pytest.approx(29.97, abs=0.001)
    assert film["error"] < 2


def test_rebuilding_keeps_trims_and_the_users_strips_and_shows_new_frames(addon, scene, edited, tmp_path):
    film = scene.roomreel.film
    strips = addon.compat.strips(film.sequence_editor)
    strips["hall"].crop.max_x = 5
    strips.new_image("logo", str(edited / "photos" / "centred.png"), 5, 40)
    assert colour_at(film, 2, tmp_path) != (1, 2, 3)
    Image.new("RGB", (64, 48), (1, 2, 3)).save(edited / "shots" / "walk" / "00001.png")
    write_edit(edited, [SHOTS[0], ("kitchen", 6, 10, 0)])
    bpy.ops.roomreel.load_edit()
    assert sorted(strip.name for strip in strips) == ["hall", "kitchen", "logo"]
    assert strips["hall"].crop.max_x == 5
    assert film.frame_end == 10
    assert colour_at(film, 2, tmp_path) == (1, 2, 3)
    assert colour_at(film, 7, tmp_path) == COLOURS[6]


@pytest.mark.parametrize("saves", [["job"], ["elsewhere/deep", "job"], ["job", "copy"]], ids="-then-".join)
def test_a_blend_file_moved_with_its_project_finds_everything(addon, edited, tmp_path, saves):
    for folder in saves:
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / folder / "tour.blend"), copy=folder == "copy")
        assert addon.tour.Tour.from_scene(bpy.context.scene).project == edited.resolve()
    if "copy" in saves:
        bpy.ops.wm.save_mainfile()
    moved = (tmp_path / "job").rename(tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "tour.blend"))
    project, film = (moved / edited.name).resolve(), bpy.context.scene.roomreel.film
    assert addon.tour.Tour.from_scene(film).project == project
    assert Path(bpy.path.abspath(film.render.filepath)).resolve() == project / "blender.mp4"
    assert colour_at(film, 12, tmp_path) == COLOURS[13]
    assert tuple(bpy.data.images["centred.png"].size) == (320, 240)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda project: (project / "tour.json").unlink(), "does not exist yet"),
        (lambda project: (project / "tour.json").write_text("{"), "cannot be read"),
        (lambda project: (project / "tour.json").write_text('{"format": 2}'), "newer Roomreel"),
        (lambda project: write_edit(project, [("hall", 3, 3, 0)]), "no shots, or a shot"),
        (lambda project: write_edit(project, [("hall", 0, 15, 0)]), r"00014\.png has not been rendered"),
    ],
)
def test_a_broken_edit_is_explained_and_changes_nothing(addon, scene, edited, spoil, words):
    spoil(edited)
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.roomreel.load_edit()
    assert len(addon.compat.all_strips(scene.roomreel.film)) == 4


def test_an_in_between_plays_from_its_own_folder(scene, edited, tmp_path):
    (edited / "shots" / "walk-between").mkdir()
    Image.new("RGB", (64, 48), (10, 200, 30)).save(edited / "shots" / "walk-between" / "00000.png")
    edit = json.loads((edited / "tour.json").read_text())
    made = {"kind": "inbetween", "generator": "guide", "path": "walk-between", "start": 0, "end": 1}
    edit["shots"].insert(2, {"id": "walk-between-3", **made})
    (edited / "tour.json").write_text(json.dumps(edit))
    bpy.ops.roomreel.load_edit()
    assert colour_at(scene.roomreel.film, 11, tmp_path) == (10, 200, 30)
