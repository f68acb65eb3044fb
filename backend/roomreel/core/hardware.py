"""Chooses where pretrained models run, and in which precision."""

import re

import torch

from roomreel.core.errors import RoomreelError


def torch_device(device: str) -> torch.device:
    """For "auto", "cpu" or "cuda". Unlike splats, models need no compiled kernels, so any GPU of torch's will do."""
    if device == "cuda" and not has_gpu():
        raise RoomreelError("CUDA cannot be used: torch finds no CUDA GPU that it supports. Use --device cpu.")
    return torch.device("cuda" if device != "cpu" and has_gpu() else "cpu")


def has_gpu() -> bool:
    """torch also calls a GPU available that is older than any it has kernels for, as a GTX 1080 is under CUDA 13."""
    if not torch.cuda.is_available():
        return False
    built = [divmod(int(number), 10) for number in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))]
    return torch.cuda.get_device_capability() >= min(built, default=(0, 0))


def quick_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if native else torch.float32


def quick_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=quick_dtype(device) == torch.bfloat16)
