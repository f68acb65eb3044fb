"""Videos: which frames are taken, and that they come out upright and in sRGB."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from roomreel.capture import video
from roomreel.capture.ingest import ingest
from roomreel.capture.keyframes import pick_keyframes
from roomreel.capture.listing import list_source
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT


def wall(seed):
    random = np.random.default_rng(seed)
    layers = [cv2.resize(random.random((n, 8 * n, 3), np.float32), (1920, 240), interpolation=2) for n in (8, 40)]
    return np.clip(sum(layers) * 127, 0, 255).astype(np.uint8)


def pan(offsets, seed=0):
    whole = wall(seed)
    return [np.ascontiguousarray(whole[:, int(x) : int(x) + 320]) for x in offsets]


def write_video(file, pictures, times=None, rotation=0, stretch=1):
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "16"})
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.sample_aspect_ratio = Fraction(stretch)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round(1000 * (times[number] if times else number / 10)), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file


def picked(pictures):
    greys = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in pictures]
    return list(pick_keyframes(range(len(greys)), greys.__getitem__))


def read(source, tmp_path):
    return ingest(list_source(source), tmp_path / "frames", 1000, SILENT)


def test_keyframes_follow_the_motion_and_not_the_clock():
    shaking = 300 + 3 * np.sin(np.arange(60) * 2.0)
    offsets = np.concatenate([np.arange(0, 300, 3), shaking, np.arange(300, 900, 12)])
    gaps = np.diff([offsets[index] for _, index in picked(pan(offsets))])
    assert gaps.min() > 0.05 * 320
    assert gaps.max() < 0.16 * 320


def test_the_sharpest_frame_around_is_taken():
    pictures = [p if k % 4 == 0 else cv2.blur(p, (7, 1)) for k, p in enumerate(pan(np.arange(0, 480, 4)))]
    indices = [index for _, index in picked(pictures)]
    assert len(indices) >= 10
    assert all(index % 4 == 0 for index in indices[:-1])


def test_a_cut_starts_a_new_clip_and_black_is_skipped():
    black = [np.zeros((240, 320, 3), np.uint8)] * 3
    found = picked(black + pan(np.arange(0, 160, 8)) + pan(np.arange(0, 160, 8), seed=1))
    assert {cuts for cuts, _ in found} == {0, 1}
    assert all(cuts == (index >= 23) and index >= 3 for cuts, index in found)


@pytest.mark.parametrize("rotation", [0, 90, -90, 180])
def test_a_rotation_flag_is_followed(tmp_path, rotation):
    pictures = pan([0] + [40] * 2 + [60])
    file = write_video(tmp_path / "a.mp4", [np.rot90(p, -rotation // 90) for p in pictures], rotation=rotation)
    first = read_image(tmp_path / "frames" / read(file, tmp_path).frames[0].name)
    assert first.shape == pictures[0].shape
    assert np.abs(first.astype(int) - pictures[0]).mean() < 5


def test_a_variable_frame_rate_is_covered_evenly(tmp_path):
    times = [*np.arange(0, 3, 1 / 60), *np.arange(3, 6, 1 / 8)]
    frames = read(write_video(tmp_path / "a.mp4", pan(np.multiply(times, 80)), times), tmp_path).frames
    gaps = np.diff([float(frame.origin.rpartition(":")[2]) for frame in frames])
    assert len(frames) > 10
    assert 0.15 < gaps.min() < gaps.max() < 0.7


@pytest.mark.parametrize(("transfer", "grey", "white"), [(18, 0.436, 0.75), (16, 0.411, 0.58)])
def test_hdr_keeps_its_mid_grey_and_its_white(tmp_path, transfer, grey, white):
    """The signals are those of 18% grey and of diffuse white, at a white of 203 nits."""
    luma = np.repeat(64 + 876 * np.array([0, grey, white]), 32).round().astype(np.uint16)
    planes = np.vstack([np.tile(luma, (64, 1)), np.full((32, 96), 512, np.uint16)])
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("libx264", 30, {"qp": "1"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 96, 64, "yuv420p10le"
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = transfer, 9, 9
        frame = av.VideoFrame(96, 64, "yuv420p10le")
        for plane, values in zip(frame.planes, (planes[:64], planes[64:, :48], planes[64:, 48:]), strict=True):
            plane.update(np.pad(values, ((0, 0), (0, plane.line_size // 2 - values.shape[1]))).tobytes())
        frame.colorspace = 9
        container.mux(stream.encode(frame) + stream.encode())
    [(_, frame)] = video.decode(tmp_path / "a.mov")
    black, middle, bright = video.picture(frame, 96)[32, 16::32].astype(int)
    assert black.max() < 6
    assert middle == pytest.approx([118] * 3, abs=7)
    assert bright.min() > 235


def test_several_videos_are_separate_clips_and_a_broken_one_is_named(tmp_path):
    (tmp_path / "in").mkdir()
    for seed, name in enumerate(["a.mp4", "a.mov"]):
        write_video(tmp_path / "in" / name, pan(np.arange(0, 160, 8), seed))
    (tmp_path / "in" / "b.mp4").write_bytes((tmp_path / "in" / "a.mp4").read_bytes()[:5000])
    capture = read(tmp_path / "in", tmp_path)
    assert {(frame.origin[:5], frame.clip) for frame in capture.frames} == {("a.mov", 0), ("a.mp4", 1)}
    assert len({frame.name for frame in capture.frames}) == len(capture.frames)
    assert [photo.name for photo in capture.left_out] == ["b.mp4"]


def test_a_video_past_the_limit_is_refused_before_it_is_decoded(tmp_path):
    with pytest.raises(RoomreelError, match="over the limit"):
        list_source(write_video(tmp_path / "a.mp4", pan([0, 0, 0]), [0, 2000, 4000]))


def test_a_fast_turn_is_no_cut_and_keeps_every_frame():
    assert picked(pan(np.arange(0, 1200, 150))) == [(0, index) for index in range(8)]


@pytest.mark.parametrize("rotation", [0, 90])
def test_anamorphic_video_gets_square_pixels(tmp_path, rotation):
    pictures = pan([0, 40, 40, 60])
    stored = [np.rot90(p, -rotation // 90) for p in pictures]
    squeezed = [cv2.resize(p, None, fx=0.75, fy=1, interpolation=cv2.INTER_AREA) for p in stored]
    file = write_video(tmp_path / "a.mp4", squeezed, rotation=rotation, stretch="4/3")
    first = read_image(tmp_path / "frames" / read(file, tmp_path).frames[0].name)
    assert first.shape == pictures[0].shape
    assert np.abs(first.astype(int) - pictures[0]).mean() < 5


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda pixels: pixels[:16]], ids=["blank", "tiny"])
def test_a_video_that_shows_nothing_is_named(tmp_path, spoil):
    capture = read(write_video(tmp_path / "a.mp4", list(map(spoil, pan([0, 40, 80])))), tmp_path)
    assert (capture.frames, capture.videos, [one.name for one in capture.left_out]) == ([], [], ["a.mp4"])
