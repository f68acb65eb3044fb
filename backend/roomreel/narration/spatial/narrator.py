"""A trained narrator, which writes about a walk from its pictures and poses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.errors import RoomreelError
from roomreel.narration.spatial.model import SpatialVlm
from roomreel.narration.spatial.prompts import spread
from roomreel.narration.spatial.trajectory import trajectory_features
from roomreel.narration.spatial.weights import Design, read_narrator
from roomreel.splats.device import Device


@dataclass(frozen=True, eq=False)
class Narrator:
    folder: Path
    design: Design
    network: SpatialVlm

    @classmethod
    def load(cls, folder: Path, device: Device) -> Self:
        """Raises `RoomreelError` for a folder that is no narrator, and `ModelUnavailable` for want of its base."""
        return cls(folder, *read_narrator(folder, device))

    def write(
        self, pictures: Sequence[Pixels], poses: Sequence[Floats | None], request: str, *, most_tokens: int
    ) -> str:
        """Answer `request`. `poses` are `world_from_camera` (4, 4) in the walk's order, and None where unknown.

        Of more pictures than it was trained on, it looks at evenly spaced ones.
        """
        if not len(pictures) or len(pictures) != len(poses):
            raise RoomreelError("A narrator needs at least one picture, and a pose or None for each.")
        shown = spread(len(pictures), self.design.frames)
        sights = [self.network.eye.see(pictures[frame]) for frame in shown]
        features = self.trajectory([poses[frame] for frame in shown])
        prompt = self.network.prompter.prompt(sights, features, request, spare=most_tokens)
        return self.network.reply(prompt, most_tokens)

    def trajectory(self, poses: Sequence[Floats | None]) -> list[Floats | None]:
        """The features of each frame's trajectory token. An adapter that was never trained gets none."""
        diffuser = self.design.diffuser_file(self.folder)
        return trajectory_features(poses, diffuser) if diffuser else [None] * len(poses)
