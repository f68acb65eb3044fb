"""Trains KFC-W on both of its objectives: the compact transformer, or LoRA on a pretrained video model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator  # type: ignore[import-untyped]

from roomreel.core.arrays import Size
from roomreel.core.checkpoints import resume, save_checkpoint
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import bytes_hash, content_hash, value_hash
from roomreel.core.hardware import quick_precision, torch_device
from roomreel.core.progress import SILENT, Progress
from roomreel.inbetween.kfcw.corpus import Corpus
from roomreel.inbetween.kfcw.encoding import SUFFIX, check_output, gather
from roomreel.inbetween.kfcw.objectives import Batch, Objectives
from roomreel.inbetween.kfcw.recipe import BATCH, STEPS, InbetweenTrainingSummary
from roomreel.inbetween.kfcw.weights import (
    SHIPPED,
    Denoiser,
    Design,
    read_design,
    read_network,
    trained_parameters,
    write_weights,
)
from roomreel.splats.device import Device

_ROUND = 250
"""Steps between checkpoints."""
_SCRATCH_RATE, _ADAPTING_RATE, _LORA_RATE = 1.5e-3, 3e-4, 1e-4
_MULTIVIEW_SHARE = 0.2
_WHOLE_SHARE = 0.05
"""Of the compact model's clips. Wan numbers its frames in order, so under a LoRA every clip is whole."""


def train_inbetween(
    sources: Sequence[Path],
    output: Path,
    *,
    steps: int = STEPS,
    start: Path | None = None,
    scratch: bool = False,
    base: str | None = None,
    multiview: bool = True,
    illumination: bool = True,
    transients: bool = True,
    size: Size | None = None,
    batch: int = BATCH,
    width: int = 128,
    depth: int = 4,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> InbetweenTrainingSummary:
    """Write weights to `output`, from photo or frame folders, videos, projects, or `encode_inbetween`'s files.

    It adapts the shipped weights, or those in `start`. With `scratch` it trains a new compact model of `width` and
    `depth`, and with `base` a new LoRA on that Wan model. `multiview` and `illumination` switch off the paper's two
    ablated parts, and `transients` the search for people and vehicles.
    """
    check_output(output, sources)
    if steps < 1 or batch < 1:
        raise RoomreelError("Training needs at least one step, and a batch of at least one.")
    if width not in range(32, 4097, 32) or depth not in range(1, 65):
        raise RoomreelError("The model's width is a multiple of 32 up to 4096, and its depth is from 1 to 64.")
    if sum(map(bool, (start, scratch, base))) > 1:
        raise RoomreelError("Training starts from weights, from scratch or from a base model. Choose one.")
    start = None if scratch or base else start or SHIPPED
    given = read_design(start) if start else None
    if given and given.light_width and not illumination:
        raise RoomreelError(f"{start} has the illumination embedding. To leave it out, train from scratch.")
    place = torch_device(device)
    if given:
        base = given.base
        size = size if size or any(source.suffix == SUFFIX for source in sources) else given.size
    elif base and Path(base).is_dir():
        base = str(Path(base).resolve())
    corpus = gather(sources, base, size, transients, seed, device, progress)

    light_width = corpus.lights.shape[1] if illumination else None
    channels = corpus.latents.shape[1]
    design = Design(size=corpus.size, channels=channels, light_width=light_width, base=base, width=width, depth=depth)
    if given and (given.channels != channels or given.light_width not in (None, light_width)):
        raise RoomreelError(f"{start} was trained with another VAE or light encoder. Train from scratch.")
    design = given.model_copy(update={"size": corpus.size}) if given else design
    # Accelerate's state is one for the process, so the device and the precision are set here and not through it.
    accelerator = Accelerator(device_placement=False)
    place = accelerator.device if place.type == "cuda" else place
    torch.manual_seed(seed)
    network = read_network(start, place) if start else design.build(place)
    objectives = Objectives(corpus, network.grain, place)
    if not objectives.has_clips:
        if not multiview:
            raise RoomreelError("No source is a smooth move, so only multiview inpainting can learn. Add a video.")
        progress.note("No source is a smooth move, so only multiview inpainting is trained")

    def draw(step: int) -> Batch:
        # The objective is drawn apart, so that an ablation sees the same clips at the steps that it shares.
        chance, rng = (np.random.default_rng([seed, step, accelerator.process_index, n]) for n in (0, 1))
        if multiview and (chance.random() < _MULTIVIEW_SHARE or not objectives.has_clips):
            return objectives.multiview(rng, batch)
        return objectives.interpolation(rng, batch, whole=rng.random() < _WHOLE_SHARE or base is not None)

    key = value_hash([design.model_dump(), start and content_hash(start), _hash(corpus), steps, multiview, batch, seed])
    rate = _LORA_RATE if base else _ADAPTING_RATE if start else _SCRATCH_RATE
    checkpoint = output.with_suffix(".checkpoint")
    loss = _fit(network, draw, accelerator, rate, steps, checkpoint, key, progress)
    if accelerator.is_main_process:
        write_weights(output, design, network)
        checkpoint.unlink(missing_ok=True)
    count = sum(parameter.numel() for parameter in trained_parameters(network).values())
    return InbetweenTrainingSummary(file=str(output), steps=steps, pictures=len(corpus), parameters=count, loss=loss)


def _fit(
    network: Denoiser,
    draw: Callable[[int], Batch],
    accelerator: Accelerator,
    rate: float,
    steps: int,
    checkpoint: Path,
    key: str,
    progress: Progress,
) -> float:
    parameters = list(trained_parameters(network).values())
    optimisers = _optimisers(network)
    if first := resume(checkpoint, key, optimisers):
        progress.note(f"Resuming training at step {first}")
    model, *steppers = accelerator.prepare(network.train(), *optimisers)

    def save(step: int) -> None:
        if accelerator.is_main_process:
            save_checkpoint(checkpoint, key, step, optimisers)

    losses = []
    for step in range(first, steps):
        try:
            progress.update("Training the in-between model", step / steps)
        except Cancelled:
            save(step)
            raise
        if step > first and step % _ROUND == 0:
            save(step)
        batch = draw(step)
        with quick_precision(batch.truth.device):
            predicted = model(batch.frames)
        loss = batch.loss(predicted)
        if not loss.isfinite():
            raise RoomreelError(f"Training diverged at step {step}. Check the sources, or use another seed.")
        network.zero_grad()
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(parameters, 1.0)
        for stepper in steppers:
            stepper.param_groups[0]["lr"] = rate * min((step + 1) / min(50, steps), 1, 1.5 * (1 - step / steps))
            stepper.step()
        losses.append(loss.item())
    return float(np.mean(losses[-_ROUND:]))


def _optimisers(network: Denoiser) -> list[torch.optim.Optimizer]:
    """Muon for the compact model's hidden matrices, which learn far sooner by it, and AdamW for the rest."""
    trained = trained_parameters(network)
    hidden = [trained.pop(n) for n, p in list(trained.items()) if p.ndim == 2 and n.startswith(("blocks.", "enter."))]
    adam = torch.optim.AdamW(trained.values(), betas=(0.9, 0.98), fused=True)
    return [adam, torch.optim.Muon(hidden, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")] if hidden else [adam]


def _hash(corpus: Corpus) -> str:
    return value_hash([bytes_hash(tensor.numpy().tobytes()) for tensor in vars(corpus).values()])
