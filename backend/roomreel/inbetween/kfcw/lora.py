"""KFC-W as LoRA on a pretrained Wan video transformer."""

import importlib

import torch
from torch import Tensor, nn

from roomreel.core.errors import RoomreelError
from roomreel.core.hardware import quick_dtype
from roomreel.inbetween.kfcw.frames import FrameEmbedding, Frames
from roomreel.inbetween.kfcw.pretrained import WAN_TEXT_TOKENS, load_diffusers

_TARGETS = r"blocks\.\d+\.(attn1\.(to_q|to_k|to_v|to_out\.0)|ffn\.net\.(0\.proj|2))"
_WAN_LEVELS = 1000


class LoraTransformer(nn.Module):
    """Only the adapters and the frame embedding learn, and only they are saved."""

    grain = 2
    """Wan takes one noise level for each token."""

    def __init__(self, base: str, light_width: int | None, rank: int, device: torch.device) -> None:
        super().__init__()
        self.wan = load_diffusers("WanTransformer3DModel", base, subfolder="transformer", dtype=quick_dtype(device))
        config = self.wan.config
        if config.in_channels != config.out_channels or tuple(config.patch_size) != (1, self.grain, self.grain):
            raise RoomreelError(
                f"{base} is not a text-to-video model. Name one such as Wan-AI/Wan2.1-T2V-1.3B-Diffusers."
            )
        self.wan.requires_grad_(False)
        self.wan.add_adapter(
            importlib.import_module("peft").LoraConfig(r=rank, lora_alpha=rank, target_modules=_TARGETS)
        )
        self.wan.enable_gradient_checkpointing()
        for parameter in self.wan.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()  # Small updates vanish in bfloat16.
        self.frame = FrameEmbedding(config.num_attention_heads * config.attention_head_dim, light_width)

    def forward(self, frames: Frames) -> Tensor:
        """(B, F, C, h, w): the clean latents."""
        # Wan learnt on straight lines from truth to noise. Rescaled, the cosine schedule's cells lie on them.
        total = frames.signal + frames.noise
        latents, level = frames.latents / total, frames.noise / total
        timesteps = level[..., :: self.grain, :: self.grain].flatten(1) * _WAN_LEVELS  # (B, tokens)
        no_text = latents.new_zeros(len(latents), WAN_TEXT_TOKENS, self.wan.config.text_dim)
        added = self.frame(frames).mT[..., None, None]  # (B, width, F, 1, 1)
        with self.wan.patch_embedding.register_forward_hook(lambda _, given, tokens: tokens + added.to(tokens.dtype)):
            velocity: Tensor = self.wan(latents.transpose(1, 2), timesteps, no_text).sample
        return latents - level * velocity.transpose(1, 2).float()
