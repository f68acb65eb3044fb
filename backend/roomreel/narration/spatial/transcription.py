"""Turns the English speech of a tour video into text, with Whisper."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from roomreel.capture import video
from roomreel.core.arrays import Floats
from roomreel.core.audio import decode_sound
from roomreel.core.errors import RoomreelError
from roomreel.core.hardware import torch_device
from roomreel.core.models import load_named, named_model
from roomreel.core.progress import Progress
from roomreel.splats.device import Device

_RATE = 16_000
_WINDOW = 30 * _RATE
_DOUBTS = {
    "temperature": (0.0, 0.4, 0.8),
    "compression_ratio_threshold": 1.35,
    "logprob_threshold": -1.0,
    "no_speech_threshold": 0.6,
}
"""Whisper's own guards: try again where it loops or is unsure, and pass over music and silence."""


class Transcriber:
    def __init__(self, device: Device) -> None:
        self._device = device

    def transcribe(self, file: Path, progress: Progress) -> str:
        """The words spoken in a video, or nothing if it has no sound."""
        task = f"Transcribing {file.name}"
        progress.update(task)
        if not (sound := _sound(file)).any():
            return ""
        model, processor = self._whisper
        inputs = processor(
            np.pad(sound, (0, max(0, _WINDOW - len(sound)))), sampling_rate=_RATE, truncation=False,
            padding="longest", return_attention_mask=True, return_tensors="pt",
        ).to(model.device, model.dtype)  # fmt: skip
        language = {"language": "en"} if model.generation_config.is_multilingual else {}
        with torch.random.fork_rng():
            torch.manual_seed(0)
            ids = model.generate(
                **inputs, **language, **_DOUBTS, return_timestamps=True,
                monitor_progress=lambda at: progress.update(task, min(1.0, float(at[0, 0] / at[0, 1]))),
            )  # fmt: skip
        return str(processor.decode(ids[0], skip_special_tokens=True)).strip()

    @cached_property
    def _whisper(self) -> Any:
        def load(transformers: Any, name: str) -> tuple[Any, Any]:
            model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
            return model.to(torch_device(self._device)), transformers.WhisperProcessor.from_pretrained(name)

        return load_named(named_model("ROOMREEL_SPEECH_MODEL", "openai/whisper-small"), load)


def _sound(file: Path) -> Floats:
    """The first sound track, in mono."""
    try:
        return np.asarray(decode_sound(file, _RATE, "mono")[0])
    except video.UNREADABLE:
        raise RoomreelError(f"The sound of {file} cannot be decoded. Export it again, or give its text.") from None
