"""The weights file: a denoiser's trained parameters, and the settings that rebuild the rest of it."""

from pathlib import Path
from typing import Annotated

import torch
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.core.limits import FrameSize
from roomreel.inbetween.kfcw.compact import CompactTransformer
from roomreel.inbetween.kfcw.lora import LoraTransformer

SHIPPED = Path(__file__).with_name("weights.safetensors")
Denoiser = CompactTransformer | LoraTransformer
_Count = Annotated[int, Field(ge=1, le=4096)]


class Design(BaseModel, frozen=True):
    size: FrameSize
    """Of the frames that it was trained on."""
    channels: _Count
    """Of the VAE's latents."""
    light_width: _Count | None
    """Of the illumination embedding, or None for a model without one."""
    base: str | None = None
    """The pretrained Wan model under a LoRA, or None for the compact transformer."""
    rank: _Count = 32
    width: Annotated[_Count, Field(multiple_of=32)]
    depth: Annotated[int, Field(ge=1, le=64)]

    def build(self, device: torch.device) -> Denoiser:
        if self.base:
            return LoraTransformer(self.base, self.light_width, self.rank, device).to(device)
        return CompactTransformer(self.channels, self.light_width, self.width, self.depth).to(device)


def trained_parameters(network: nn.Module) -> dict[str, nn.Parameter]:
    return {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}


def write_weights(file: Path, design: Design, network: Denoiser) -> None:
    tensors = {name: parameter.detach().cpu().half() for name, parameter in trained_parameters(network).items()}
    with atomic(file) as draft:
        save_file(tensors, draft, {"design": design.model_dump_json()})


def read_design(file: Path) -> Design:
    try:
        with safe_open(file, "pt") as saved:
            return Design.model_validate_json((saved.metadata() or {})["design"])
    except (SafetensorError, OSError, KeyError, ValidationError):
        raise _no_model(file) from None


def read_network(file: Path, device: torch.device) -> Denoiser:
    network, tensors = read_design(file).build(device), load_file(file)
    if {name: t.shape for name, t in tensors.items()} != {n: p.shape for n, p in trained_parameters(network).items()}:
        raise _no_model(file)
    network.load_state_dict(tensors, strict=False)
    return network


def _no_model(file: Path) -> RoomreelError:
    cause = "does not hold an in-between model" if file.exists() else "does not exist"
    return RoomreelError(f"{file} {cause}. Make one with 'roomreel train inbetween'.")
