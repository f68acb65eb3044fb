"""Everything that training has learnt so far, and its checkpoint file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from roomreel.core.arrays import Floats
from roomreel.core.files import atomic
from roomreel.splats.corrections import Corrections
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Array, Rasteriser


@dataclass(eq=False)
class State:
    table: Array
    """(3, N, row width): the splats, and Adam's first and second moments."""
    corrections: Corrections
    errors: Floats
    """For each photo, the mean squared error in levels when it was last seen at the present size, or NaN."""
    step: int = 0
    seconds: float = 0.0
    done: float = 0.0
    """The share of the schedule. It runs ahead of the budget spent once a wanted quality is reached."""

    @classmethod
    def first(cls, gaussians: Gaussians, gains: Floats, rasteriser: Rasteriser) -> Self:
        table = rasteriser.upload(np.pad(gaussians.rows[None], [(0, 2), (0, 0), (0, 0)]))
        return cls(table, Corrections.from_gains(gains), np.full(len(gains), np.nan))

    @classmethod
    def from_checkpoint(cls, file: Path, key: str, rasteriser: Rasteriser) -> Self | None:
        """The saved state, if there is a whole one and it was trained under `key`."""
        try:
            with safe_open(file, "numpy") as saved:
                if saved.metadata()["key"] != key:
                    return None
                corrections = Corrections(*map(saved.get_tensor, ("gains", "slopes", "poses")))
                table, errors, (step, seconds, done) = map(saved.get_tensor, ("table", "errors", "clock"))
        except (FileNotFoundError, SafetensorError):
            return None
        return cls(rasteriser.upload(table), corrections, errors, int(step), float(seconds), float(done))

    @property
    def psnr(self) -> float | None:
        """The mean over the photos, once each has been seen at the present size."""
        return None if np.isnan(self.errors).any() else float(-10 * np.log10(self.errors / 255**2 + 1e-10).mean())

    def save(self, file: Path, key: str, rasteriser: Rasteriser) -> None:
        arrays = {"table": rasteriser.download(self.table), "errors": self.errors, **vars(self.corrections)}
        with atomic(file) as draft:
            save_file({**arrays, "clock": np.array([self.step, self.seconds, self.done])}, draft, {"key": key})
