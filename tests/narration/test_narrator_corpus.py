"""Reading tours as agencies keep them, with real speech through real Whisper, and nothing private left."""

import numpy as np
import pytest
from narrator_support import pictures, write_video
from piper_tts import PiperVoice, SynthesisConfig

from roomreel.core.errors import RoomreelError
from roomreel.core.images import write_image
from roomreel.core.models import hub_file
from roomreel.core.progress import Progress
from roomreel.narration.spatial.corpus import read_examples
from roomreel.narration.spatial.recipe import Recipe
from roomreel.narration.spatial.scrubbing import Scrubber
from roomreel.narration.spatial.tours import list_tours

TEXT = "The café-style kitchen has oak floors.\nIt opens to the hall."


@pytest.fixture(scope="module")
def scrubber():
    return Scrubber()


def read(folder, scrub=False, frames=4):
    notes, output = [], folder / "narrator"
    progress, recipe = Progress(on_note=notes.append), Recipe(base="", frames=frames, side=64)
    examples = read_examples(list_tours(folder, output, progress), output, recipe, scrub, "cpu", progress)
    return {example.name: example for example in examples}, notes


def album(folder, count=3):
    for frame, pixels in enumerate(pictures(count)):
        write_image(folder / f"{frame}.png", pixels)
    return folder


@pytest.mark.parametrize(
    "private",
    [
        "Your host today is Priya Raman.",
        "Ask for Dr. Okafor at the desk.",
        "hello everyone i'm dana and welcome in.",
        "the owner mary wilson has lived here for years.",
        "The number is 5,550,199.",
        "Follow @homes for more.",
        "Welcome to 42 Elm St. in the old town.",
        "it stands at twelve oak tree lane.",
        "You will find it on Maple Avenue.",
        "Write to us at SW1A 1AA.",
        "The number is (555) 010-0199.",
        "Dial +44 20 7946 0958 for a viewing.",
        "It is five five five, oh one double four.",
        "Try five fifty-five, zero one, ninety-nine.",
        "The number is 555. 0199.",
        "Write to sales@example.com today.",
        "That is sales at example dot com.",
    ],
)
def test_a_private_sentence_goes_and_its_neighbours_stay(scrubber, private):
    text, dropped = scrubber.scrub(f"The hall is wide. {private} The stairs are oak.")
    assert text == "The hall is wide. The stairs are oak." and dropped


def test_talk_of_the_home_stays(scrubber):
    text = (
        "Built in 1928, it has 3 bedrooms, two baths and 1,850 square feet. It was rebuilt in 2019-2020.\n\n"
        "## Master Bedroom\nIt is 12.5 - 14.25 feet wide. "
        "The Juliet balcony faces south, and a Jack and Jill bathroom has Carrara marble. "
        "One door leads the way to a two car drive. The den is 12 by 14 feet, with French doors."
    )
    assert scrubber.scrub(text) == (text, 0)


def test_speech_with_no_full_stops_loses_only_a_part(scrubber):
    text, _ = scrubber.scrub("the hall is wide and bright " * 20 + "ring 555 0199")
    assert text.count("hall") == 20 and "555" not in text


def test_a_video_is_transcribed_once_with_nothing_private(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMREEL_SPEECH_MODEL", "openai/whisper-tiny")
    files = [
        hub_file("rhasspy/piper-voices", f"en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx{end}")
        for end in ("", ".json")
    ]
    speech = (
        "This is Sarah Johnson, at forty two Maple Street.",
        "The kitchen has a large window and a wooden floor.",
        "The number is five five five, zero one nine nine.",
        "Upstairs there is a bright bedroom.",
    )
    voice, steady = PiperVoice.load(*files), SynthesisConfig(noise_scale=0, noise_w_scale=0)
    said = [chunk.audio_float_array for chunk in voice.synthesize(" ".join(speech), steady)]
    # The last sentence falls after Whisper's first 30 seconds.
    sound = np.concatenate([np.pad(part, (0, 22_050 * pause)) for part, pause in zip(said, (1, 1, 22, 0), strict=True)])
    write_video(tmp_path / "42 Maple Street.MP4", 36, sound)
    write_video(tmp_path / "silent.mp4", 2)

    examples, notes = read(tmp_path)
    (example,) = examples.values()
    text = example.answer.lower()
    assert "kitchen has a large window" in text and "upstairs there is" in text
    assert not any(word in text for word in ("sarah", "johnson", "maple", "42", "55", "five"))
    assert [pixels.mean() for pixels in example.pictures] == pytest.approx([32, 96, 160, 224], abs=8)
    assert example.poses == [None] * 4 and any("Left out" in note and "silent.mp4" in note for note in notes)

    (kept,) = (file for file in (tmp_path / "narrator" / "transcripts").iterdir() if file.read_text().strip())
    assert kept.read_text().strip() == example.answer and "Maple" not in kept.name
    kept.write_text(TEXT, encoding="utf-8")
    assert read(tmp_path)[0][example.name].answer == TEXT


def test_projects_photos_and_videos_find_their_texts(project):
    folder = project.parent
    (project / "listing.md").write_text(TEXT, encoding="utf-8")
    write_video(project / "tour.mp4", 1)
    (album(folder / "flat 1.5", 2) / "0.png").write_bytes(b"damaged")
    (folder / "Flat 1.5.TXT").write_bytes(b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode() + b"\r\n")
    (folder / "._Flat 1.5.TXT").write_bytes(b"\0")
    write_video(folder / "walk.mov", 2)
    (folder / "walk.txt").write_text(TEXT.replace("é", "e\u0301"), encoding="utf-8")
    album(folder / "wordless")
    examples, notes = read(folder)
    assert {example.answer for example in examples.values()} == {TEXT}
    shapes = {name: (len(e.pictures), sum(pose is not None for pose in e.poses)) for name, e in examples.items()}
    assert shapes == {project.name: (4, 4), "flat 1.5": (1, 0), "walk.mov": (4, 0)}
    assert [pose[0, 3] for pose in examples[project.name].poses] == pytest.approx([-0.8, -0.2, 0.25, 0.85])
    assert len(notes) == 2 and "wordless" in notes[0] and "0.png" in notes[1]


def test_written_texts_are_scrubbed_too(tmp_path):
    (album(tmp_path / "flat") / "text.txt").write_text(f"{TEXT} Viewings: 020 7946 0958.", encoding="utf-8")
    assert read(tmp_path, scrub=True)[0]["flat"].answer == TEXT


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("flat/other.txt", b"More words.", "both for one home"),
        ("flat/text.txt", "Text".encode("utf-16"), "not UTF-8"),
        ("flat/text.txt", b"a" * 200_001, "over the limit"),
        ("flat/poses.txt", b"0 0 0 0 0 0 0 1\n1 1 0 0 0 0 0 1", "2 poses for 3 photos"),
        ("walk.mp4", b"damaged", "cannot be decoded"),
        ("project.json", b"{}", "is one tour"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tours_name_their_fault(tmp_path, name, content, cause):
    (album(tmp_path / "flat") / "text.txt").write_text(TEXT, encoding="utf-8")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RoomreelError, match=cause):
        read(tmp_path)
