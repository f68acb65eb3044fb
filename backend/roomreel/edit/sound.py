"""The film's sound: a voice, and music that ducks under it, both cut to the exact length of the picture."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from roomreel.core.arrays import Floats
from roomreel.core.audio import LUFS, RATE, decode_sound, gain_to
from roomreel.core.errors import RoomreelError
from roomreel.core.files import content_hash, value_hash
from roomreel.core.project import Project
from roomreel.edit.story.board import Storyboard
from roomreel.narration.home import NarrationFiles

_MUSIC_UNDER = 5.0
"""How much quieter than the voice music is between sentences, in LU."""
_DUCKED = 10 ** (-12 / 20)
_FADE_IN, _FADE_OUT, _LOOP = 1.0, 2.5, 2.0
"""Seconds."""
_PEAK = 0.89
_STEP = RATE // 100
_LONGEST = 3600


@dataclass(frozen=True)
class Soundtrack:
    voice: Path | None
    music: Path | None
    muted: Sequence[tuple[float, float]] = ()
    """Seconds of the voice to leave out."""

    @classmethod
    def of(cls, project: Project, board: Storyboard, muted: Sequence[tuple[float, float]] = ()) -> Self:
        music, spoken = project.root / board.music if board.music else None, NarrationFiles.of(project).voice
        if board.voice and board.recording:
            return cls(project.root / board.recording, music)
        return cls(spoken if board.voice and spoken.exists() else None, music, muted)

    @property
    def version(self) -> str:
        return value_hash([file and content_hash(file) for file in (self.voice, self.music)] + [self.muted])

    def stems(self, seconds: float) -> dict[str, Floats]:
        """The voice and the music, if there are any, as (2, samples) that add up to the mix."""
        count, stems = round(seconds * RATE), {}
        if self.voice:
            voice = _levelled(read_sound(self.voice, seconds, "mono").repeat(2, axis=0), LUFS)
            stems["voice"] = voice = np.pad(voice, [(0, 0), (0, count - voice.shape[1])])
            for start, end in self.muted:
                voice[:, round(start * RATE) : round(end * RATE)] = 0
        if self.music:
            music = _looped(_levelled(read_sound(self.music, seconds), LUFS - _MUSIC_UNDER * len(stems)), count)
            times = np.arange(-(-count // _STEP) + 1) / 100
            gain = (
                np.minimum(times / min(_FADE_IN, seconds / 3), (seconds - times) / min(_FADE_OUT, seconds / 3)).clip(
                    0, 1
                )
                ** 2
            )
            gain *= _ducking(stems["voice"][0], len(times)) if stems else 1
            stems["music"] = music * np.interp(np.arange(count) / RATE, times, gain).astype(np.float32)
        if stems and (peak := np.abs(sum(stems.values())).max()) > 0.98:
            stems = {name: stem * np.float32(0.98 / peak) for name, stem in stems.items()}
        return stems

    def mix(self, seconds: float) -> Floats | None:
        return np.asarray(sum(stems.values())) if (stems := self.stems(seconds)) else None


def read_sound(file: Path, seconds: float, layout: str = "stereo") -> Floats:
    """(channels, samples) of at most `seconds`."""
    with suppress(av.FFmpegError, ValueError):
        if (sound := decode_sound(file, RATE, layout, wanted := round(seconds * RATE))).size:
            return np.nan_to_num(sound[:, :wanted], posinf=0, neginf=0)
    cause = "has no sound that can be read" if file.exists() else "does not exist"
    raise RoomreelError(f"{file} {cause}. Name a WAV, MP3, M4A or FLAC file.")


def recording_seconds(project: Project, board: Storyboard) -> float:
    if not (board.voice and board.recording):
        return 0
    if (seconds := read_sound(project.root / board.recording, _LONGEST + 1, "mono").shape[1] / RATE) > _LONGEST:
        raise RoomreelError(f"{project.root / board.recording} lasts over an hour, which is the limit. Trim it.")
    return float(seconds)


def _levelled(sound: Floats, lufs: float) -> Floats:
    """At that loudness, or as near to it as its peaks allow."""
    return np.asarray(sound * np.float32(min(gain_to(sound, lufs), _PEAK / np.abs(sound).max(initial=1e-6))))


def _looped(music: Floats, count: int) -> Floats:
    if music.shape[1] >= count:
        return music[:, :count]
    overlap = min(round(_LOOP * RATE), music.shape[1] // 3)
    rise, body = np.sqrt(np.linspace(0, 1, overlap, dtype=np.float32)), music.shape[1] - overlap
    again = music[:, :body].copy()
    again[:, :overlap] = again[:, :overlap] * rise + music[:, body:] * rise[::-1]
    return np.hstack([music[:, :body], np.tile(again, count // body)])[:, :count]


def _ducking(voice: Floats, steps: int) -> Floats:
    """A gain for each hundredth of a second. It is down before a sentence starts, and stays down between words."""
    power = np.square(np.pad(voice, (0, steps * _STEP - len(voice))).reshape(steps, _STEP)).mean(axis=1)
    speaking = power > max(float(np.quantile(power, 0.98)) / 200, 1e-5)
    return np.asarray(1 - (1 - _DUCKED) * uniform_filter1d(maximum_filter1d(speaking.astype(float), 101), 61))
