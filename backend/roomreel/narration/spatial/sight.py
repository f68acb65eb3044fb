"""A picture as the language model gets it. The vision encoder is frozen, so this is worked out once a picture."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers.utils.generic import ModelOutput

from roomreel.core.arrays import Pixels
from roomreel.core.images import fit_within, resize

Sight = dict[str, Tensor]
"""`ids` (T,) that stand for the picture in a prompt, and `features` (layers, N, width) for the N image tokens among
them. Qwen3-VL feeds several layers, and other models one. With M-RoPE there is also the `grid` (1, 3) of patches."""


class Eye:
    def __init__(self, model: Any, processor: Any, side: int) -> None:
        self._model, self._processor, self._side = model, processor, side
        self._options: dict[str, Any] = {}
        if hasattr(processor.image_processor, "do_image_splitting"):
            # SmolVLM would enlarge a picture and cut it into tiles, at 17 times the tokens.
            vision = model.config.vision_config
            square = {"longest_edge": min(side, vision.image_size)}
            self._options = {"do_image_splitting": False, "size": square, "max_image_size": square}
            processor.image_seq_len = (square["longest_edge"] // vision.patch_size // model.config.scale_factor) ** 2

    @torch.no_grad()
    def see(self, pixels: Pixels) -> Sight:
        picture = Image.fromarray(resize(pixels, fit_within(pixels.shape[1::-1], self._side)))
        inputs = self._processor(
            images=[picture], text=[self._processor.image_token], images_kwargs=dict(self._options),
            text_kwargs={"add_special_tokens": False}, return_tensors="pt",
        ).to(self._model.device)  # fmt: skip
        vision = {name: value for name, value in inputs.items() if name.startswith(("pixel_", "image_"))}
        seen = self._model.base_model.get_image_features(**vision, return_dict=True)
        layers = [seen.pooler_output, *seen.get("deepstack_features", [])]
        sight = {"ids": inputs["input_ids"][0], "features": torch.stack([layer[0] for layer in layers])}
        if "image_grid_thw" in inputs:
            sight["grid"] = inputs["image_grid_thw"]
        return {name: tensor.cpu() for name, tensor in sight.items()}


def vision_inputs(sights: Sequence[Sight], is_image: Tensor) -> dict[str, Any]:
    """The model's arguments for pictures that are already encoded, in the order of their tokens `is_image` (B, T)."""
    first, *deeper = zip(*(sight["features"].to(is_image.device) for sight in sights), strict=True)
    encoded = ModelOutput(pooler_output=first, deepstack_features=deeper)  # type: ignore[no-untyped-call]
    inputs: dict[str, Any] = {"mm_encoder_outputs": {"image": encoded}}
    if "grid" in sights[0]:
        inputs["image_grid_thw"] = torch.cat([sight["grid"] for sight in sights]).to(is_image.device)
        inputs["mm_token_type_ids"] = is_image.long()
    return inputs
