"""Encoding pictures with the colours that they had, and joining encoded pieces and sound without encoding again."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.audio import RATE
from roomreel.core.files import atomic
from roomreel.edit.timeline import frame_rate

Codec = Literal["h264", "prores"]
_BT709, _SRGB = 1, 13
"""FFmpeg's numbers: the first for primaries, a transfer curve and a matrix."""
_BLOCK = 1024
_INDEX_FIRST = {"movflags": "+faststart"}


@dataclass(frozen=True)
class Format:
    suffix: str
    encoder: str
    pixels: str
    options: dict[str, str]
    sound: str = "aac"
    transfer: int = _BT709
    reordering: int = 2
    """The most frames by which decoding runs ahead of showing."""


FORMATS: dict[Codec | Literal["editing"], Format] = {
    # A stitchable stream has the same headers whatever it shows, so that its pieces can follow each other.
    "h264": Format(".mp4", "libx264", "yuv420p", {"crf": "17", "preset": "veryfast", "x264-params": "stitchable=1"}),
    "prores": Format(".mov", "prores_aw", "yuv422p10le", {"profile": "3", "vendor": "apl0"}, "pcm_s24le", reordering=0),
    "editing": Format(".mp4", "libx264", "yuv444p", {"crf": "10", "preset": "ultrafast", "g": "15"}, transfer=_SRGB),
}


@dataclass(frozen=True)
class Extras:
    sound: Floats | None = None
    """(2, samples)"""
    tags: Mapping[str, str] = field(default_factory=dict)
    chapters: Sequence[tuple[float, str]] = ()


def write_h264(file: Path, pictures: Iterable[Pixels], size: Size, fps: float) -> None:
    write_video(file, pictures, size, fps, FORMATS["h264"])


def write_video(file: Path, pictures: Iterable[Pixels], size: Size, fps: float, form: Format) -> None:
    with atomic(file) as draft, av.open(draft, "w", form.suffix[1:], container_options=_INDEX_FIRST) as container:
        stream = container.add_stream(form.encoder, frame_rate(fps), options=form.options)
        assert isinstance(stream, av.VideoStream)
        codec, converter = stream.codec_context, VideoReformatter()
        (codec.width, codec.height), codec.pix_fmt, codec.thread_type = size, form.pixels, "AUTO"
        codec.color_primaries, codec.color_trc, codec.colorspace = _BT709, form.transfer, _BT709
        codec.color_range = ColorRange.MPEG
        for number, picture in enumerate(pictures):
            frame = converter.reformat(
                av.VideoFrame.from_ndarray(picture, format="rgb24"),
                format=form.pixels,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts, frame.color_primaries, frame.color_trc = number, _BT709, form.transfer
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def join_video(file: Path, pieces: Sequence[Path], frames: int, fps: float, form: Format, extras: Extras) -> None:
    rate = frame_rate(fps)
    with atomic(file) as draft, av.open(draft, "w", form.suffix[1:], container_options=_INDEX_FIRST) as container:
        with av.open(pieces[0]) as first:
            stream = container.add_stream_from_template(first.streams.video[0])
        stream.time_base = 1 / rate
        container.metadata.update(extras.tags)
        marks = [(round(start * 1000), title) for start, title in extras.chapters if start < frames / rate - 0.001]
        ends = [*(start for start, _ in marks[1:]), int(1000 * frames / rate)]
        container.set_chapters(
            [
                {"id": k + 1, "start": start, "end": end, "time_base": Fraction(1, 1000), "metadata": {"title": title}}
                for k, ((start, title), end) in enumerate(zip(marks, ends, strict=False))
            ]
        )
        tracks = [_copied(pieces, stream, rate, form.reordering)]
        if extras.sound is not None:
            tracks.append(_encoded(extras.sound, _sound_stream(container, form.sound)))
        for packet in heapq.merge(*tracks, key=lambda packet: packet.dts * packet.time_base):
            container.mux(packet)


def write_wav(file: Path, sound: Floats) -> None:
    with atomic(file) as draft, av.open(draft, "w", "wav") as container:
        for packet in _encoded(sound, _sound_stream(container, "pcm_s24le")):
            container.mux(packet)


def _sound_stream(container: Any, encoder: str) -> Any:
    stream = container.add_stream(
        encoder, RATE, layout="stereo", options={"aac_coder": "fast"} if encoder == "aac" else {}
    )
    stream.codec_context.bit_rate = 192_000
    return stream


def _copied(pieces: Sequence[Path], stream: Any, rate: Fraction, reordering: int) -> Iterator[Any]:
    """Timed by their count, so that no rounding adds up."""
    done = 0
    for piece in pieces:
        with av.open(piece) as container:
            offset = done
            for packet in container.demux(video=0):
                if packet.pts is not None:
                    packet.pts, packet.dts = offset + round(packet.pts * packet.time_base * rate), done - reordering
                    packet.stream, packet.duration, packet.time_base = stream, 1, 1 / rate
                    done += 1
                    yield packet


def _encoded(sound: Floats, stream: Any) -> Iterator[Any]:
    for start in range(0, sound.shape[1], 16 * _BLOCK):
        block = np.ascontiguousarray(sound[:, start : start + 16 * _BLOCK], np.float32)
        frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
        frame.sample_rate, frame.pts, frame.time_base = RATE, start, Fraction(1, RATE)
        yield from stream.encode(frame)
    yield from stream.encode()
