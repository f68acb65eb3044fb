"""Decoding sound, and the rate and the loudness of the film's."""

import math
from pathlib import Path

import av
import numpy as np

from roomreel.core.arrays import Floats

RATE, LUFS = 48_000, -16.0
"""Samples a second, and the loudness of a voice, or of music alone."""


def decode_sound(file: Path, rate: int, layout: str, most: float = math.inf) -> Floats:
    """(channels, samples) of the first track, which ends soon after `most` samples. With no track, it is empty."""
    resampler, parts, count = av.AudioResampler("fltp", layout, rate), [], 0
    with av.open(str(file)) as container:
        for frame in container.decode(audio=0) if container.streams.audio else ():
            parts += (fresh := resampler.resample(frame))
            if (count := count + sum(part.samples for part in fresh)) >= most:
                break
    planes = [part.to_ndarray() for part in [*parts, *resampler.resample(None)]]
    return np.hstack(planes, dtype=np.float32) if planes else np.zeros((1, 0), np.float32)


def gain_to(sound: Floats, lufs: float) -> float:
    """The factor that gives (samples,) or (channels, samples) that loudness. For silence it is 1."""
    import pyloudnorm  # It loads scipy.signal's filters, which a silent film need not wait for.

    padded = np.pad(np.atleast_2d(sound), [(0, 0), (0, max(RATE - sound.shape[-1], 0))])
    loudness = pyloudnorm.Meter(RATE).integrated_loudness(padded.T)
    return float(10 ** ((lufs - loudness) / 20)) if np.isfinite(loudness) else 1.0
