"""Encodes one plane of floats as OpenEXR, the format in which compositors expect depth."""

from fractions import Fraction

import av
import numpy as np

from roomreel.core.arrays import Floats


def encode_exr(plane: Floats) -> bytes:
    """One 32-bit channel, named Y."""
    codec = av.CodecContext.create("exr", "w")
    assert isinstance(codec, av.VideoCodecContext)
    (codec.height, codec.width), codec.pix_fmt, codec.time_base = plane.shape, "grayf32le", Fraction(1)
    codec.options, codec.thread_count = {"compression": "zip16", "format": "float", "compression_level": "1"}, 1
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(plane, np.float32), format="grayf32le")
    return b"".join(map(bytes, [*codec.encode(frame), *codec.encode()]))
