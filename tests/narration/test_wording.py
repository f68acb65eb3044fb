"""What the writer may say, and the files that carry it."""

import html

import av
import numpy as np
import pysubs2
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from narrator_support import pictures, save_tiny_qwen
from PIL import Image

from roomreel.core.errors import Cancelled
from roomreel.core.progress import SILENT, Progress
from roomreel.narration import texts
from roomreel.narration.claims import Claim
from roomreel.narration.drafts import write_drafts
from roomreel.narration.grammar import followers
from roomreel.narration.home import Home, Room, Span
from roomreel.narration.loading import load_vlm
from roomreel.narration.script import Cue
from roomreel.narration.witness import Witness
from roomreel.narration.wording import Notes, listed, stated

NOTES = Notes(("a vanity", "twin sinks", "wood flooring"), "the bathroom")
AWKWARD = '<b>Big</b> {\\an8} %s "room" \\N --> & \N{HOUSE BUILDING}'


@pytest.mark.parametrize(
    "sentence",
    [
        "The bathroom has a vanity and a fireplace.",
        "The bathroom has wood sinks.",
        "The bathroom has twin sinks in 12 square metres.",
        "The bathroom is perfect for families.",
        "The bathroom has no wood flooring.",
    ],
)
def test_the_check_refuses_what_is_not_in_the_notes(sentence):
    assert stated(sentence, NOTES.phrases) is stated(sentence, NOTES.phrases, styled=True) is None


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        ("the bathroom|pairs|a vanity|with|twin sinks|and|wood flooring|.", True),
        ("a vanity|,|twin sinks|and|wood flooring|complete|the bathroom|.", True),
        ("the bathroom|has|a vanity|with|twin sinks", False),
        ("the bathroom|has|twin sinks|in|a vanity", False),
        ("the bathroom|has|a vanity|,|twin sinks|.", False),
        ("a vanity|and|twin sinks|completes", False),
        ("there is|twin sinks", False),
        ("a vanity|and|twin sinks|in|the bathroom|completes", False),
    ],
)
def test_grammar(words, allowed):
    words = words.split("|")
    assert all(word in followers(words[:n], NOTES) for n, word in enumerate(words)) == allowed


def test_also_does_not_come_between_a_verb_and_its_number():
    notes = Notes(("bedside lighting", "curtains"))
    assert followers(["there are", "also"], notes) == ["curtains"]
    assert followers(["there is", "also"], notes) == ["bedside lighting"]
    assert followers(["there are"], Notes(("carpet",))) == []


def test_writing_stops_between_sentences_and_tells_a_second_bedroom_from_the_first():
    rooms, asked = [Room(id=name, name="Bedroom", kind="bedroom", photos=["b.jpg"]) for name in "ab"], []
    claims = {room.id: [Claim(phrase=phrase) for phrase in NOTES.claims] for room in rooms}
    drafts = write_drafts(rooms, claims, {}, None, None, SILENT)
    assert [drafts.rooms[name][-1].text for name in "ab"] == ["The bedroom.", "This bedroom."]

    def write(notes, *_):
        asked.append(notes)
        return [listed(notes)]

    with pytest.raises(Cancelled):
        write_drafts(rooms, claims, {}, write, None, Progress(is_cancelled=lambda: bool(asked)))
    assert len(asked) == 1


@given(st.data(), st.sampled_from([NOTES, Notes(NOTES.claims[1:]), Notes(("a fan",), "the den", "upstairs")]))
def test_whatever_the_writer_can_finish_says_each_note_once_and_no_more(data, notes):
    words = []
    while "." not in words and (options := followers(words, notes)):
        words.append(data.draw(st.sampled_from(options)))
        assert len(words) < 20
    assume("." in words)
    assert sorted(stated(" ".join(words), notes.phrases)) == sorted(notes.phrases)


def test_a_trained_narrator_keeps_its_style_and_loses_its_inventions():
    room = Room(id="b", name="Bathroom", kind="bathroom", photos=["b.jpg"])
    text = (
        "Let's step into this lovely bathroom, boasting twin sinks! Relax in the sauna. You'll love the vanity. It has"
    )
    claims = {"b": [Claim(phrase=phrase) for phrase in NOTES.claims]}
    drafts = write_drafts([room], claims, {}, None, lambda room, notes: text, SILENT)
    assert texts.summary(drafts, Home(rooms=[room]), [Span(room="b", start=0, end=9)]) == (
        "Let's step into this lovely bathroom, boasting twin sinks! You'll love the vanity.\n"
    )


@pytest.mark.parametrize("family", ["Qwen2VL", "Qwen3VL"])
def test_questions_asked_together_get_the_answers_that_they_would_alone(tmp_path, family):
    save_tiny_qwen(tmp_path, family)
    model, processor = load_vlm(str(tmp_path), "cpu")
    picture, questions = pictures(1)[0], ["Is it?", "Is there a rather long question here?"]
    together = Witness(model.float(), processor).answer(picture, [(question, ["yes"]) for question in questions])
    tokens = sorted({processor.tokenizer.encode(opening)[0] for opening in ("y", "Y", " ")})
    for question, answer in zip(questions, together, strict=True):
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}
        prompt = processor.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
        with torch.inference_mode():
            logits = model(**processor(text=[prompt], images=[Image.fromarray(picture)], return_tensors="pt")).logits
        assert np.isclose(answer[0], logits[0, -1].softmax(0)[tokens].sum(), rtol=1e-3)


def test_a_player_shows_awkward_text_as_it_is(tmp_path):
    cues = [Cue(start=1, end=3, text=AWKWARD)]
    (file := tmp_path / "captions.srt").write_text(texts.srt(cues), encoding="utf-8")
    with av.open(file) as container:
        (shown,) = (one.ass.decode() for packet in container.demux() for one in packet.decode())
    assert "{\\b1}" not in shown and "{\\an8}" not in shown
    assert shown.replace("\N{WORD JOINER}", "").endswith(AWKWARD)
    vtt = texts.vtt(cues)
    assert "<b>" not in vtt and vtt.count("-->") == 1
    assert AWKWARD in html.unescape(vtt).replace("\N{WORD JOINER}", "")


@given(st.lists(st.text("abcdefg.,", min_size=1, max_size=14), min_size=1, max_size=60))
def test_captions_hold_every_word_in_two_short_lines_within_the_cue(words):
    cues = [Cue(start=2, end=40, text=" ".join(words))]
    for captions in map(pysubs2.SSAFile.from_string, (texts.srt(cues), texts.vtt(cues))):
        screens = [caption.plaintext.splitlines() for caption in captions]
        assert " ".join(line for screen in screens for line in screen).split() == words
        assert all(len(screen) <= 2 and max(map(len, screen)) <= 42 for screen in screens)
        assert (captions[0].start, captions[-1].end) == (2000, 40_000)
