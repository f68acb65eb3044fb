"""Wan VACE, a pretrained video model, as the generator that fills a guide's holes. It needs a GPU."""

import os
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.hardware import has_gpu, quick_dtype, torch_device
from roomreel.core.images import resize
from roomreel.core.progress import Progress
from roomreel.inbetween.gap import Guide
from roomreel.inbetween.kfcw.holes import check_gaps, fill_holes, unseen_share, working_size
from roomreel.inbetween.kfcw.pretrained import GRID, WAN_TEXT_TOKENS, load_diffusers
from roomreel.splats.device import Device

_MODEL = "ROOMREEL_VACE", "Wan-AI/Wan2.1-VACE-1.3B-diffusers"
_SIZE = 832, 480
_MOST_FRAMES = 81
"""The size and the length that it was trained on."""
_STEPS = 30
_GREY = 128
"""What VACE expects under a mask."""
_PROMPT = "A steady camera glides through an empty, motionless place. Real estate film, sharp, in constant light."
_AVOID = "people, moving objects, morphing, bent walls, flicker, blur, text, watermark"


def generate(
    keyframes: Sequence[Pixels], guides: Sequence[Guide], *, seed: int, device: Device, progress: Progress
) -> list[Pixels]:
    """For each gap, the guide's frames with the pixels that no photo saw generated."""
    check_gaps(keyframes, len(guides[0].frames) if guides else 0, guides)
    check_gpu(device)
    if all(guide.seen.all() for guide in guides):
        return [guide.frames.copy() for guide in guides]
    progress.update("Loading Wan VACE")
    pipeline = load_pipeline(torch_device(device))
    return [fill_gap(pipeline, keyframes[gap : gap + 2], guide, seed, progress) for gap, guide in enumerate(guides)]


def check_gpu(device: Device) -> None:
    if device == "cpu" or not has_gpu():
        cause = "--device cpu rules it out" if device == "cpu" else "torch finds none"
        raise RoomreelError(f"Wan VACE needs a CUDA GPU, and {cause}. Choose another generator.")


def load_pipeline(device: torch.device) -> Any:
    name = os.environ.get(*_MODEL)
    # Wan's VAE loses quality below float32.
    pipeline = load_diffusers("WanVACEPipeline", name, dtype={"default": quick_dtype(device), "vae": torch.float32})
    pipeline.set_progress_bar_config(disable=True)
    if device.type == "cuda":
        pipeline.enable_model_cpu_offload()  # Its text encoder is four times the size of its transformer.
    return pipeline


def fill_gap(pipeline: Any, ends: Sequence[Pixels], guide: Guide, seed: int, progress: Progress) -> Pixels:
    """A long gap is made in pieces, each of which starts on the last frame of the one before."""
    whole = np.ones_like(guide.seen[:1])
    frames, seen = (
        np.concatenate([ends[0][None], guide.frames, ends[1][None]]),
        np.concatenate([whole, guide.seen, whole]),
    )
    for first in range(0, len(frames) - 1, _MOST_FRAMES - 1):
        piece = slice(first, first + _MOST_FRAMES)
        if not seen[piece].all():
            made = _run(pipeline, frames[piece], seen[piece], seed, progress)
            frames[piece] = [fill_holes(*parts) for parts in zip(frames[piece], seen[piece], made, strict=True)]
            seen[piece] = True
    return frames[1:-1]


def _run(pipeline: Any, frames: Pixels, seen: np.ndarray, seed: int, progress: Progress) -> Pixels:
    size = working_size((frames.shape[2], frames.shape[1]), _SIZE, GRID)
    video, masks = [], []
    for frame, known in zip(frames, seen, strict=True):
        mask = cv2.dilate((unseen_share(known, size) > 0.5).astype(np.uint8), np.ones((3, 3), np.uint8))
        video.append(Image.fromarray(np.where(mask[..., None], np.uint8(_GREY), resize(frame, size))))
        masks.append(Image.fromarray(mask * np.uint8(255)))
    padding = (1 - len(video)) % pipeline.vae_scale_factor_temporal  # Its VAE takes 4n + 1 frames.

    def report(_: Any, step: int, level: Any, tensors: dict[str, Any]) -> dict[str, Any]:
        progress.update("Generating with Wan VACE", (step + 1) / _STEPS)
        return tensors

    try:
        made = pipeline(
            prompt_embeds=_embed(pipeline, _PROMPT),
            negative_prompt_embeds=_embed(pipeline, _AVOID),
            video=video + video[-1:] * padding,
            mask=masks + masks[-1:] * padding,
            width=size[0],
            height=size[1],
            num_frames=len(video) + padding,
            num_inference_steps=_STEPS,
            generator=torch.Generator().manual_seed(seed),
            callback_on_step_end=report,
        ).frames[0]
    except torch.OutOfMemoryError:
        raise RoomreelError("Wan VACE ran out of GPU memory. Free some, or choose another generator.") from None
    return np.asarray(np.rint(made[: len(frames)] * 255), np.uint8)


@torch.no_grad()
def _embed(pipeline: Any, text: str) -> torch.Tensor:
    """(1, tokens, D), as the pipeline would make it. Given the text itself, it fails unless ftfy is installed."""
    tokens = pipeline.tokenizer(text, return_tensors="pt").input_ids
    states = pipeline.text_encoder(tokens).last_hidden_state
    return torch.nn.functional.pad(states, (0, 0, 0, WAN_TEXT_TOKENS - tokens.shape[1]))
