"""Trains the Residual Diffuser on recorded and simulated walks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from safetensors.torch import save_file
from torch import Tensor

from roomreel.core.arrays import Floats
from roomreel.core.checkpoints import resume, save_checkpoint
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import atomic, value_hash
from roomreel.core.progress import Progress
from roomreel.paths.diffuser.base import FEATURES, MIRROR, RESIDUALS, Base
from roomreel.paths.diffuser.loss import trajectory_loss
from roomreel.paths.diffuser.network import LEVELS, ResidualUNet, signal_and_noise
from roomreel.paths.diffuser.walker import simulate_walk
from roomreel.paths.diffuser.walks import Walk, read_walks

_BATCH, _CROP = 32, 64
_ROUND = 250
"""Steps between checkpoints. Each round draws new walks and keys."""
_NODES_PER_STEP = 300
_STRETCH = 120.0
"""Seconds of a walk that one example covers at most."""
_SHORTEST = 2.0
_RATE = 2e-3
_MEAN_SHARE = 0.6
"""Of examples that are pure noise, where the network learns the mean that it gives by default."""


class TrainingSummary(BaseModel):
    file: str
    steps: int
    recorded_seconds: float
    loss: float
    """The mean over the last round."""


def train_diffuser(
    sources: Sequence[Path], output: Path, steps: int, simulated: float, seed: int, progress: Progress
) -> TrainingSummary:
    """Write weights to `output`. The share `simulated` of the examples is simulated, and the rest from `sources`."""
    walks = [walk for source in sources for walk in read_walks(source) if walk.seconds >= _SHORTEST]
    if sources and not walks:
        raise RoomreelError(f"{sources[0]} holds no walk of {_SHORTEST:g} s or more. Name longer recordings.")
    if not walks and not simulated:
        raise RoomreelError("With no simulated walks, there is nothing to train on. Name some recorded ones.")
    if output.suffix != ".safetensors" or output.is_dir():
        raise RoomreelError(f"{output} is not a name for weights. Name a file that ends in .safetensors.")
    key = value_hash([steps, simulated, seed, [(w.seconds, float(w.poses.sum())) for w in walks]])
    checkpoint = output.with_suffix(".checkpoint")
    torch.manual_seed(seed)
    network = ResidualUNet()
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    if step := resume(checkpoint, key, [optimiser]):
        progress.note(f"Resuming training at step {step}")

    losses: list[float] = []
    try:
        while step < steps:
            first = step - step % _ROUND
            nodes = _NODES_PER_STEP * min(_ROUND, steps - first)
            pool, losses = _draw_pool(np.random.default_rng([seed, first]), walks, simulated, nodes), []
            while step < min(first + _ROUND, steps):
                progress.update("Training the path model", step / steps)
                optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 100, 1) * min(1.5 * (1 - step / steps), 1)
                losses.append(_learn(network, optimiser, pool, np.random.default_rng([seed, step, 1])))
                step += 1
            if step < steps:
                save_checkpoint(checkpoint, key, step, [optimiser])
    except Cancelled:
        save_checkpoint(checkpoint, key, step, [optimiser])
        raise
    with atomic(output) as draft:
        save_file({name: tensor.half() for name, tensor in network.state_dict().items()}, draft)
    checkpoint.unlink(missing_ok=True)
    recorded = sum(walk.seconds for walk in walks)
    return TrainingSummary(file=str(output), steps=steps, recorded_seconds=recorded, loss=float(np.mean(losses)))


def _draw_pool(rng: np.random.Generator, walks: Sequence[Walk], simulated: float, nodes: int) -> Tensor:
    """Examples end to end, one node a row. A crop may span two, since the features mark where each ends."""
    # A long recording is drawn more often, but not in proportion, since each has only one walker and building.
    odds = np.sqrt([walk.seconds for walk in walks])
    examples: list[Floats] = []
    while sum(map(len, examples)) < max(nodes, 2 * _CROP):
        real = walks and rng.random() >= simulated
        walk = walks[rng.choice(len(walks), p=odds / odds.sum())] if real else simulate_walk(rng, _STRETCH)
        examples.append(_example(rng, walk))
    return torch.from_numpy(np.concatenate(examples, dtype=np.float32))


def _example(rng: np.random.Generator, walk: Walk) -> Floats:
    """Per node: features, scales, the residual in units, the heading, and the metres from the node before."""
    spacing = min(np.exp(rng.uniform(np.log(1.5), np.log(10))), walk.seconds / 2)
    gaps = spacing * np.exp(rng.normal(0, rng.choice([0, 0.4]), int(_STRETCH / spacing)).clip(-0.7, 0.7))
    knots, pace = np.append(0, gaps.cumsum()), rng.uniform(0.85, 1.15)
    knots = knots[: max(np.searchsorted(knots * pace, walk.seconds), 2)]
    start = walk.times[0] + rng.uniform(0, max(walk.seconds - knots[-1] * pace, 0))
    left, right = MIRROR if rng.random() < 0.5 else (np.eye(4), np.eye(4))
    stretch = np.ones((4, 4))
    stretch[:3, 3] = np.exp(rng.normal(0, 0.2))  # Trackers and reconstructions misjudge scale.
    base = Base.from_keys(knots, left @ walk.at(start + knots * pace) @ right * stretch)
    truth = left @ walk.at(start + base.times * pace) @ right * stretch
    units = base.to_units(base.residual_of(truth)).clip(-12, 12)
    steps = np.linalg.norm(np.diff(truth[:, :3, 3], axis=0, prepend=truth[:1, :3, 3]), axis=1)
    return np.column_stack([base.features, base.scales, units, base.heading, steps])


def _learn(network: ResidualUNet, optimiser: torch.optim.Optimizer, pool: Tensor, rng: np.random.Generator) -> float:
    crops = pool[rng.integers(0, len(pool) - _CROP, (_BATCH, 1)) + np.arange(_CROP)]
    features, scales, clean, heading, steps = crops.tensor_split(
        np.cumsum([FEATURES, RESIDUALS, RESIDUALS, 1]).tolist(), 2
    )
    level = torch.from_numpy(np.where(rng.random(_BATCH) < _MEAN_SHARE, LEVELS, rng.integers(1, LEVELS, _BATCH)))
    signal, noise = signal_and_noise(level)
    noisy = signal * clean + noise * torch.from_numpy(rng.standard_normal(clean.shape, np.float32)) * (scales > 0)
    loss = trajectory_loss(network(features, noisy, level)[0], clean, scales, heading[..., 0], steps[..., 0])
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    optimiser.step()
    return loss.item()
