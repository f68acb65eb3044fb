"""Everything that training has learnt so far, and its checkpoint file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from roomreel.core.files import atomic
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Array, Rasteriser


@dataclass(eq=False)
class State:
    table: Array
    """(3, N, row width): the splats, and Adam's first and second moments."""
    step: int = 0
    seconds: float = 0.0

    @classmethod
    def from_gaussians(cls, gaussians: Gaussians, rasteriser: Rasteriser) -> Self:
        return cls(rasteriser.upload(np.pad(gaussians.rows[None], [(0, 2), (0, 0), (0, 0)])))

    @classmethod
    def from_checkpoint(cls, file: Path, key: str, rasteriser: Rasteriser) -> Self | None:
        """The saved state, if there is a whole one and it was trained under `key`."""
        try:
            with safe_open(file, "numpy") as saved:
                facts = saved.metadata()
                if facts["key"] != key:
                    return None
                return cls(rasteriser.upload(saved.get_tensor("table")), int(facts["step"]), float(facts["seconds"]))
        except (FileNotFoundError, SafetensorError):
            return None

    def save(self, file: Path, key: str, rasteriser: Rasteriser) -> None:
        facts = {"key": key, "step": str(self.step), "seconds": str(self.seconds)}
        with atomic(file) as draft:
            save_file({"table": rasteriser.download(self.table)}, draft, facts)
