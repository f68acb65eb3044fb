"""The rate and the loudness of the film's sound."""

import numpy as np

from roomreel.core.arrays import Floats

RATE, LUFS = 48_000, -16.0
"""Samples a second, and the loudness of a voice, or of music alone."""


def gain_to(sound: Floats, lufs: float) -> float:
    """The factor that gives (samples,) or (channels, samples) that loudness. For silence it is 1."""
    import pyloudnorm  # It loads scipy.signal's filters, which a silent film need not wait for.

    padded = np.pad(np.atleast_2d(sound), [(0, 0), (0, max(RATE - sound.shape[-1], 0))])
    loudness = pyloudnorm.Meter(RATE).integrated_loudness(padded.T)
    return float(10 ** ((lufs - loudness) / 20)) if np.isfinite(loudness) else 1.0
