"""Loads an image-text model's processor for still pictures alone."""

from typing import Any


def load_processor(transformers: Any, name: str) -> Any:
    """`AutoProcessor` would also load Qwen's video processor, which needs torchvision."""
    whole = transformers.PROCESSOR_MAPPING.get(type(transformers.AutoConfig.from_pretrained(name)), None)
    if whole is None:
        raise ValueError(f"{name} has no processor for pictures")
    parts = [part for part in whole.get_attributes() if part != "video_processor"]
    return type(whole.__name__, (whole,), {"get_attributes": staticmethod(lambda: parts)}).from_pretrained(name)  # type: ignore[attr-defined]
