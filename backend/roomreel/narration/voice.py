"""Speaks cues with a Piper voice, into one track at a standard loudness."""

import re
import wave
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from safetensors.numpy import load_file, save_file

from roomreel.core.arrays import Floats
from roomreel.core.audio import LUFS, RATE, gain_to
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, content_hash, value_hash
from roomreel.core.models import ModelUnavailable, hub_file, named_model, unavailable_on_failure
from roomreel.core.progress import Progress
from roomreel.narration.script import Cue

NONE = "none"
_DEFAULT = "ROOMREEL_VOICE", "en_US-ljspeech-medium"
_PEAK = 0.79
"""-2 dB, which leaves room for the peaks that AAC adds."""
_FASTEST = 1.3
_PAUSE = 0.25
_SYLLABLES_A_SECOND = 4.2


class Voice:
    """Keeps each sentence that it has spoken in `cache`, so that moving a cue needs no model."""

    def __init__(self, asked: str | None, cache: Path) -> None:
        self._asked, self._cache = asked, cache

    @cached_property
    def identity(self) -> str:
        name = self._name
        return content_hash(Path(name)) if Path(name).is_file() else name

    def seconds(self, text: str) -> float:
        """How long it takes to say, or about how long if there is no voice."""
        try:
            return len(self.say(text)) / RATE
        except ModelUnavailable:
            return len(re.findall(r"[aeiouy]+|\d", text.casefold())) / _SYLLABLES_A_SECOND

    def say(self, text: str) -> Floats:
        pause = np.zeros(round(_PAUSE * RATE), np.float32)
        sentences = re.split(r"(?<=\w{3}[.!?]) (?=[A-Z])", " ".join(text.split()))
        return np.concatenate([part for sentence in sentences for part in (pause, self._sentence(sentence))][1:])

    def _sentence(self, text: str) -> Floats:
        file = self._cache / f"{value_hash([self.identity, text])}.safetensors"
        if not file.exists():
            piper = self._piper
            from piper_tts import SynthesisConfig

            # Piper reads what stands in double brackets as phonemes. With no noise in the timing, lengths repeat.
            chunks = piper.synthesize(re.sub(r"[][]", " ", text), SynthesisConfig(noise_w_scale=0.0))
            samples = np.concatenate([np.zeros(1, np.float32), *(chunk.audio_float_array for chunk in chunks)])
            loud = np.flatnonzero(np.abs(samples) > 0.01)
            samples = samples[max(loud[0] - 400, 0) : loud[-1] + 800] if len(loud) else samples[:0]
            with atomic(file) as draft:
                save_file({"samples": _filtered(samples, piper.config.sample_rate, "aresample", str(RATE))}, draft)
        return load_file(file)["samples"]

    @property
    def _name(self) -> str:
        if (name := self._asked or named_model(*_DEFAULT)) == NONE:
            raise ModelUnavailable("none was asked for")
        return name

    @cached_property
    def _loaded(self) -> Any:
        """The voice, or why there is none, so that the hub is asked once."""
        name = self._name
        try:
            with unavailable_on_failure(name):
                return _load_piper(name)
        except ModelUnavailable as reason:
            if self._asked:
                raise RoomreelError(
                    f"The voice {reason}. Name one of Piper's, such as {_DEFAULT[1]}, or an .onnx file that has its "
                    ".onnx.json beside it."
                ) from reason
            return reason

    @property
    def _piper(self) -> Any:
        if isinstance(self._loaded, ModelUnavailable):
            raise self._loaded
        return self._loaded


def write_voice(file: Path, cues: Sequence[Cue], voice: Voice, progress: Progress) -> None:
    """Each cue starts on time, and is hurried a little if need be. One that is still too long delays the next."""
    takes = []
    for cue in progress.track("Speaking", cues, len(cues)):
        take = voice.say(cue.text)
        if (hurry := len(take) / RATE / (cue.end - cue.start)) > 1:
            take = _filtered(take, RATE, "atempo", str(min(hurry * 1.01, _FASTEST)))
        if hurry > _FASTEST:
            late = len(take) / RATE - (cue.end - cue.start)
            progress.note(f"The cue at {cue.start:.1f} s runs {late:.1f} s over. Shorten its text, or give it longer")
        takes.append(take)
    with atomic(file) as draft, wave.open(str(draft), "wb") as track:
        track.setparams((1, 2, RATE, 0, "NONE", ""))
        for cue, take in zip(cues, _limited(takes), strict=True):
            track.writeframes(bytes(2 * max(round(cue.start * RATE) - track.tell(), 0)))
            track.writeframes((take * 32767).astype(np.int16).tobytes())


def _load_piper(name: str) -> Any:
    if parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name):
        stem = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
        model, config = (hub_file("rhasspy/piper-voices", stem + suffix) for suffix in ("", ".json"))
    else:
        model, config = Path(name), Path(f"{name}.json")
    from piper_tts import PiperVoice

    try:
        return PiperVoice.load(model, config)
    except Exception as error:  # onnxruntime's errors share no narrower class.
        raise ValueError(name) from error


def _limited(takes: Sequence[Floats]) -> list[Floats]:
    """At the standard loudness, with the peaks limited. That takes some loudness away, so the gain is set twice."""
    speech = np.concatenate([*takes, np.zeros(RATE, np.float32)])
    for _ in range(2):
        speech = _filtered(speech * gain_to(speech, LUFS), RATE, "alimiter", f"limit={_PEAK}:level=false:latency=true")
    return np.split(speech, np.cumsum([len(take) for take in takes]))[:-1]


def _filtered(samples: Floats, rate: int, name: str, settings: str) -> Floats:
    """Through one of FFmpeg's filters."""
    if not len(samples):
        return samples
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout="mono")
    graph.link_nodes(source, graph.add(name, settings), graph.add("aformat", "flt"), graph.add("abuffersink"))
    graph.configure()
    frame = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    graph.push(frame)
    graph.push(None)
    pieces = [np.zeros(0, np.float32)]
    try:
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    except av.EOFError:
        return np.concatenate(pieces)
