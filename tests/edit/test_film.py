import json
import shutil
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from edit_support import decode
from hypothesis import given
from hypothesis import strategies as st

from roomreel import pipeline
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.edit.delivery.video import write_h264
from roomreel.edit.timeline import Shot, Timeline


@pytest.fixture
def edited(project):
    pipeline.path(project, seconds=2, fps=15, size=(160, 96))
    pipeline.write_path(project, "tour", replace(pipeline.read_path(project), cuts=(18,)))
    pipeline.edit(project, name="tour")
    return project


def change_timeline(project, change):
    change(saved := json.loads((project / "tour.json").read_text()))
    (project / "tour.json").write_text("\ufeff" + json.dumps(saved), encoding="utf-8")


def test_the_film_is_tagged_and_really_is_bt709(tmp_path):
    red = np.tile(np.uint8([200, 30, 60]), (64, 64, 1))
    write_h264(film := tmp_path / "a.mp4", [red] * 3, (64, 64), 29.97)
    with av.open(film) as container:
        stream = container.streams.video[0]
        codec, planes = stream.codec_context, next(container.decode(stream)).to_ndarray()
        assert (codec.name, codec.profile, codec.pix_fmt) == ("h264", "High", "yuv420p")
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 1, 1)
        assert (stream.average_rate, stream.frames) == (Fraction(30000, 1001), 3)
    assert planes[0, 0] == pytest.approx(16 + 219 / 255 * (red[0, 0] @ [0.2126, 0.7152, 0.0722]), abs=1)
    assert np.abs(decode(film)[0] - red).max() <= 3
    assert film.read_bytes().index(b"moov") < film.read_bytes().index(b"mdat")  # It starts before it has all loaded.


def test_the_film_plays_the_shots_and_their_dissolve(edited):
    assert pipeline.encode(edited).frames == 26
    film, frames = decode(edited / "tour.mp4"), [read_image(f) for f in sorted((edited / "shots/tour").glob("*.png"))]
    expected = {0: frames[0], 13: frames[13], 15: 0.6 * frames[15] + 0.4 * frames[19], 25: frames[29]}
    assert len(film) == 26
    for number, picture in expected.items():
        assert np.abs((film[number] - picture).mean(axis=2)).mean() < 3


def test_the_users_trims_are_played_and_outlive_a_rebuild(edited):
    change_timeline(edited, lambda saved: saved["shots"][0].update(start=10))
    assert pipeline.edit(edited).shots[0].start == 10
    assert pipeline.encode(edited).frames == len(decode(edited / "tour.mp4")) == 16
    assert not (edited / "shots/tour/00009.png").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"end": 99, "bounds": None}, "past the 30 frames"),
        ({"start": 30}, "does not end after"),
        ({"dissolve": 13}, "shorter than its dissolves"),
        ({"id": "tour-1"}, "same id"),
        ({"path": "../../x"}, "shots.1.path"),
        ({"disolve": 3}, "disolve"),
    ],
)
def test_a_wrong_edit_is_explained(edited, change, message):
    change_timeline(edited, lambda saved: saved["shots"][1].update(change))
    with pytest.raises(RoomreelError, match=rf"tour\.json.*{message}"):
        pipeline.encode(edited)


def test_cancelling_an_encode_leaves_the_last_film(edited):
    pipeline.encode(edited)
    before, updates = (edited / "tour.mp4").read_bytes(), []
    change_timeline(edited, lambda saved: saved["shots"].pop())
    with pytest.raises(Cancelled):
        pipeline.encode(edited, progress=Progress(updates.append, is_cancelled=lambda: len(updates) > 5))
    assert (edited / "tour.mp4").read_bytes() == before
    assert not list(edited.rglob(".partial*"))


@given(st.lists(st.tuples(st.integers(8, 40), st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=6))
def test_every_frame_plays_once_and_the_cuts_tile_the_film(rows):
    shots = [
        Shot(id=f"s{k}", kind="photo", photos=["a"], start=-2, end=length - 2, dissolve=dissolve, gap=gap)
        for k, (length, dissolve, gap) in enumerate(rows)
    ]
    timeline = Timeline(fps=30, size=(32, 32), shots=shots)
    layers = list(timeline.layers())
    played = [(shot.id, frame) for layer in layers for shot, frame, _ in layer]
    assert sorted(played) == [(shot.id, frame) for shot in shots for frame in range(shot.start, shot.end)]
    assert [sum(weight for *_, weight in layer) for layer in layers] == pytest.approx(
        [min(len(one), 1) for one in layers]
    )
    assert sum(last - first + shot.gap for shot, first, last in timeline.cuts()) == timeline.frames == len(layers)
    for shot, first, last in timeline.cuts():
        assert all(any(own is shot and weight >= 0.5 for own, _, weight in layer) for layer in layers[first:last])


def test_a_new_path_is_played_whole(edited):
    pipeline.path(edited, seconds=3, fps=12, size=(64, 48))
    assert pipeline.encode(edited).frames == 36
    assert decode(edited / "tour.mp4")[0].shape == (48, 64, 3)


def test_a_film_is_the_same_from_new_frames_and_from_their_files(edited):
    change_timeline(edited, lambda saved: saved["shots"][1].update(start=12))  # Some frames play twice.
    pipeline.encode(edited)
    first = (film := edited / "tour.mp4").read_bytes()
    film.unlink()
    shutil.rmtree(edited / "cache")
    pipeline.encode(edited)
    assert film.read_bytes() == first


def test_only_a_changed_picture_makes_a_new_film(edited):
    pipeline.encode(edited)
    made, frame = (edited / "tour.mp4").stat().st_mtime_ns, edited / "shots/tour/00003.png"
    frame.unlink()
    pipeline.encode(edited)
    assert frame.exists()
    assert (edited / "tour.mp4").stat().st_mtime_ns == made
    write_image(frame, np.zeros((96, 160, 3), np.uint8))
    pipeline.encode(edited)
    assert decode(edited / "tour.mp4")[3].mean() < 3
    frame.unlink()
    pipeline.encode(edited)
    assert decode(edited / "tour.mp4")[3].mean() > 50


def test_a_cancelled_film_keeps_the_frames_that_it_rendered(edited):
    updates = []
    with pytest.raises(Cancelled):
        pipeline.encode(edited, progress=Progress(updates.append, is_cancelled=lambda: len(updates) == 9))
    assert pipeline.render(edited).reused == sum(update.task == "Rendering the film" for update in updates) > 5


def test_a_long_film_needs_no_more_memory_than_a_short_one(project):
    def peaks(frames):
        """The process's largest size while it renders the film, and while it encodes it again from the files."""
        pipeline.path(project, seconds=frames / 30, size=(480, 270), method="spline")
        pipeline.edit(project)
        for _ in range(2):
            sizes.clear()
            pipeline.encode(project, progress=Progress(lambda _: sizes.append(psutil.Process().memory_info().rss)))
            (project / "tour.mp4").unlink()
            shutil.rmtree(project / "cache")
            yield max(sizes)

    sizes = []
    short, long = max(peaks(60)), max(peaks(360))
    assert long - short < 0.2 * 300 * 480 * 270 * 3  # A fifth of what the added frames would take.
