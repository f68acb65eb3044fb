"""The four ways to make the frames of joined photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.inbetween.gap import Generator, Guide
from roomreel.inbetween.move import Move
from roomreel.splats.device import Device, check_device
from roomreel.splats.rasteriser import Rasteriser

_TASK = "Rendering in-betweens"
_AT_END = 1e-6


@dataclass(frozen=True)
class Recipe:
    generator: Generator = "guide"
    weights: Path | None = None
    seed: int = 0
    device: Device = "auto"

    @property
    def relights(self) -> bool:
        """The model alone is given the photos in their own light, as in the paper."""
        return self.generator != "model"

    def check(self) -> None:
        """Refuse now what would otherwise fail after the photos are joined."""
        check_device(self.device)
        if self.weights and self.generator not in ("model", "both"):
            raise RoomreelError(f"The generator '{self.generator}' uses no weights. Choose 'model' or 'both'.")
        if self.weights:
            from roomreel.inbetween.kfcw.weights import read_design  # torch takes a second to load.

            read_design(self.weights)
        if self.generator == "vace":
            from roomreel.inbetween.vace import check_gpu

            check_gpu(self.device)

    def frames(
        self, moves: Sequence[Move], light: int, shares: Floats, rasteriser: Rasteriser, progress: Progress
    ) -> Iterable[Pixels]:
        """The frames at `shares` of the way along each move in turn. The guide's are made one at a time."""
        steps = [(move, float(share)) for move in moves for share in shares]
        drawn = (move.frame(share, rasteriser) for move, share in progress.track(_TASK, steps, len(steps)))
        if self.generator == "guide":
            return (frame.pixels for frame in drawn)
        ends = [(moves[0], _AT_END), *((move, 1 - _AT_END) for move in moves)]
        keyframes, guides = [move.frame(share, rasteriser).pixels for move, share in ends], []
        for _ in moves if self.generator != "model" else ():
            own = [next(drawn) for _ in shares]
            guides.append(Guide(np.stack([frame.pixels for frame in own]), np.stack([frame.seen for frame in own])))
        if self.generator == "vace":
            from roomreel.inbetween import vace

            gaps = vace.generate(keyframes, guides, seed=self.seed, device=self.device, progress=progress)
        else:
            from roomreel.inbetween.kfcw.sampling import generate

            gaps = generate(
                keyframes, light, len(shares), guides or None,
                weights=self.weights, seed=self.seed, device=self.device, progress=progress,
            )  # fmt: skip
        return (frame for gap in gaps for frame in gap)


def evenly(count: int) -> Floats:
    """The shares of `count` frames strictly between two keyframes."""
    return np.arange(1, count + 1) / (count + 1)
