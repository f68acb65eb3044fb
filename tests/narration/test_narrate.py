"""`narrate` and `speak`, with the real default models and without any."""

import json
import re
import shutil
import wave

import numpy as np
import pytest
from pyloudnorm import Meter

from roomreel import pipeline
from roomreel.cli.main import main
from roomreel.core.errors import RoomreelError
from roomreel.core.models import hub_file
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.moments import moments
from roomreel.edit.timeline import Shot
from roomreel.narration.models import Models
from roomreel.narration.spatial.transcription import Transcriber

MODELS = "ROOMREEL_ROOM_MODEL", "ROOMREEL_VISION_MODEL", "ROOMREEL_WRITER_MODEL"


def photos_named(folder, **numbers):
    folder.mkdir()
    for name, number in numbers.items():
        shutil.copyfile(pipeline.SAMPLE_PHOTOS / f"{number:04}.jpg", folder / f"{name}.jpg")
    return folder


def script_of(project):
    return json.loads((project / "narration/script.json").read_text(encoding="utf-8-sig"))


def sound_of(project):
    with wave.open(str(project / "narration/voice.wav")) as track:
        assert (track.getnchannels(), track.getframerate()) == (1, 48_000)
        return np.frombuffer(track.readframes(track.getnframes()), np.int16) / 32768


@pytest.fixture
def named(tmp_path, monkeypatch):
    """A project narrated from its file names, with a voice and no other model."""
    for setting in MODELS:
        monkeypatch.setenv(setting, "")
    monkeypatch.delenv("ROOMREEL_VOICE", raising=False)
    photos = photos_named(tmp_path / "photos", **{"Lounge": 5, "Kitchen - gas hob": 37, "Guest bedroom": 68})
    (facts := tmp_path / "facts.txt").write_text("Built in 1920\nLounge: <b>faces</b> *south*\n")
    made = pipeline.narrate(photos, project := tmp_path / "Séjour (2)", facts=facts)
    assert made.missing == ["The rooms are not described: ROOMREEL_ROOM_MODEL is empty"]
    return project


def test_the_default_models_say_what_is_there(tmp_path, monkeypatch, capsys):
    for setting in (*MODELS, "ROOMREEL_VOICE"):
        monkeypatch.delenv(setting, raising=False)
    photos, project = photos_named(tmp_path / "photos", a=88, b=5), tmp_path / "project"
    assert main(["narrate", str(photos), "-o", str(project), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["missing"] == []
    cues = {cue["room"]: cue for cue in script_of(project)["cues"]}
    assert {room: cue["photos"] for room, cue in cues.items()} == {"Living room": ["b.jpg"], "Bathroom": ["a.jpg"]}
    seen = json.loads((project / "narration/claims.json").read_text())["rooms"]
    summary = (project / "narration/summary.md").read_text().lower()
    assert all(sum(claim["phrase"] in summary for claim in claims) >= 3 for claims in seen.values())
    assert "bathtub" in cues["Bathroom"]["text"] and not re.search("fireplace|shower|fan|:", summary)

    for name in ("claims.json", "drafts.json"):  # As after a stop: what the models answered is not asked again.
        (project / "narration" / name).unlink()
    with monkeypatch.context() as patch:
        for model in ("likeness", "witness", "author"):
            patch.delattr(Models, model)
        pipeline.narrate(project)
    assert (project / "narration/summary.md").read_text().lower() == summary

    monkeypatch.setenv("ROOMREEL_SPEECH_MODEL", "openai/whisper-tiny")
    heard = Transcriber("cpu").transcribe(project / "narration/voice.wav", SILENT).lower()
    said = re.findall(r"[a-z]+", " ".join(cue["text"] for cue in cues.values()).lower())
    assert np.mean([word in heard for word in said]) > 0.8


def test_the_users_names_and_facts_are_spoken_in_their_rooms(named):
    cues, sound = script_of(named)["cues"], sound_of(named)
    assert [cue["room"] for cue in cues] == ["Lounge", "Kitchen", "Guest bedroom"]
    assert "<b>faces</b> *south*" in cues[0]["text"] and "Gas hob." in cues[1]["text"]
    summary = (named / "narration/summary.md").read_text()
    assert summary.startswith("Built in 1920.\n") and r"\<b\>faces\</b\> \*south\*" in summary
    assert (named / "narration/chapters.txt").read_text().startswith("0:00 Lounge\n0:0")
    assert abs(Meter(48_000).integrated_loudness(sound) + 16) < 1 and abs(sound).max() < 0.85
    spoken = np.zeros(len(sound), bool)
    for cue in cues:
        spoken[own := slice(round(cue["start"] * 48_000), round(cue["end"] * 48_000))] = True
        assert sound[own].std() > 0.03
    assert not sound[~spoken].any()


def test_an_edited_script_is_kept_spoken_again_and_moved_with_its_room(named):
    script, before = script_of(named), sound_of(named)
    script["cues"][1]["text"] = "My own words about the kitchen."
    (named / "narration/script.json").write_text("\ufeff" + json.dumps(script), encoding="utf-8")
    pipeline.narrate(named)
    assert script_of(named)["cues"][1]["text"] == "My own words about the kitchen."
    assert "My own words" in (named / "narration/captions.srt").read_text()
    assert not np.array_equal(sound_of(named), before)

    pipeline.edit(named, wishes={"leave_out": ["Lounge"]})
    pipeline.speak(named)
    moved = script_of(named)
    assert moved["cues"][0]["text"].startswith("My own") and moved["cues"][0]["start"] < 1
    assert [old["cue"]["room"] for old in moved["unused"]] == ["Lounge"]
    assert not any("faces" in (named / "narration" / name).read_text() for name in ("captions.srt", "summary.md"))


def test_a_renamed_room_keeps_its_name_when_photos_come_and_go(named, tmp_path):
    file = named / "narration/rooms.json"
    file.write_text(file.read_text().replace('"Guest bedroom"', '"Nursery"'))
    for number, name in enumerate(("Bathroom", "Guest bedroom 2", "Main bedroom"), 60):
        shutil.copyfile(pipeline.SAMPLE_PHOTOS / f"{number:04}.jpg", tmp_path / "photos" / f"{name}.jpg")
        pipeline.narrate(tmp_path / "photos", named)
    rooms = {room["name"]: len(room["photos"]) for room in json.loads(file.read_text())["rooms"]}
    assert rooms == {"Lounge": 1, "Kitchen": 1, "Nursery": 2, "Bathroom": 1, "Main bedroom": 1}
    assert "Nursery" in [cue["room"] for cue in script_of(named)["cues"]]


def test_what_a_left_out_photo_told_is_no_longer_said(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMREEL_VOICE", "")
    photos = photos_named(tmp_path / "photos", **{"Main kitchen": 37, "Main kitchen - hidden safe": 36})
    pipeline.narrate(photos, project := tmp_path / "project")
    assert "Hidden safe" in script_of(project)["cues"][0]["text"]
    pipeline.edit(project, wishes={"leave_out": ["Main kitchen - hidden safe.jpg"], "size": (128, 72)})
    pipeline.encode(project)
    assert not any("safe" in (project / "narration" / name).read_text() for name in ("captions.srt", "summary.md"))


def test_a_shot_that_is_made_long_has_its_words_spread_over_it(named):
    board = json.loads((file := named / "storyboard.json").read_text())
    board["shots"][0]["seconds"] = 30
    file.write_text(json.dumps(board))
    pipeline.edit(named)
    pipeline.speak(named)
    cues = [cue for cue in script_of(named)["cues"] if cue["room"] == "Lounge"]
    assert [round(cue["start"]) for cue in cues] == [0, 10, 20] and cues[2]["text"] == "Built in 1920."


def test_a_path_shows_each_photo_as_it_passes_it(project):
    pipeline.path(project, method="spline", size=(64, 36))
    timeline, material = pipeline.edit(project, name="tour"), Material(Project.open(project), SILENT)
    shots = [Shot(id="all", kind="reconstructed", path="tour", start=0, end=len(material.path("tour")), gap=300)]
    timeline = timeline.model_copy(update={"shots": shots})
    (early,), (late,) = (moments(material, timeline, name) for name in ("04.jpg", "09.jpg"))
    assert 10 < early < late < timeline.frames / 30 and not list(moments(material, timeline, "other.jpg"))


def test_too_many_words_are_all_spoken_with_a_note_and_bad_cues_change_nothing(named):
    notes, first = [], script_of(named)["cues"][0]
    long = {
        "id": first["id"],
        "start": 0.312,
        "end": 2,
        "text": "This sentence cannot be said in two seconds by anyone at all.",
    }
    pipeline.speak(named, cues=[long], progress=Progress(on_note=notes.append))
    assert any("at 0.3 s runs" in note for note in notes) and len(sound_of(named)) > 2.5 * 48_000
    kept = script_of(named)
    assert kept["cues"][0]["photos"] == first["photos"]
    with pytest.raises(RoomreelError, match="does not end after it starts"):
        pipeline.speak(named, cues=[{"start": 3, "end": 1, "text": "No"}])
    assert script_of(named) == kept


def test_no_voice_is_remembered_and_leaves_none_behind(named):
    assert not pipeline.speak(named, voice="none").missing
    pipeline.narrate(named)
    assert not (named / "narration/voice.wav").exists() and script_of(named)["cues"]


def test_a_voice_file_is_found_again_from_another_folder(named, tmp_path, monkeypatch):
    for suffix in (".onnx", ".onnx.json"):
        own = hub_file("rhasspy/piper-voices", f"en/en_US/ljspeech/medium/en_US-ljspeech-medium{suffix}")
        shutil.copyfile(own, tmp_path / f"mine{suffix}")
    monkeypatch.chdir(tmp_path)
    pipeline.speak(named, voice="mine.onnx")
    monkeypatch.chdir(named)
    assert not pipeline.speak(named, cues=[{"start": 1, "end": 3, "text": "New words."}]).missing


@pytest.mark.parametrize("option", ["--voice", "--narrator", "--facts"])
def test_a_wrong_name_is_one_message_and_loses_nothing(named, tmp_path, capsys, option):
    before = script_of(named)
    assert main(["narrate", str(named), option, str(tmp_path / "nothing")]) == 2
    assert "nothing" in capsys.readouterr().err and script_of(named) == before


def test_with_no_model_at_all_the_tour_is_still_made_and_says_what_is_missing(tmp_path, monkeypatch):
    for setting in (*MODELS, "ROOMREEL_VOICE"):
        monkeypatch.setenv(setting, str(tmp_path / "not-there"))
    made = pipeline.tour(photos_named(tmp_path / "photos", kitchen=37), tmp_path / "project", size=(128, 72))
    assert (tmp_path / "project/tour.mp4").exists()
    assert [line.partition(":")[0] for line in made.narration.missing] == [
        "The rooms are not described",
        "There is no voice",
    ]
