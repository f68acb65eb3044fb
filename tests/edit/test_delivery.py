"""Sound, brand, disclosure and the files that a client is sent."""

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import av
import cv2
import numpy as np
import opentimelineio as otio
import pytest
from edit_support import SMALL, change_board, decode, tags, texture, tone
from PIL import Image

from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.delivery.video import FORMATS, Extras, join_video, write_video
from roomreel.edit.graphics.brand import Brand
from roomreel.edit.graphics.designs import Designer
from roomreel.edit.graphics.lettering import Lettering
from roomreel.edit.sound import RATE, read_sound
from roomreel.edit.sources.splats import cameras_for

KIT = {"name": "Ann Lee", "headline": "12 Elm Row", "contact": ["+1 480 555 0100", "ann@leehomes.example"]}
BLENDER = Path(__file__).parents[2] / ".venv-bpy5" / "bin" / "python"
IMPORT = """
import json, sys, bpy
bpy.ops.wm.otio_import(filepath=sys.argv[1])
scene = next(scene for scene in bpy.data.scenes if scene.sequence_editor and scene.sequence_editor.strips)
strips = [(s.type, s.left_handle, s.right_handle) for s in scene.sequence_editor.strips]
scene.view_settings.view_transform, scene.render.resolution_percentage = "Standard", 10
bpy.context.window.scene = scene
for frame in map(int, sys.argv[2:]):
    scene.frame_set(frame)
    scene.render.filepath = f"{sys.argv[1]}-{frame}.png"
    bpy.ops.render.render(write_still=True, scene=scene.name)
print("RESULT", json.dumps([scene.render.fps / scene.render.fps_base, strips]), flush=True)
"""


def level(sound, hertz, start, end):
    part = sound[0, round(start * RATE) : round(end * RATE)]
    return 20 * np.log10(abs(part @ np.exp(2j * np.pi * hertz * np.arange(len(part)) / RATE)) / len(part) + 1e-9)


def two_shots(project):
    change_board(project, lambda board: board.update(shots=board["shots"][:2]))


@pytest.fixture
def branded(listed, tmp_path):
    write_image(tmp_path / "kit/Ann Lee.png", np.full((40, 80, 3), (255, 0, 0), np.uint8))
    (tmp_path / "kit/kit.json").write_text(json.dumps(KIT | {"logo": "Ann Lee.png", "colour": "#004000"}))
    pipeline.edit(listed, wishes={"brand": tmp_path / "kit/kit.json"})
    return listed


def test_music_ducks_under_the_users_recording_loops_and_fades(listed, tmp_path):
    voice, music = tone(tmp_path / "me.wav", 12, 1000, [(8, 11)]), tone(tmp_path / "music.wav", 9, 200)
    pipeline.edit(listed, wishes={"recording": voice, "music": music})
    voice.unlink()
    seconds = pipeline.encode(listed).seconds
    sound = read_sound(listed / "tour.mp4", 99)
    free = level(sound, 200, 4, 5)
    assert level(sound, 200, 8, 11) < free - 9 < level(sound, 200, 18, 19)
    assert level(sound, 1000, 8, 11) > free + 3
    assert max(level(sound, 200, 0, 0.2), level(sound, 200, seconds - 0.3, seconds)) < free - 20
    pipeline.edit(listed, wishes={"voice": False})
    assert pipeline.encode(listed).rendered == 0
    assert level(read_sound(listed / "tour.mp4", 99), 1000, 8, 11) < -70


def test_a_long_recording_is_not_cut_off(listed, tmp_path):
    two_shots(listed)
    assert pipeline.edit(listed, wishes={"recording": tone(tmp_path / "me.wav", 16, 500)}).frames >= 160


def test_sound_stays_with_the_picture_after_ten_minutes_at_29_97(tmp_path):
    form, rate, flash = FORMATS["h264"], Fraction(30000, 1001), 17_983
    for name, count in (("long", 120), ("short", 1), ("pair", 2)):
        write_video(
            tmp_path / f"{name}.mp4", [np.full((16, 16, 3), 255 * (count == 1), "u1")] * count, (16, 16), 29.97, form
        )
    pieces = ["long"] * 149 + ["pair"] * 51 + ["short", "short", "long"]
    sound = np.zeros((2, round(18_104 / rate * RATE)), np.float32)
    sound[:, round(flash / rate * RATE) :][:, :480] = 0.8
    join_video(film := tmp_path / "a.mp4", [tmp_path / f"{n}.mp4" for n in pieces], 18_104, 29.97, form, Extras(sound))
    with av.open(film) as container:
        frames = [(frame.pts * frame.time_base, frame.to_ndarray()[0, 0]) for frame in container.decode(video=0)]
        container.seek(599 * av.time_base)
        heard = next(
            f.time + np.argmax(x > 0.4) / RATE
            for f in container.decode(audio=0)
            if (x := f.to_ndarray()[0]).max() > 0.4
        )
    assert [time for time, _ in frames] == [number / rate for number in range(18_104)]
    assert [number for number, (_, grey) in enumerate(frames) if grey > 128] == [flash - 1, flash]
    assert heard == pytest.approx(float(frames[flash][0]), abs=0.001)


def test_the_unbranded_cut_holds_nothing_of_the_brand(branded, listed_once, tmp_path):
    def direct(board):
        board |= {"staged": {"6 front.jpg": ""}, "originals_url": "https://www.leehomes.example/12"}
        board["shots"][1]["title"] = "Call ANN-LEE"

    change_board(branded, direct)
    cues = [{"start": 1, "end": 2, "text": "A home."}, {"start": 6, "end": 7, "text": "Ring 1 (480) 555-0100."}]
    (branded / "narration/script.json").write_text(json.dumps({"cues": cues}))
    tone(branded / "narration/voice.wav", 8, 500, [(1, 2), (6, 7)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("roomreel.pipeline.films.retime", lambda *_, **__: None)
        made = pipeline.export(branded, resolution=108, timeline=True)
    folder, (ours, plain) = Path(made.folder), made.films
    assert (ours.frames - plain.frames, tags(folder / ours.file)["artist"]) == (40, "Ann Lee")
    film = decode(folder / ours.file)
    assert np.abs(film[-1][0, 0] - (0, 64, 0)).max() < 6
    assert all((frame[..., 0] - frame[..., 1]).max() > 150 for frame in film[:-50:20])
    assert max((frame[..., 0] - frame[..., 1]).max() for frame in decode(folder / plain.file)) < 60
    for file in (file for file in folder.rglob("*") if file.is_file() and "-branded" not in file.name):
        for word in ("Ann Lee", "ANN-LEE", "leehomes", "Elm Row", "555-0100", "Olsen", "Exif"):
            assert word.encode() not in file.read_bytes() + file.name.encode(), (file, word)
    sounds = [read_sound(folder / one.file, 8) for one in (ours, plain)]
    assert [level(sound, 500, *span) > -40 for sound in sounds for span in ((1, 2), (6, 7))] == [True] * 3 + [False]
    assert "0100" in (folder / "tour-branded.srt").read_text()


def test_a_logo_that_lies_among_the_photos_is_no_shot(listed, tmp_path):
    write_image(tmp_path / "2 garden.jpg", np.zeros((8, 8, 3), np.uint8))
    pipeline.write_settings(listed, brand={"logo": str(tmp_path / "2 garden.jpg")})
    assert "garden" not in [shot.room for shot in pipeline.edit(listed).shots]


@pytest.mark.parametrize(
    ("text", "named"),
    [("Ask ann lee!", True), ("http://annlee.example/a", True), ("plann leeway", False), ("An example room", False)],
)
def test_a_brand_is_known_however_it_is_written(text, named):
    assert Brand(**KIT).is_named_in(text) == named


@pytest.mark.parametrize(
    "text", ["Ask for Bo Chen.", "By Elm Homes", "Ring 555-0100", "See bo.example", "Ring 5550100"]
)
def test_each_detail_of_a_line_is_known_alone(text):
    kit = Brand(name="Bo Che\u0301n, Realtor \u2013 Elm Homes", contact=["Mobile: +1 (480) 555\xa00100 / bo.example"])
    assert kit.is_named_in(text)
    assert not kit.is_named_in("A mobile island, elm floors and 1,480 square feet.")


def test_no_original_is_staged_or_named_for_the_brand(tmp_path):
    files = "Living_VirtuallyStaged.jpg", "Living_original.jpg", "bed staged.jpg", "Ann Lee/front.jpg", "backstage.jpg"
    for seed, name in enumerate(files):
        write_image(tmp_path / "in" / name, texture(seed))
    pipeline.gather(tmp_path / "in", project := tmp_path / "project")
    pipeline.write_settings(project, brand=KIT)
    shots, notes = pipeline.edit(project, wishes=SMALL | {"fps": 2}).shots, []
    assert {shot.photos[0] for shot in shots if shot.label} == {files[0], files[2]}
    pipeline.export(project, resolution=64, progress=Progress(on_note=notes.append))
    delivered = {file.name for file in (project / "delivery/originals").iterdir()}
    assert delivered == {"Living_original.jpg", "backstage.jpg", "photo-1.jpg"}
    assert any("bed staged.jpg is staged" in note for note in notes)
    pipeline.encode(project)
    assert [file.name for file in (project / "tour-originals").iterdir()] == ["Living_original.jpg"]


def test_a_staged_photo_is_labelled_on_every_frame_with_a_code_and_its_original(listed):
    address = "https://photos.example/12?a=b"
    two_shots(listed)
    change_board(
        listed, lambda board: board.update(staged={"6 front.jpg": "2 garden.jpg"}, originals_url=address, fps=3)
    )
    made = pipeline.export(listed, resolution=540)
    film, folder = Path(made.folder, made.films[0].file), Path(made.folder, made.originals)
    for frame in decode(film)[: len(pipeline.edit(listed).shots[0]) : 5]:
        assert (
            cv2.QRCodeDetector().detectAndDecode(cv2.resize(frame[:220, :260].astype("u1"), None, fx=3, fy=3))[0]
            == address
        )
    assert "Virtually staged" in tags(film)["comment"]
    assert address in tags(film)["comment"]
    assert (folder / "2 garden.jpg").exists()
    assert not (folder / "6 front.jpg").exists()
    assert not any(Image.open(file).getexif() for file in folder.iterdir())


@pytest.mark.parametrize("text", ["<b>a</b>", r"{\an8}a", "%s %d {0}", "\"a\" 'b'", "a ☀ ☺", "אב ab"])
def test_a_title_stays_text(text):
    notes, plain = [], Lettering(None, print).set("a", 20, 900, "#ffffff")
    assert Lettering(None, notes.append).set(text, 20, 900, "#ffffff").width > plain.width + 4 * (len(text) - 1)
    assert not notes


@pytest.mark.parametrize("text", ["Kitchen", "A very long name " * 11])
def test_a_title_can_be_read_over_a_white_floor(text):
    title = Designer(Brand(), Path(), (640, 360), print).title(text)
    grey = np.array(Image.alpha_composite(Image.new("RGBA", title.size, "white"), title).convert("L"))
    rows, columns = np.nonzero(np.array(title)[..., 0] == 255)
    behind = np.median(grey[rows.min() : rows.max(), columns.min() : columns.max()]) / 255
    assert 1.05 / (behind**2.2 + 0.05) > 4.5 and columns.max() < 0.96 * 640  # WCAG's contrast for any text.


def test_a_long_title_fits_and_a_letter_without_a_font_is_named():
    notes = []
    for text in ("A very long name " * 11, "W" * 200, "\U000e0fff\U0001fae8", " "):
        assert Lettering(None, notes.append).set(text, 40, 300, "#ffffff").width <= 302
    assert all("\U0001fae8" in note for note in notes)


def test_shapes_and_prores_keep_the_photos_colours(listed):
    write_image(listed / "photos/6 front.jpg", np.full((320, 480, 3), (200, 90, 40), np.uint8))
    pipeline.edit(listed, wishes={"titles": False})
    change_board(listed, lambda board: board.update(shots=[{"photo": "6 front.jpg", "seconds": 1}]))
    made = pipeline.export(listed, shapes=["16:9", "9:16", "1:1"], resolution=144, codec="prores")
    files = [Path(made.folder, film.file) for film in made.films] + [listed / pipeline.media(listed).shots[0].file]
    assert [decode(file)[0].shape[1::-1] for file in files] == [(256, 144), (144, 256), (144, 144), (192, 108)]
    for file in files:
        with av.open(file) as container:
            pixels = next(container.decode(video=0)).to_ndarray(format="rgb48le") / 257
        assert np.abs(pixels - read_image(listed / "photos/6 front.jpg")[0, 0]).max() < 2
    with av.open(files[0]) as container:
        assert (container.streams.video[0].codec_context.name, container.streams.video[0].profile) == ("prores", "HQ")


def test_a_tall_film_of_splats_is_rendered_with_a_lens_of_its_own(project):
    pipeline.path(project, seconds=1, fps=6, size=(160, 96), method="spline")
    made, path = pipeline.export(project, shapes=["9:16"], resolution=90), pipeline.read_path(project)
    camera = cameras_for(path, (90, 160), Project.open(project))[3]
    assert camera.lens[1] < 0.9 * path.cameras((90, 160))[3].lens[1]
    assert cv2.PSNR(decode(Path(made.folder, made.films[0].file))[3], pipeline.preview(project, camera) * 1.0) > 28


def test_an_artists_objects_are_laid_over_the_splats_and_labelled(project):
    pipeline.path(project, seconds=1, fps=6, size=(160, 96), method="spline")
    (folder := project / "shots/tour/staging/80x48").mkdir(parents=True)
    Image.new("RGBA", (80, 48), (0, 0, 255, 255)).save(folder / "00002.png")
    pipeline.encode(project)
    assert [frame[60:, :, 2].mean() > 240 for frame in decode(project / "tour.mp4")] == [n == 2 for n in range(6)]
    assert "Virtually staged" in tags(project / "tour.mp4")["comment"]


def test_an_export_keeps_the_users_files_and_stays_out_of_the_projects(listed, tmp_path):
    two_shots(listed)
    (theirs := tmp_path / "out/tour-16x9-unbranded.mp4").parent.mkdir()
    theirs.write_text("mine")
    for _ in range(2):
        pipeline.export(listed, theirs.parent, resolution=64)
    assert [file.read_text() for file in theirs.parent.glob("*edited*")] == ["mine"]
    with pytest.raises(RoomreelError, match="project's own files"):
        pipeline.export(listed, listed / "photos")
    with pytest.raises(RoomreelError, match="--brand"):
        pipeline.export(listed, cuts=["branded"])
    (listed / "delivery").symlink_to(theirs.parent)
    with pytest.raises(RoomreelError, match="through a link"):
        pipeline.export(listed)


def test_a_timeline_without_its_library_is_refused_before_any_work(listed, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentimelineio", None)
    with pytest.raises(RoomreelError, match="pip install opentimelineio"):
        pipeline.export(listed, resolution=72, timeline=True)
    assert not (listed / "delivery").exists()


@pytest.fixture
def timeline_file(listed, tmp_path):
    pipeline.edit(listed, wishes={"fps": 29.97, "seconds": 11, "music": tone(tmp_path / "music.wav", 4, 200)})
    change_board(listed, lambda board: board["shots"].append({"photo": "5 kitchen.jpg", "seconds": 1, "dissolve": 0}))
    change_board(listed, lambda board: board["shots"][1].update(dissolve=0.3))
    made = pipeline.export(listed, resolution=72, timeline=True)
    return Path(made.folder, made.timeline)


def test_the_timeline_reads_back_with_every_cut_on_its_frame(listed, timeline_file):
    edit, read = pipeline.edit(listed), otio.adapters.read_from_file(str(timeline_file))
    film, (pictures,), (music,) = (
        decode(listed / "delivery/tour-16x9-unbranded.mp4"),
        read.video_tracks(),
        read.audio_tracks(),
    )
    assert pictures.duration().value == music.duration().value == len(film)
    assert read.duration().rate == 30000 / 1001
    for clip, (_, first, last) in zip(pictures.find_clips(), edit.cuts(), strict=True):
        placed, own = clip.range_in_parent(), clip.source_range
        assert (round(placed.start_time.value), round(placed.end_time_exclusive().value)) == (first, last)
        frames, start = decode(url2pathname(urlparse(clip.media_reference.target_url).path)), int(own.start_time.value)
        assert len(frames) == clip.available_range().duration.value
        assert min(start, len(frames) - own.end_time_exclusive().value) >= 30
        errors = [np.abs(frame - film[first + 12])[:30].mean() for frame in frames]
        assert np.argmin(errors) == pytest.approx(start + 12, abs=1)
    assert read_sound(timeline_file.with_name("music.wav"), 99).shape[1] == round(len(film) * 1601.6)


@pytest.mark.skipif(not BLENDER.exists(), reason="needs the bpy 5 environment of build.py")
def test_blender_imports_the_timeline_with_every_cut_on_its_frame(listed, timeline_file):
    edit = pipeline.edit(listed)
    probes = [edit.starts[2] + 5, edit.starts[2] + 13, edit.starts[3] - 1, edit.starts[3]]
    output = subprocess.run([BLENDER, "-c", IMPORT, timeline_file, *map(str, probes)], capture_output=True, text=True)
    assert "RESULT" in output.stdout, output.stderr
    fps, strips = json.loads(output.stdout.partition("RESULT")[2].splitlines()[0])
    spans = {kind: sorted(strip[1:] for strip in strips if strip[0] == kind) for kind in ("MOVIE", "CROSS", "SOUND")}
    placed = list(zip(edit.fades(), edit.starts, strict=True))
    assert fps == pytest.approx(29.97, abs=0.001)
    assert spans["MOVIE"] == [[at + fade_in, at + len(shot) - fade_out] for (shot, fade_in, fade_out), at in placed]
    assert spans["CROSS"] == [[at, at + fade_in] for (_, fade_in, _), at in placed if fade_in]
    assert spans["SOUND"] == [[0, edit.frames]]
    film = decode(listed / "delivery/tour-16x9-unbranded.mp4")
    for frame in probes:
        assert np.abs(read_image(Path(f"{timeline_file}-{frame}.png"), (128, 72)) - film[frame])[:36].mean() < 9


def test_an_edit_that_an_artist_changed_is_delivered_with_its_labels(listed, tmp_path):
    change_board(listed, lambda board: board.update(staged={"3 bedroom.jpg": "1 bathroom.jpg"}, titles=False))
    media = {shot.id: shot for shot in pipeline.media(listed).shots}
    cut = [("3-bedroom", -5, 20, 0), ("6-front", 10, 30, 20), ("6-front", 0, 8, 45)]
    timeline = pipeline.recut(listed, [dict(zip(("id", "start", "end", "at"), row, strict=True)) for row in cut])
    assert [(shot.dissolve, shot.gap) for shot in timeline.shots] == [(0, 0), (5, 0), (0, 5)]
    assert pipeline.encode(listed).frames == 53
    film, front = decode(listed / "tour.mp4"), decode(listed / media["6-front"].file)
    assert np.argmin([np.abs(frame - film[30]).mean() for frame in front]) == 20 - media["6-front"].first
    assert film[42].max() < 3

    notes = []
    (tmp_path / "spool").mkdir()
    for number in range(53):
        grey, alpha = (255, 4 * number) if number % 2 else (4 * number, 255)
        Image.new("RGBA", (192, 108), (grey, grey, grey, alpha)).save(tmp_path / f"spool/{number:06d}.tif")
    master = pipeline.master(listed, tmp_path / "spool", tmp_path / "final.mp4", frames=53, size=(192, 108))
    assert [round(frame.mean() / 4) for frame in decode(master.file)] == list(range(53))
    assert "0.0-2.5 s: Virtually staged" in tags(master.file)["comment"]
    assert (tmp_path / "final-originals/1 bathroom.jpg").exists()
    assert len(pipeline.edit(listed, uncut=True, progress=Progress(on_note=notes.append)).shots) == 5
    assert not any("Kept" in note for note in notes)
    with pytest.raises(RoomreelError, match="within another"):
        pipeline.recut(listed, [{"id": "6-front", "start": 0, "end": n, "at": 50 - n} for n in (50, 5, 20)])


def test_a_home_has_a_headline_of_its_own_with_or_without_a_kit(listed, tmp_path):
    def first_frame_and_title(**wishes):
        pipeline.edit(listed, wishes={"fps": 2, "titles": False} | wishes)
        films = pipeline.export(listed, resolution=64).films
        return [(decode(file := listed / "delivery" / one.file)[0], tags(file).get("title")) for one in films]

    [(bare, _)], [(headed, title)] = first_frame_and_title(), first_frame_and_title(headline="12 Elm Row")
    assert (title, np.abs(headed - bare).max() > 60) == ("12 Elm Row", True)
    (kit := tmp_path / "kit.json").write_text('{"name": "Oak Homes", "headline": "For sale"}')
    assert [title for _, title in first_frame_and_title(brand=kit)] == ["12 Elm Row"] * 2
    branded, unbranded = first_frame_and_title(headline="New from Oak Homes")
    assert (branded[1], unbranded[1]) == ("New from Oak Homes", None)
    np.testing.assert_array_equal(unbranded[0], bare)
    [(plain, _)] = first_frame_and_title(headline="", brand=None)
    np.testing.assert_array_equal(plain, bare)
    assert "Oak Homes" in (listed / "brand/brand.edited-1.json").read_text()
