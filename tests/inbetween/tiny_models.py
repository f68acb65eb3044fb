"""Tiny instances of the real pretrained classes, saved as a user's download would be, and pictures to feed them."""

import cv2
import diffusers
import numpy as np
import pytest
import tokenizers
import torch
import transformers

from roomreel.inbetween.gap import Guide

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]),
]
_WAN = {"num_attention_heads": 2, "attention_head_dim": 12, "in_channels": 4, "out_channels": 4, "text_dim": 16}
_WAN |= {"freq_dim": 16, "ffn_dim": 32, "num_layers": 1, "rope_max_seq_len": 128}


def save_encoders(folder):
    """The settings that put a tiny VAE and SigLIP in place of the real ones."""
    torch.manual_seed(0)
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
    vae = diffusers.AutoencoderKL(**blocks, block_out_channels=[4] * 4, norm_num_groups=1, scaling_factor=3.0)
    vae.save_pretrained(folder / "vae")
    config = transformers.SiglipVisionConfig(
        hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.SiglipVisionModel(config).save_pretrained(folder / "siglip")
    return {"ROOMREEL_VAE": str(folder / "vae"), "ROOMREEL_LIGHT_ENCODER": str(folder / "siglip")}


def _wan_vae():
    return diffusers.AutoencoderKLWan(
        base_dim=4, z_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1, latents_mean=[0.1] * 4, latents_std=[0.5] * 4
    )


def save_wan(folder, **changes):
    torch.manual_seed(0)
    diffusers.WanTransformer3DModel(**_WAN | changes).save_pretrained(folder / "transformer")
    _wan_vae().save_pretrained(folder / "vae")
    return str(folder)


def save_vace(folder):
    torch.manual_seed(0)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<pad>": 0, "<unk>": 1, "camera": 2}, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    config = transformers.UMT5Config(vocab_size=4, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    diffusers.WanVACEPipeline(
        tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>"),
        text_encoder=transformers.UMT5EncoderModel(config),
        vae=_wan_vae(),
        scheduler=diffusers.UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True),
        transformer=diffusers.WanVACETransformer3DModel(**_WAN, vace_layers=[0], vace_in_channels=72),
    ).save_pretrained(folder)
    return str(folder)


def pan(count, size=(96, 64), step=2, seed=0):
    """(count, height, width, 3): a camera sliding along a mottled wall."""
    width, height = size[0] + count * step, size[1]
    coarse = np.random.default_rng(seed).integers(30, 226, (height // 12, width // 12, 3), np.uint8)
    wall = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.stack([wall[:, n * step : n * step + size[0]] for n in range(count)])


def holed(frames):
    """A guide whose frames, all but the first, lack their top left quarter."""
    seen = np.ones(frames.shape[:3], bool)
    seen[1:, : frames.shape[1] // 2, : frames.shape[2] // 2] = False
    return Guide(frames * seen[..., None], seen)
