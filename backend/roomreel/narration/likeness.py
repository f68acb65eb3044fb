"""SigLIP: how well captions fit pictures, and how alike pictures are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from roomreel.core.arrays import Floats, Pixels, unit
from roomreel.core.hardware import quick_dtype, torch_device
from roomreel.core.models import load_named
from roomreel.narration.kinds import KINDS, SEEN_KINDS
from roomreel.narration.packing import pack_weights
from roomreel.splats.device import Device


class Likeness:
    def __init__(self, name: str, device: Device) -> None:
        def load(transformers: Any, name: str) -> tuple[Any, Any]:
            model = transformers.SiglipModel.from_pretrained(name, dtype=quick_dtype(torch_device(device)))
            return model.to(torch_device(device)).eval(), transformers.AutoProcessor.from_pretrained(name)

        self._model, self._processor = load_named(name, load)
        pack_weights(self._model)
        self._captions: dict[str, Floats] = {}

    @torch.inference_mode()
    def embed(self, pictures: Sequence[Pixels]) -> Floats:
        """(N, D), of unit length."""
        inputs = self._processor(images=list(map(Image.fromarray, pictures)), return_tensors="pt")
        return _rows(self._model.get_image_features(**inputs.to(self._model.device, self._model.dtype)))

    @torch.inference_mode()
    def fit(self, embedded: Floats, subjects: Sequence[str]) -> Floats:
        """(N, subjects): the log-odds that each picture is a photo of each subject."""
        if new := [subject for subject in dict.fromkeys(subjects) if subject not in self._captions]:
            captions = [f"a photo of {subject}." for subject in new]
            # It was trained on captions padded to 64 tokens, and reads the last one.
            inputs = self._processor(text=captions, padding="max_length", max_length=64, return_tensors="pt")
            features = self._model.get_text_features(**inputs.to(self._model.device))
            self._captions.update(zip(new, _rows(features), strict=True))
        cosines = embedded @ np.array([self._captions[subject] for subject in subjects]).T
        return np.asarray(cosines * self._model.logit_scale.exp().item() + self._model.logit_bias.item())

    def kinds(self, embedded: Floats) -> Floats:
        """(N, `SEEN_KINDS`), as log-odds."""
        return np.column_stack([self.fit(embedded, KINDS[kind].captions).max(axis=1) for kind in SEEN_KINDS])


def _rows(output: Any) -> Floats:
    return unit(output.pooler_output.float().cpu().numpy())
