"""Writes pictures to an MP4 that browsers play, with the colours that they had."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from roomreel.core.arrays import Pixels, Size
from roomreel.core.files import atomic

_BT709 = 1
"""FFmpeg's number for BT.709 as primaries, as a transfer curve and as a matrix."""


def frame_rate(fps: float) -> Fraction:
    """29.97 and its kin stand for rates over 1001."""
    ntsc = Fraction(round(fps * 1.001) * 1000, 1001)
    return ntsc if fps != round(fps) and abs(ntsc - fps) < 0.005 else Fraction(fps).limit_denominator(1000)


def write_h264(file: Path, pictures: Iterable[Pixels], size: Size, fps: float) -> None:
    with atomic(file) as draft, av.open(draft, "w", "mp4", container_options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", frame_rate(fps), options={"crf": "17", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt, codec.thread_type = size, "yuv420p", "AUTO"
        codec.color_primaries = codec.color_trc = codec.colorspace = _BT709
        codec.color_range = ColorRange.MPEG
        converter = VideoReformatter()
        for number, picture in enumerate(pictures):
            frame = converter.reformat(
                av.VideoFrame.from_ndarray(picture, format="rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
