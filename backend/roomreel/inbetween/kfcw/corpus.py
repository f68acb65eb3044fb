"""Training pictures as latents: encoded once, and kept in a small file that needs no other model to train from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image, ImageEnhance
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import max_pool2d

from roomreel.core.arrays import Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.core.progress import Progress
from roomreel.inbetween.kfcw.footage import Take
from roomreel.inbetween.kfcw.pretrained import CELL, Autoencoder, embed_light

JITTER_EVERY = 4
"""Along a smooth run, one picture in so many also has a colour-jittered copy. Every lone photo has one."""
_LIGHT_STEPS = 127


@dataclass(frozen=True, eq=False)
class Corpus:
    """N pictures in order, and M jittered copies."""

    latents: Tensor
    """(N, C, h, w), float16."""
    lights: Tensor
    """(N, D), int8: directions, whose length means nothing."""
    transient: Tensor
    """(N, h, w), true on cells that touch a person or a vehicle."""
    opens_take: Tensor
    """(N,), true on the first picture of each place."""
    follows: Tensor
    """(N,), true where a picture goes on smoothly from the one before."""
    jittered: Tensor
    """(N,), true on the M pictures that have a copy."""
    jittered_latents: Tensor
    jittered_lights: Tensor

    def __len__(self) -> int:
        return len(self.latents)

    @property
    def size(self) -> Size:
        return self.latents.shape[3] * CELL, self.latents.shape[2] * CELL

    @classmethod
    def from_take(
        cls, take: Take, vae: Autoencoder, device: torch.device, rng: np.random.Generator, progress: Progress
    ) -> Self:
        order = torch.arange(len(take))
        follows = torch.tensor([picture.follows for picture in take])
        jittered = (order - (order * ~follows).cummax(0).values) % JITTER_EVERY == 0
        pictures = [picture.pixels for picture in take]
        pictures += [colour_jitter(pictures[index], rng) for index in order[jittered].tolist()]
        encoded = [vae.encode(picture) for picture in progress.track("Encoding pictures", pictures, len(pictures))]
        latents = torch.stack(encoded).half()
        lights = torch.cat([embed_light(pictures[i : i + 32], device) for i in range(0, len(pictures), 32)])
        lights = (lights / lights.abs().amax(1, keepdim=True) * _LIGHT_STEPS).round().to(torch.int8)
        transient = max_pool2d(torch.from_numpy(np.stack([picture.transient for picture in take])).float(), CELL) > 0
        n = len(take)
        return cls(latents[:n], lights[:n], transient, order == 0, follows, jittered, latents[n:], lights[n:])

    @classmethod
    def joined(cls, parts: Sequence["Corpus"]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def read(cls, file: Path, base: str | None) -> Self:
        """Refuses latents from another VAE than that of `base`."""
        try:
            with safe_open(file, "pt") as saved:
                corpus = cls(*(saved.get_tensor(field.name).clone() for field in fields(cls)))
                made_for = (saved.metadata() or {})["base"] or None
        except (SafetensorError, OSError, KeyError):
            raise RoomreelError(f"{file} does not hold encoded pictures. Name the pictures themselves.") from None
        if made_for != base:
            raise RoomreelError(f"{file} was encoded for {made_for or 'the compact model'}. Encode its pictures again.")
        return corpus

    def write(self, file: Path, base: str | None) -> None:
        tensors = {field.name: getattr(self, field.name).contiguous() for field in fields(self)}
        with atomic(file) as draft:
            save_file(tensors, draft, {"base": base or ""})


def colour_jitter(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Another brightness, contrast, saturation and white balance."""
    image = Image.fromarray(pixels)
    for enhancer, reach in (ImageEnhance.Brightness, 0.5), (ImageEnhance.Contrast, 0.35), (ImageEnhance.Color, 0.6):
        image = enhancer(image).enhance(np.exp(rng.uniform(-reach, reach)))
    jittered: Pixels = (np.asarray(image) * np.exp(rng.normal(0, 0.1, 3))).clip(0, 255).astype(np.uint8)
    return jittered
