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
    # Or else the backend would make both films.
    addon.compat.new_effect(film, "Clear", "COLOR", 12, range(5, 8)).blend_alpha = 0
    (file,) = addon.api.deliver().result()
    addon.tasks.start("Encode", addon.api.link.run("encode", project=photos))
    ours, theirs = watch(file), watch(photos / "tour.mp4")
    assert (ours["codec"], ours["fps"], ours["frames"].shape) == ("h264", 12, theirs["frames"].shape)
    errors = np.abs(ours["frames"] - theirs["frames"]).mean(axis=(1, 2, 3))
    print(errors.round(1))
    assert errors.mean() < 2
    assert [name for name in dict.fromkeys(colours(ours["frames"], album)) if name] == ["blue", "green", "red"]


@pytest.fixture
def renders(addon, monkeypatch):
    """The second Blenders that deliveries have started."""
    started, real = [], addon.film.delivery.Render
    monkeypatch.setattr(addon.film.delivery, "Render", lambda *job: started.append(job) or real(*job))
    return started


def test_a_sequencer_with_only_trims_is_delivered_by_the_backend_alone(
    addon, scene, photos, laid, watch, renders, hum, tmp_path
):
    settings = scene.roomreel
    settings.music, settings.brand_name, settings.lines[2].title, settings.lines[2].seconds = hum, "Elm", "Hall", 3
    bpy.ops.roomreel.build_film()
    trim(addon, laid("shot")[0], left=3)
    settings.lines[1].seconds = 3
    files = addon.api.deliver().result()
    assert len(watch(files[0])["frames"]) == settings.film.frame_end > len(watch(files[1])["frames"])
    written = [file.stat().st_mtime_ns for file in files]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "tour.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "tour.blend"))
    assert [file.stat().st_mtime_ns for file in addon.api.deliver().result()] == written
    assert not renders


def test_no_touch_of_the_artists_is_left_to_the_backend(addon, scene, tour, photos, laid, hum):
    scene.roomreel.music, scene.roomreel.lines[2].title, scene.roomreel.lines[2].seconds = hum, "Hall", 3
    building, strips = addon.film.building, addon.film.strips
    made = addon.tasks.start("Lay", building.lay(tour, None)).result()
    touches = {
        "grade": lambda: setattr(laid("shot")[0], "color_saturation", 0.5),
        "zoom": lambda: setattr(laid("shot")[0].transform, "scale_x", 2),
        "dim": lambda: setattr(laid("shot")[0], "blend_alpha", 0.5),
        "modifier": lambda: laid("shot")[0].modifiers.new("Curves", "CURVES"),
        "keys": lambda: laid("shot")[0].keyframe_insert("color_multiply"),
        "late trim": lambda: trim(addon, laid("shot")[0], left=2),
        "no dissolve": lambda: strips.remove(tour.film, laid("dissolve")[0]),
        "no title": lambda: strips.remove(tour.film, laid("title")[0]),
        "moved title": lambda: trim(addon, laid("title")[0], move=1),
        "other title": lambda: strips.set_file(laid("title")[0], photos / "album" / "mine.png"),
        "title's fade": lambda: strips.key_opacity(tour.film, laid("title")[0], {1: 0.5}),
        "branded title": lambda: addon.api.set_branded(laid("title")),
        "volume": lambda: setattr(laid("music")[0], "volume", 0.5),
        "mono": lambda: setattr(laid("music")[0].sound, "use_mono", True),
        "muted channel": lambda: setattr(tour.film.sequence_editor.channels[1], "mute", True),
        "range": lambda: setattr(tour.film, "frame_end", 20),
        "exposure": lambda: setattr(tour.film.view_settings, "exposure", 1),
        "own strip": lambda: addon.compat.new_effect(tour.film, "Mine", "COLOR", 12, range(5, 8)),
    }
    if bpy.app.version >= (5, 0):  # In 4.5, this call crashes Blender.
        touches["speed"] = lambda: laid("shot")[0].retiming_keys.add(timeline_frame=10)
    bpy.ops.wm.save_as_mainfile(filepath=str(photos / "tour.blend"))
    for name, touch in touches.items():
        bpy.ops.wm.open_mainfile(filepath=str(photos / "tour.blend"))
        tour = addon.tour.Tour.from_scene(bpy.context.scene)
        before = addon.film.touches.version(tour.film)
        assert addon.film.delivery.is_plain(tour, made), name
        touch()
        assert not addon.film.delivery.is_plain(tour, made), name
        assert addon.film.touches.version(tour.film) != before, name


def test_the_artists_cut_is_rendered_again_only_when_it_or_its_film_has_changed(
    addon, scene, photos, renders, tmp_path
):
    Image.new("RGB", (20, 20), "white").save(badge := tmp_path / "badge.png")
    addon.compat.strips(scene.roomreel.film.sequence_editor).new_image("Badge", str(badge), 12, 5)
    (file,) = addon.api.deliver().result()
    scene.roomreel.film.frame_set(30)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "tour.blend"))
    bpy.ops.roomreel.deliver()
    assert len(renders) == 1
    Image.new("RGB", (20, 20), "red").save(badge)
    bpy.ops.roomreel.deliver()
    file.unlink()
    bpy.ops.roomreel.deliver()
    assert len(renders) == 3 and file.exists()


def test_an_odd_size_is_refused_with_its_percentage(scene, photos):
    scene.render.resolution_percentage = 50
    with pytest.raises(RuntimeError, match="not 80 x 45, which is 50% of 160 x 90"):
        bpy.ops.roomreel.deliver()


def test_strips_and_music_follow_a_moved_project_when_it_is_chosen(addon, scene, photos, hum, tmp_path):
    scene.roomreel.music = hum
    bpy.ops.roomreel.build_film()
    scene.roomreel.project = str(moved := photos.rename(tmp_path / "moved"))
    assert all(file.exists() for file in addon.film.strips.files(scene.roomreel.film))
    assert Path(scene.roomreel.music) == moved / "added" / "hum.wav"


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
    assert [marker.name for marker in film.timeline_markers] == [laid("shot")[0].name] == [AWKWARD]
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


def test_an_undone_build_has_its_files_and_an_undone_setting_stays_undone(addon, scene, photos, laid):
    def files():
        return addon.film.strips.files(bpy.context.scene.roomreel.film)

    before = files()
    bpy.ops.ed.undo_push(message="Built")
    scene.roomreel.lines[1].move, scene.roomreel.lines[2].use = "left", False
    bpy.ops.roomreel.build_film()
    assert len(laid("shot")) == 2 and files() - before
    bpy.ops.ed.undo_push(message="Built again")
    bpy.ops.ed.undo()
    assert files() == before and all(file.exists() for file in before)
    bpy.ops.roomreel.build_film()
    assert len(laid("shot")) == 3 and files() == before


def test_a_setting_changed_during_a_build_is_in_that_build(addon, scene, photos, laid, by_hand, finish):
    addon.film.strips.remove(scene.roomreel.film, laid("shot")[0])
    scene.roomreel.titles, board = False, photos / "storyboard.json"
    # Written by the first turn of the step, so that it is past reading the panels.
    task = by_hand(addon.api.build_film, lambda: not json.loads(board.read_text())["titles"])
    scene.roomreel.lines[1].use = False
    finish(task)
    assert [Path(strip.filepath).name.split("-")[0] for strip in laid("shot")] == ["red"]


def test_a_deleted_shot_stays_so_when_the_edit_changes_during_the_narration(
    addon, scene, photos, laid, by_hand, finish
):
    addon.film.strips.remove(scene.roomreel.film, laid("shot")[0])
    task = by_hand(addon.api.narrate, lambda: "recut" in json.loads((photos / "project.json").read_text())["stages"])
    board = json.loads((photos / "storyboard.json").read_text())
    board["shots"][1]["title"] = "Kitchen"
    (photos / "draft").write_text(json.dumps(board))
    (photos / "draft").replace(photos / "storyboard.json")
    finish(task)
    assert [Path(strip.filepath).name.split("-")[0] for strip in laid("shot")] == ["green", "red"]


def test_a_dimmed_logo_stays_dim_to_the_end_of_a_longer_film(addon, scene, photos, laid, tmp_path):
    Image.new("RGB", (80, 80), (255, 0, 255)).save(tmp_path / "logo.png")
    scene.roomreel.brand_logo, film = str(tmp_path / "logo.png"), scene.roomreel.film
    bpy.ops.roomreel.build_film()
    (curve,) = addon.film.strips.curves_of(film, laid("logo")[0])
    curve.keyframe_points[0].co.y = 0.5
    before = addon.film.strips.opacity_keys(film, laid("logo")[0])
    scene.roomreel.lines[0].seconds = 3
    bpy.ops.roomreel.build_film()
    assert addon.film.strips.opacity_keys(film, laid("logo")[0]) == {at + 12: alpha for at, alpha in before.items()}


def test_keyframes_move_as_far_as_their_strips(addon, scene, photos, laid):
    strips, film = addon.film.strips, scene.roomreel.film
    red = laid("shot")[2]
    red.keyframe_insert("blend_alpha", frame=strips.frames(red).start + 5)
    scene.roomreel.lines[0].seconds = 3
    bpy.ops.roomreel.build_film()
    assert strips.opacity_keys(film, red) == {strips.frames(red).start + 5: 1}
    assert strips.opacity_keys(film, laid("fade")[0]) == {film.frame_end - 6: 0, film.frame_end + 1: 1}


def test_strips_follow_the_scene_to_another_size_and_rate(addon, scene, photos, laid):
    film = scene.roomreel.film
    own = addon.compat.new_effect(film, "Mine", "TEXT", 12, range(5, 8))
    own.font_size, own.transform.offset_x = 10, 20
    scene.render.resolution_percentage, scene.render.fps = 200, 24
    bpy.ops.roomreel.build_film()
    assert (own.font_size, own.transform.offset_x) == (20, 40)
    followed = spans(addon, [*laid("shot"), *laid("fade")]), film.frame_end
    bpy.ops.roomreel.reset_film()
    assert followed == (spans(addon, [*laid("shot"), *laid("fade")]), film.frame_end)


def test_saving_leaves_a_folder_for_blenders_own_render_a_folder(scene, photos, tmp_path):
    scene.roomreel.film.render.filepath = "//renders/"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "tour.blend"))
    assert scene.roomreel.film.render.filepath == "//renders/"


def test_a_change_to_the_files_outside_blender_is_kept(scene, photos):
    board = json.loads((photos / "storyboard.json").read_text())
    board["shots"][1]["drop"] = True
    (photos / "storyboard.json").write_text(json.dumps(board | {"inbetweens": False}))
    scene.roomreel.titles = False
    bpy.ops.roomreel.build_film()
    assert [line.use for line in scene.roomreel.lines] == [True, False, True]
    assert not scene.roomreel.inbetweens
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
    assert laid("caption")[0].font and laid("caption")[0].location[1] < 0.1
    assert (narration / "summary.md").read_text() == AWKWARD
    assert "blue" in file.with_suffix(".srt").read_text()
    sound = watch(file)["sound"]
    speaking, silent = (np.abs(np.fft.rfft(sound[start : start + 24_000])) for start in (66_000, 160_000))
    assert speaking[50:1500].sum() > 20 * silent[50:1500].sum()
    assert speaking[5990:6010].max() < 0.7 * silent[5990:6010].max()

    settings.lines[0].use = False
    assert f"'{cue['text']}' is set aside" in " ".join(addon.api.build_film().notes)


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
