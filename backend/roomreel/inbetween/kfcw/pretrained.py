"""The frozen networks around the transformer: a VAE for pictures, and SigLIP for their light."""

import importlib
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.hardware import quick_dtype
from roomreel.core.images import resize
from roomreel.core.models import ModelUnavailable, load_model, model_folder, unavailable_on_failure

CELL = 8
"""Pixels along each side of one latent cell."""
GRID = 2 * CELL
"""Frames are a whole number of patches wide and high."""
WAN_TEXT_TOKENS = 512
_VAE = "ROOMREEL_VAE", "stabilityai/sd-vae-ft-mse"
_LIGHT_ENCODER = "ROOMREEL_LIGHT_ENCODER", "google/siglip-base-patch16-224"
_LIGHT_SIZE = 64, 64
"""Light is coarse, and SigLIP takes a twelfth of the time that it does at its own 224 pixels."""


class Autoencoder:
    """Between pictures and latents of about unit variance: Stable Diffusion's VAE, or that of the Wan model `base`."""

    def __init__(self, base: str | None, device: torch.device) -> None:
        self._device, self._video = device, base is not None
        if base is None:
            self._vae = _frozen(_VAE[0], os.environ.get(*_VAE), device, _load_vae)
            mean, spread = [0.0], [1 / self._vae.config.scaling_factor]
        else:
            self._vae = load_diffusers("AutoencoderKLWan", base, subfolder="vae").to(device)
            mean, spread = self._vae.config.latents_mean, self._vae.config.latents_std
            if self._vae.spatial_compression_ratio != CELL:
                raise RoomreelError(f"The VAE of {base} does not shrink pictures {CELL} times. Name a Wan 2.1 model.")
        self._mean, self._spread = (torch.tensor(values)[:, None, None] for values in (mean, spread))

    @torch.no_grad()
    def encode(self, picture: Pixels) -> Tensor:
        """(C, height / 8, width / 8), on the CPU."""
        latent = self._run(lambda x: self._vae.encode(x).latent_dist.mode(), _signed([picture])[0])
        return (latent - self._mean) / self._spread

    @torch.no_grad()
    def decode(self, latent: Tensor) -> Pixels:
        values = self._run(lambda x: self._vae.decode(x).sample, latent.cpu() * self._spread + self._mean)
        return ((values.permute(1, 2, 0) + 1) * 127.5).round().clamp(0, 255).byte().contiguous().numpy()

    def _run(self, half: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
        batch = values[None].to(self._device, self._vae.dtype)
        if self._video:  # Wan's VAE compresses time too, so each picture is a clip of one frame.
            return half(batch[:, :, None])[0, :, 0].float().cpu()
        return half(batch.contiguous(memory_format=torch.channels_last))[0].float().cpu()


@torch.no_grad()
def embed_light(pictures: Sequence[Pixels], device: torch.device) -> Tensor:
    """(N, D) unit vectors, on the CPU."""
    tower = _frozen(_LIGHT_ENCODER[0], os.environ.get(*_LIGHT_ENCODER), device, _load_tower)
    values = _signed([resize(picture, _LIGHT_SIZE) for picture in pictures]).to(device, tower.dtype)
    return normalize(tower(pixel_values=values, interpolate_pos_encoding=True).pooler_output.float().cpu(), dim=1)


def load_diffusers(kind: str, name: str, **options: Any) -> Any:
    """Load the diffusers class `kind` from a hub name or a folder, reading only safetensors."""
    diffusers = importlib.import_module("diffusers")
    diffusers.logging.set_verbosity_error()
    diffusers.logging.disable_progress_bar()
    try:
        with unavailable_on_failure(name):
            folder = model_folder(name, options.get("subfolder", "*" if kind.endswith("Pipeline") else ""))
            return getattr(diffusers, kind).from_pretrained(folder, use_safetensors=True, **options)
    except ModelUnavailable as reason:
        advice = f"Check the name and the connection, or name a folder that holds diffusers' {kind}."
        raise RoomreelError(f"{reason}. {advice}") from reason


def _signed(pictures: Sequence[Pixels]) -> Tensor:
    """(N, 3, height, width), from -1 to 1."""
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1


@lru_cache(maxsize=2)
def _frozen(setting: str, name: str, device: torch.device, load: Callable[[Any, str], Any]) -> Any:
    try:
        model = load_model(setting, name, load)
    except ModelUnavailable as reason:
        raise RoomreelError(
            f"The in-between model cannot run: {reason}. Go online once, or set {setting} to a folder that holds it."
        ) from reason
    return model.to(device, quick_dtype(device))


def _load_vae(transformers: Any, name: str) -> Any:
    return load_diffusers("AutoencoderKL", name).to(memory_format=torch.channels_last)


def _load_tower(transformers: Any, name: str) -> Any:
    return transformers.SiglipVisionModel.from_pretrained(name, use_safetensors=True)
