"""A film of photos in the sequencer: the storyboard, the artist's edits, the brand kit, sound, and delivery."""

import json
import shutil
import wave
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image

AWKWARD = '<b>{\\an8} 100%s "Café" 家'


@pytest.fixture(scope="session")
def album(in_backend, tmp_path_factory):
    folder = tmp_path_factory.mktemp("album")
    return folder / "project", in_backend("make_album", folder)


@pytest.fixture
def photos(addon, scene, album, tmp_path):
    """The project of a blue, a green and a red photo, laid in the sequencer in that order at 12 frames a second."""
    folder = shutil.copytree(album[0], tmp_path / "job" / "Séjour {été} #2")
    board = {"shots": [{"photo": f"{name}.jpg", "id": name, "seconds": 2, "dissolve": 0.25} for name in album[1]]}
    (folder / "storyboard.json").write_text(json.dumps(board | {"match_colour": False, "parallax": False}))
    scene.render.resolution_x, scene.render.resolution_y, scene.render.fps = 160, 90, 12
    bpy.ops.roomreel.open_project(filepath=str(folder))
    bpy.ops.roomreel.build_film()
    return folder


@pytest.fixture
def laid(addon):
    """The film's strips of a role, in the order of time."""
    return lambda role: addon.film.strips.with_role(bpy.context.scene.roomreel.film, role)


@pytest.fixture
def hum(tmp_path):
    """Music that is one tone of 12 kHz, far above a voice."""
    with wave.open(str(tmp_path / "hum.wav"), "wb") as music:
        music.setparams((1, 2, 48000, 0, "NONE", ""))
        music.writeframes((8000 * np.sin(np.arange(480_000) * 2 * np.pi / 4)).astype("<i2").tobytes())
    return str(tmp_path / "hum.wav")


def spans(addon, strips):
    return [(addon.film.strips.identifier(one), addon.film.strips.frames(one)) for one in strips]


def trim(addon, strip, *, left=0, right=0, move=0):
    for name, by in ((addon.compat.LEFT, left), (addon.compat.RIGHT, -right), (addon.compat.ORIGIN, move)):
        setattr(strip, name, getattr(strip, name) + by)


def colours(frames, album):
    """The name of the photo whose colour is in the middle of each frame, or "" for a mix."""
    middles = frames[:, frames.shape[1] // 2, frames.shape[2] // 2]
    return [next((name for name, own in album[1].items() if np.abs(one - own).max() < 6), "") for one in middles]


def test_the_sequencer_plays_the_backends_edit_on_named_channels(addon, scene, photos, album, laid, watch):
    film = scene.roomreel.film
    channels = [film.sequence_editor.channels[strip.channel].name for strip in (*laid("shot"), *laid("dissolve"))]
    assert channels == ["Shots A", "Shots B", "Shots A", "Transitions", "Transitions"]
    (file,) = addon.api.deliver().result()
    addon.tasks.start("Encode", addon.api.link.run("encode", project=photos))
    ours, theirs = watch(file), watch(photos / "tour.mp4")
    assert (ours["codec"], ours["fps"], ours["frames"].shape) == ("h264", 12, theirs["frames"].shape)
    errors = np.abs(ours["frames"] - theirs["frames"]).mean(axis=(1, 2, 3))
    print(errors.round(1))
    assert errors.mean() < 2
    assert [name for name in dict.fromkeys(colours(ours["frames"], album)) if name] == ["blue", "green", "red"]


def test_trims_and_own_strips_outlive_a_new_storyboard_and_are_delivered(
    addon, scene, photos, album, laid, watch, in_backend
):
    settings, film = scene.roomreel, scene.roomreel.film
    blue, green, red = laid("shot")
    length = {name: len(frames) for name, frames in spans(addon, laid("shot"))}
    trim(addon, green, right=6)
    trim(addon, red, move=-6)
    blue.color_saturation = 0.99
    own = addon.compat.new_effect(film, "Mine", "COLOR", 12, range(5, 8))
    own.color = (1, 1, 1)
    before = spans(addon, laid("shot"))
    bpy.ops.roomreel.build_film()
    assert spans(addon, laid("shot")) == before

    settings.lines[0].seconds, settings.lines[0].title = 3, AWKWARD
    addon.api.move_line(2, 1)
    settings.timeline = True
    file, timeline = addon.api.deliver().result()
    after = spans(addon, laid("shot"))
    assert [name for name, _ in after] == ["blue", "red", "green"]
    assert len(after[0][1]) == length["blue"] + 12
    assert abs(len(after[2][1]) - (length["green"] - 6)) <= 3
    assert laid("shot")[0].color_saturation == pytest.approx(0.99)
    assert json.loads((photos / "storyboard.json").read_text())["shots"][0]["title"] == AWKWARD
    assert [marker.name for marker in film.timeline_markers] == [AWKWARD]
    assert len(laid("title")) == 1 and len(laid("dissolve")) == 2

    frames = watch(file)["frames"]
    assert len(frames) == after[2][1][-1] == in_backend("read_timeline", timeline)["frames"]
    assert frames[4:7].min() > 250
    assert [colours(frames, album)[span[len(span) // 2] - 1] for _, span in after] == ["blue", "red", "green"]


def test_a_deleted_or_split_shot_stays_so_until_the_film_is_reset(addon, scene, photos, laid):
    built, film = spans(addon, laid("shot")), scene.roomreel.film
    addon.film.strips.remove(film, laid("shot")[2])
    laid("shot")[0].split(12, "SOFT")
    edited = spans(addon, laid("shot"))
    scene.roomreel.lines[1].move = "left"
    bpy.ops.roomreel.build_film()
    assert spans(addon, laid("shot")) == edited
    assert all(Path(bpy.path.abspath(strip.filepath)).exists() for strip in laid("shot"))
    bpy.ops.roomreel.reset_film()
    assert spans(addon, laid("shot")) == built


def test_a_change_to_the_files_outside_blender_is_kept(scene, photos):
    board = json.loads((photos / "storyboard.json").read_text())
    board["shots"][1]["drop"] = True
    (photos / "storyboard.json").write_text(json.dumps(board))
    scene.roomreel.titles = False
    bpy.ops.roomreel.build_film()
    assert [line.use for line in scene.roomreel.lines] == [True, False, True]
    assert json.loads((photos / "storyboard.json").read_text())["titles"] is False


def test_only_the_branded_cut_has_the_kit_in_any_shape(addon, scene, photos, album, watch, hum, tmp_path):
    Image.new("RGB", (80, 80), (255, 0, 255)).save(tmp_path / "logo.png")
    kit = {"name": "Quillmoor Homes", "logo": "logo.png", "contact": ["555 0100"], "colour": "#ffff00"}
    (tmp_path / "kit.json").write_text("\ufeff" + json.dumps(kit))
    bpy.ops.roomreel.load_brand_kit(filepath=str(tmp_path / "kit.json"))
    own = addon.compat.new_effect(scene.roomreel.film, "Watermark", "COLOR", 12, range(30, 33))
    own.color = (1, 0, 1)
    addon.api.set_branded([own])
    Image.new("RGB", (20, 20), (255, 255, 255)).save(tmp_path / "badge.png")
    badge = addon.compat.strips(scene.roomreel.film.sequence_editor).new_image(
        "Badge", str(tmp_path / "badge.png"), 13, 41
    )
    badge.transform.offset_x = 40
    scene.roomreel.music = hum
    scene.roomreel.shapes, scene.roomreel.codec = {"TALL"}, "prores"
    files = addon.api.deliver().result()
    assert [file.name for file in files] == ["film-90x160-branded.mov", "film-90x160-unbranded.mov"]
    films = [watch(file) for file in files]
    assert [(film["codec"], film["frames"].shape[1:3]) for film in films] == [("prores", (160, 90))] * 2
    magenta = [(np.abs(film["frames"] - (255, 0, 255)).max(axis=3) < 60).any(axis=(1, 2)).sum() for film in films]
    assert magenta[0] > 10 and magenta[1] == 0
    assert len(films[0]["frames"]) > len(films[1]["frames"])
    # The music fades out, though its own fade lies under the card that this cut lacks.
    sound = np.abs(films[1]["sound"].astype(float))
    assert sound[-4000:].max() < sound.max() / 10
    # The artist's own picture is as large as it was, and still three quarters of the way across.
    rows, columns = np.nonzero(films[1]["frames"][40].min(axis=2) > 235)
    assert (len(rows), columns.mean()) == (pytest.approx(400, abs=45), pytest.approx(67, abs=1.5))
    assert b"Quillmoor" not in files[1].read_bytes()
    # Rendered for that frame: the photo reaches its top.
    assert np.abs(films[1]["frames"][10, 2, 45] - album[1]["blue"]).max() < 6


def test_edited_captions_are_spoken_over_ducked_music_and_the_summary_is_saved(addon, scene, photos, laid, watch, hum):
    film, settings, narration = scene.roomreel.film, scene.roomreel, photos / "narration"
    settings.music = hum
    bpy.ops.roomreel.narrate()
    addon.compat.new_effect(film, "Said", "TEXT", addon.film.strips.channel("caption"), range(15, 33)).text = "A hall."
    bpy.ops.roomreel.speak_again()
    laid("caption")[0].text = "A <b>blue</b> room."
    settings.summary.from_string(AWKWARD)
    (file,) = addon.api.deliver().result()

    (cue,) = json.loads((narration / "script.json").read_text())["cues"]
    assert (cue["text"], cue["start"]) == ("A <b>blue</b> room.", pytest.approx(14 / 12, abs=0.01))
    assert [strip.text for strip in laid("caption")] == [cue["text"]]
    assert (narration / "summary.md").read_text() == AWKWARD
    assert "blue" in file.with_suffix(".srt").read_text()
    sound = watch(file)["sound"]
    speaking, silent = (np.abs(np.fft.rfft(sound[start : start + 24_000])) for start in (66_000, 160_000))
    assert speaking[50:1500].sum() > 20 * silent[50:1500].sum()
    assert speaking[5990:6010].max() < 0.7 * silent[5990:6010].max()


@pytest.mark.parametrize("saves", [["job"], ["elsewhere/deep", "job"], ["job", "copy"]], ids="-then-".join)
def test_a_blend_file_moved_with_its_project_finds_everything(addon, scene, photos, hum, tmp_path, saves):
    scene.roomreel.music, scene.roomreel.lines[0].title = hum, "Hall"
    bpy.ops.roomreel.build_film()
    for folder in saves:
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / folder / "tour.blend"), copy=folder == "copy")
        assert addon.tour.Tour.from_scene(bpy.context.scene).project == photos.resolve()
    if "copy" in saves:
        bpy.ops.wm.save_mainfile()
    moved = (tmp_path / "job").rename(tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "tour.blend"))
    assert addon.tour.Tour.from_scene(bpy.context.scene.roomreel.film).project == (moved / photos.name).resolve()
    # Blender's own libraries of brushes are among them.
    files = [Path(path) for path in bpy.utils.blend_paths(absolute=True, packed=False) if not path.endswith(".blend")]
    assert {file.suffix for file in files} == {".mp4", ".png", ".wav"} and all(file.exists() for file in files)
    bpy.ops.roomreel.build_film()
    assert len(list((moved / photos.name / "added").iterdir())) == 1


def test_a_link_in_the_project_cannot_lead_the_summary_out_of_it(photos, tmp_path):
    shutil.rmtree(photos / "narration", ignore_errors=True)
    (photos / "narration").symlink_to(tmp_path)
    with pytest.raises(RuntimeError, match="leads out of the project"):
        bpy.ops.roomreel.build_film()
