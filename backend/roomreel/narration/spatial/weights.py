"""A narrator's folder: what training learnt, and the settings that rebuild the rest."""

import shutil
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, set_aside
from roomreel.core.progress import Progress
from roomreel.core.project import Versioned
from roomreel.narration.loading import load_vlm
from roomreel.narration.spatial.model import SpatialVlm
from roomreel.narration.spatial.recipe import Frames, Rank, Side
from roomreel.paths.diffuser.network import SHIPPED
from roomreel.splats.device import Device

WEIGHTS = "narrator.safetensors"


class Design(Versioned):
    base: str
    """The pretrained model under the LoRA."""
    frames: Frames
    side: Side
    rank: Rank
    diffuser: Annotated[str, Field(pattern="^[0-9a-f]+$")] | None
    """The hash of the Residual Diffuser whose features the adapter learnt, or None if it never saw a pose."""

    def diffuser_file(self, folder: Path) -> Path | None:
        """The narrator keeps its own copy, since the adapter cannot read the features of any other."""
        return folder / f"diffuser-{self.diffuser}.safetensors" if self.diffuser else None

    def build(self, device: Device) -> SpatialVlm:
        return SpatialVlm(*load_vlm(self.base, device), self.side, self.rank)


def write_narrator(folder: Path, design: Design, network: SpatialVlm, progress: Progress) -> None:
    if copy := design.diffuser_file(folder):
        with atomic(copy) as draft:
            shutil.copyfile(SHIPPED, draft)
    tensors = {name: tensor.detach().cpu() for name, tensor in network.learnt(adapter=bool(copy)).items()}
    with atomic(folder / WEIGHTS) as draft:
        save_file(tensors, draft, {"design": design.model_dump_json()})
        if (folder / WEIGHTS).exists():
            progress.note(f"Kept the earlier narrator as {set_aside(folder / WEIGHTS)}")


def read_narrator(folder: Path, device: Device) -> tuple[Design, SpatialVlm]:
    advice = "Make one with 'roomreel train narrator'."
    try:
        with safe_open(folder / WEIGHTS, "pt") as saved:
            design = Design.model_validate_json((saved.metadata() or {})["design"])
    except (SafetensorError, OSError, KeyError, ValidationError):
        cause = "does not hold a narrator" if folder.exists() else "does not exist"
        raise RoomreelError(f"{folder} {cause}. {advice}") from None
    if (copy := design.diffuser_file(folder)) and not copy.is_file():
        raise RoomreelError(f"{copy} is missing. Copy the narrator's whole folder.")
    network, tensors = design.build(device), load_file(folder / WEIGHTS)
    wanted = network.learnt(adapter=bool(copy))
    if tensors.keys() != wanted.keys() or any(tensors[name].shape != wanted[name].shape for name in wanted):
        raise RoomreelError(f"The narrator in {folder} does not fit the model {design.base}. {advice}")
    network.load_state_dict(tensors, strict=False)
    return design, network.eval()
