"""Turns the sources that a user names into one corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from roomreel.capture.masks import Detector
from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.core.hardware import torch_device
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import SILENT, Progress
from roomreel.inbetween.kfcw.corpus import Corpus
from roomreel.inbetween.kfcw.footage import read_takes
from roomreel.inbetween.kfcw.pretrained import GRID, Autoencoder
from roomreel.splats.device import Device

SUFFIX = ".safetensors"
_COMPACT_SIZE, _LORA_SIZE = (128, 80), (448, 256)


class EncodingSummary(BaseModel):
    file: str
    pictures: int
    size: Size


def encode_inbetween(
    sources: Sequence[Path],
    output: Path,
    *,
    base: str | None = None,
    size: Size | None = None,
    transients: bool = True,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> EncodingSummary:
    """Write the latents of `sources` to a file that `train_inbetween` takes as a source."""
    check_output(output, sources)
    corpus = gather(sources, base, size, transients, seed, device, progress)
    corpus.write(output, base)
    return EncodingSummary(file=str(output), pictures=len(corpus), size=corpus.size)


def check_output(output: Path, sources: Sequence[Path]) -> None:
    if output.suffix != SUFFIX or output.is_dir():
        raise RoomreelError(f"{output} cannot be written. Name a file that ends in {SUFFIX}.")
    if output.resolve() in [source.resolve() for source in sources]:
        raise RoomreelError(f"{output} is one of the sources. Name another file to write.")


def gather(
    sources: Sequence[Path],
    base: str | None,
    size: Size | None,
    transients: bool,
    seed: int,
    device: Device,
    progress: Progress,
) -> Corpus:
    """Read the sources that are latents already, and encode the others at `size`, or else at theirs."""
    if not sources:
        raise RoomreelError("There is nothing to train on. Name folders of photos or frames, videos, or projects.")
    if missing := [source for source in sources if not source.exists()]:
        raise RoomreelError(f"{missing[0]} does not exist. Name folders of photos or frames, videos, or projects.")
    if size and (size[0] % GRID or size[1] % GRID or min(size) < 2 * GRID):
        raise RoomreelError(f"{size[0]}x{size[1]} is no size to train at. Use multiples of {GRID}, from {2 * GRID} up.")
    parts = [(source, Corpus.read(source, base)) for source in sources if source.suffix == SUFFIX]
    size = size or (parts[0][1].size if parts else _LORA_SIZE if base else _COMPACT_SIZE)
    for source, part in parts:
        if part.size != size:
            raise RoomreelError(f"{source} was not encoded at {size[0]}x{size[1]}. Encode all sources at one size.")
    if raw := [source for source in sources if source.suffix != SUFFIX]:
        place, rng = torch_device(device), np.random.default_rng(seed)
        detector = _detector(progress) if transients else None
        takes = [(source, take) for source in raw for take in read_takes(source, size, detector, device, progress)]
        if empty := [source for source in raw if source not in dict(takes)]:
            raise RoomreelError(f"{empty[0]} has no two readable pictures in one folder or video. Name other sources.")
        vae = Autoencoder(base, place)
        parts += [(source, Corpus.from_take(take, vae, place, rng, progress)) for source, take in takes]
    return Corpus.joined([part for _, part in parts])


def _detector(progress: Progress) -> Detector | None:
    try:
        return Detector()
    except ModelUnavailable as reason:
        progress.note(f"People and vehicles will not be left out: {reason}")
        return None
