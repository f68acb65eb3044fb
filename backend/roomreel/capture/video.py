"""Decoding a video one frame at a time, and turning a frame into an upright sRGB picture."""

from collections.abc import Generator
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.images import fit_within

MAX_MINUTES = 60
UNREADABLE = (av.FFmpegError, IndexError)
"""What a damaged file raises, or one with no pictures."""

_MIN_INTERVAL = 1 / 16
_SEEK_MARGIN = 1.5
"""Seconds. In a transport stream, a seek lands on the keyframe after its time."""
_PQ, _HLG = 16, 18
_SRGB_FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_LUMA_BT2020 = np.array([0.2627, 0.6780, 0.0593], np.float32)
_WHITE_NITS = 203
"""Diffuse white in HDR, by ITU-R BT.2408."""
_KNEE = 0.6


def duration(file: Path) -> float:
    """In seconds, or 0 if the file does not say. Refuses a video past the limit."""
    with av.open(str(file)) as container:
        seconds = (container.duration or 0) / av.time_base
    if seconds > 60 * MAX_MINUTES:
        raise RoomreelError(f"{file} lasts {seconds / 60:.0f} minutes, over the limit of {MAX_MINUTES}. Trim it.")
    return seconds


def rate(file: Path) -> float:
    with av.open(str(file)) as container:
        return float(container.streams.video[0].guessed_rate or 30)


def decode(
    file: Path, since: float = 0, interval: float = _MIN_INTERVAL
) -> Generator[tuple[float, av.VideoFrame], None, None]:
    """Frames with their time from the start, by default at most 16 a second: a walking camera moves little in less.

    With `since`, most of those before that time are passed over. Anamorphic frames are stretched to square pixels.
    """
    with av.open(str(file)) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        # Each decoding thread holds several full frames.
        stream.codec_context.thread_count = min(cv2.getNumberOfCPUs() + 1, 8)
        start, last, stretch = None, -np.inf, stream.sample_aspect_ratio or 1
        if since > _SEEK_MARGIN and stream.time_base and (start := next(container.decode(stream)).time) is not None:
            container.seek(int((start + since - _SEEK_MARGIN) / stream.time_base), stream=stream)
        elif since > _SEEK_MARGIN:
            container.seek(0)
        for index, frame in enumerate(container.decode(stream)):
            time = frame.time if frame.time is not None else index / float(stream.guessed_rate or 30)
            start = time if start is None else start
            if abs(time - last) >= interval:
                last = time
                yield time - start, frame if stretch == 1 else _stretched(frame, float(stretch))


def _stretched(frame: av.VideoFrame, stretch: float) -> av.VideoFrame:
    """`stretch` is a pixel's width over its height. Beyond any lens's, it is taken for a wrong tag."""
    width = 2 * round(frame.width * stretch / 2) if 0.3 < stretch < 3 else frame.width
    return frame.reformat(width, frame.height, interpolation="BICUBIC")


def thumbnail(frame: av.VideoFrame, longest: int) -> Pixels:
    """Grey, and as stored: not turned upright."""
    width, height = fit_within((frame.width, frame.height), longest)
    return np.ascontiguousarray(frame.reformat(width, height, "gray", interpolation="AREA").to_ndarray(), np.uint8)


def picture(frame: av.VideoFrame, longest: int) -> Pixels:
    width, height = fit_within((frame.width, frame.height), longest)
    hdr = frame.color_trc in (_PQ, _HLG)
    pixels = frame.reformat(width, height, "rgb48le" if hdr else "rgb24", interpolation="AREA").to_ndarray()
    pixels = _tone_map(pixels, frame.color_trc) if hdr else pixels
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)


def _tone_map(codes: np.ndarray, transfer: int) -> Pixels:
    """BT.2100 to sRGB. Tones up to a knee keep their brightness, and highlights roll off towards white."""
    linear, encoded = _curves(transfer)
    light = linear.take(codes)
    if transfer == _HLG:
        gain = cv2.pow(cv2.transform(light, _LUMA_BT2020[None]), 0.2)
        light = cv2.multiply(light, cv2.merge([gain] * 3), scale=1000 / _WHITE_NITS)
    index = cv2.transform(light, _SRGB_FROM_BT2020 * (len(encoded) / 8)).clip(0, len(encoded) - 1).astype(np.uint16)
    return np.asarray(encoded.take(index))


@cache
def _curves(transfer: int) -> tuple[np.ndarray, Pixels]:
    """Tables from a 16-bit code to light, and from light of 0 to 8 to sRGB."""
    signal = np.linspace(0, 1, 1 << 16, dtype=np.float32)
    if transfer == _HLG:
        light = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        light = nits / _WHITE_NITS
    steps = np.linspace(0, 8, 1 << 16)
    linear = np.where(steps < _KNEE, steps, _KNEE + (1 - _KNEE) * np.tanh((steps - _KNEE) / (1 - _KNEE)))
    srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return light, np.rint(srgb * 255).astype(np.uint8)
