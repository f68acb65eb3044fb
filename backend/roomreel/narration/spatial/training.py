"""Trains a narrator in the paper's two stages: LoRA for the style, then the adapter for the trajectory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator  # type: ignore[import-untyped]
from safetensors.torch import load_file, save_file

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.checkpoints import resume, save_checkpoint
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import atomic, bytes_hash, content_hash, remove, value_hash
from roomreel.core.progress import SILENT, Progress
from roomreel.narration.spatial.model import SpatialVlm
from roomreel.narration.spatial.prompts import Prompt
from roomreel.narration.spatial.recipe import REQUEST, NarratorTraining, Recipe
from roomreel.narration.spatial.trajectory import trajectory_features
from roomreel.narration.spatial.weights import Design, write_narrator
from roomreel.paths.diffuser.network import SHIPPED
from roomreel.splats.device import Device

_TASKS = "Teaching the narrator its style", "Teaching the narrator the trajectory"
_ROUND = 50
"""Steps between checkpoints."""
_TOKENS_AT_ONCE = 1024
"""Short prompts share a pass up to this many tokens. For longer ones, activations are recomputed to save memory."""
_WARM_UP, _MOST_GRADIENT = 0.03, 0.3
_UNPOSED_SHARE = 0.1
"""Of the second stage's examples. They lose some or all of their poses, as a home's photos may."""


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    pictures: Sequence[Pixels]
    poses: Sequence[Floats | None]
    answer: str
    request: str = REQUEST


@dataclass(frozen=True, eq=False)
class _Lesson:
    """An example once the frozen models have seen it. Its pictures wait on disk, as a corpus can outgrow memory."""

    sights: list[Path]
    features: list[Floats | None]
    request: str
    answer: str

    @property
    def trajectory(self) -> list[Floats]:
        return [row for row in self.features if row is not None]

    def prompt(self, network: SpatialVlm, posed: Iterable[bool]) -> Prompt:
        features = [row if kept else None for row, kept in zip(self.features, posed, strict=True)]
        return network.prompter.prompt(list(map(load_file, self.sights)), features, self.request, self.answer)


def train(
    examples: Iterable[Example], output: Path, recipe: Recipe, device: Device = "auto", progress: Progress = SILENT
) -> NarratorTraining:
    """Write a narrator to the folder `output`. A run that was stopped resumes."""
    # Accelerate's state is one for the process, so the device and the precision are set here and not through it.
    accelerator = Accelerator(device_placement=False)
    base = str(Path(recipe.base).resolve()) if Path(recipe.base).is_dir() else recipe.base
    design = Design(base=base, frames=recipe.frames, side=recipe.side, rank=recipe.rank, diffuser=None)
    progress.update("Loading the narrator's model")
    torch.manual_seed(recipe.seed)
    network, work = design.build(device), output / ".training"
    lessons = list(_lessons(examples, network, work, value_hash([base, recipe.side]), progress))
    if not lessons:
        raise RoomreelError("No tour is left to train on. Each needs pictures, and a text or speech.")
    trajectory = np.array([row for lesson in lessons for row in lesson.trajectory])
    if len(trajectory):
        design.diffuser = content_hash(SHIPPED)
        network.adapter.standardise(torch.from_numpy(trajectory))
    else:
        progress.note("No tour has poses, so the narrator learns a style but no trajectory")

    processes = accelerator.num_processes
    batch = min(recipe.batch, math.ceil(len(lessons) / processes))
    steps = [math.ceil(n * len(lessons) / (batch * processes)) for n in recipe.epochs[: 2 if design.diffuser else 1]]

    def draw(step: int) -> Iterator[Prompt]:
        first = (step * processes + accelerator.process_index) * batch
        for count in range(first, first + batch):
            epoch, place = divmod(count, len(lessons))
            lesson = lessons[np.random.default_rng([recipe.seed, 0, epoch]).permutation(len(lessons))[place]]
            rng = np.random.default_rng([recipe.seed, 1, count])
            share = 0 if step < steps[0] else rng.choice([0, 0.5]) if rng.random() < _UNPOSED_SHARE else 1
            yield lesson.prompt(network, rng.random(len(lesson.sights)) < share)

    texts = [[lesson.request, lesson.answer, *(file.name for file in lesson.sights)] for lesson in lessons]
    key = value_hash([recipe.model_dump(), processes, texts, bytes_hash(trajectory.tobytes())])
    losses = _fit(network, draw, accelerator, recipe, steps, work / "checkpoint.safetensors", key, progress)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        write_narrator(output, design, network, progress)
        remove(work)
    posed = sum(bool(lesson.trajectory) for lesson in lessons)
    return NarratorTraining(folder=str(output), base=base, tours=len(lessons), posed=posed, steps=steps, losses=losses)


def _lessons(
    examples: Iterable[Example], network: SpatialVlm, work: Path, eye_key: str, progress: Progress
) -> Iterator[_Lesson]:
    for example in examples:
        files = []
        for pixels in progress.track(f"Looking at {example.name}", example.pictures, len(example.pictures)):
            files.append(work / f"{value_hash([eye_key, pixels.shape, bytes_hash(pixels.tobytes())])}.safetensors")
            if not files[-1].exists():
                with atomic(files[-1]) as draft:
                    save_file(network.eye.see(pixels), draft)
        lesson = _Lesson(files, trajectory_features(example.poses), example.request, example.answer)
        try:
            length = len(lesson.prompt(network, [True] * len(files)).ids)
        except RoomreelError as error:
            raise RoomreelError(f"{example.name}: {error}") from None
        if length > _TOKENS_AT_ONCE and not network.vlm.is_activation_checkpointing:
            network.vlm.activation_checkpointing_enable()
        yield lesson


def _fit(
    network: SpatialVlm,
    draw: Callable[[int], Iterable[Prompt]],
    accelerator: Accelerator,
    recipe: Recipe,
    steps: list[int],
    checkpoint: Path,
    key: str,
    progress: Progress,
) -> list[float]:
    parts = list(network.lora.values()), list(network.adapter.parameters())
    optimisers = [torch.optim.AdamW(part, weight_decay=0, fused=True) for part in parts]
    if first := resume(checkpoint, key, optimisers):
        progress.note(f"Resuming training at step {first}")
    model, *steppers = accelerator.prepare(network.train(), *optimisers)
    schedule = [(stage, done, count) for stage, count in enumerate(steps) for done in range(count)]
    rates = [recipe.rates[0]], [recipe.rates[2], recipe.rates[1]]
    losses: dict[int, list[float]] = {}
    for step, (stage, done, count) in enumerate(schedule[first:], first):
        stopping = progress.is_cancelled()
        if accelerator.is_main_process and step > first and (stopping or step % _ROUND == 0):
            save_checkpoint(checkpoint, key, step, optimisers)
        if stopping:
            raise Cancelled
        progress.update(_TASKS[stage], done / count)
        torch.manual_seed(recipe.seed + step)  # For dropout, so that a resumed run ends as an unbroken one does.
        network.zero_grad()
        loss = _learn(model, list(draw(step)), accelerator)
        if not accelerator.clip_grad_norm_([*parts[0], *parts[1]], _MOST_GRADIENT).isfinite():
            raise RoomreelError(f"Training diverged at step {step}. Use lower --rates.")
        share = min((done + 1) / (_WARM_UP * count), (1 + math.cos(math.pi * done / count)) / 2)
        for stepper, rate in zip(steppers, rates[stage], strict=False):
            stepper.param_groups[0]["lr"] = rate * share
            stepper.step()
        losses.setdefault(stage, []).append(loss)
    return [float(np.mean(stage[-math.ceil(len(stage) / 8) :])) for stage in losses.values()]


def _learn(model: torch.nn.Module, prompts: list[Prompt], accelerator: Accelerator) -> float:
    """Add up the gradients of the prompts' mean loss, and return it."""
    together, total = max(1, _TOKENS_AT_ONCE // max(len(prompt.ids) for prompt in prompts)), 0.0
    for start in range(0, len(prompts), together):
        with accelerator.no_sync(model) if start + together < len(prompts) else nullcontext():
            loss = model(prompts[start : start + together]).sum() / len(prompts)
            accelerator.backward(loss)
        total += loss.item()
    return total
