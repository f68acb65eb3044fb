"""Which language and vision-language models a device gets, and loading them."""

from collections.abc import Callable
from typing import Any, Literal

from roomreel.core.hardware import quick_dtype, torch_device
from roomreel.core.models import load_named, named_model
from roomreel.narration.spatial.processors import load_processor
from roomreel.splats.device import Device

Role = Literal["vision", "writer"]
_DEFAULTS: dict[Role, dict[str, str]] = {
    "vision": {"cpu": "HuggingFaceTB/SmolVLM-500M-Instruct", "cuda": "Qwen/Qwen3-VL-2B-Instruct"},
    "writer": {"cpu": "HuggingFaceTB/SmolLM2-360M-Instruct", "cuda": "Qwen/Qwen3-4B-Instruct-2507"},
}


def chosen(role: Role, device: Device) -> str:
    """ROOMREEL_VISION_MODEL or ROOMREEL_WRITER_MODEL, or else the device's default."""
    return named_model(f"ROOMREEL_{role.upper()}_MODEL", _DEFAULTS[role][torch_device(device).type])


def load_vlm(name: str, device: Device) -> tuple[Any, Any]:
    """A frozen image-text model and its processor. Raises `ModelUnavailable`."""
    return _load(name, "AutoModelForImageTextToText", load_processor, device)


def load_writer(name: str, device: Device) -> tuple[Any, Any]:
    """A frozen chat model and its tokenizer. Raises `ModelUnavailable`."""
    return _load(name, "AutoModelForCausalLM", lambda hub, name: hub.AutoTokenizer.from_pretrained(name), device)


def _load(name: str, model_class: str, load_reader: Callable[[Any, str], Any], device: Device) -> tuple[Any, Any]:
    def load(transformers: Any, name: str) -> tuple[Any, Any]:
        model = getattr(transformers, model_class).from_pretrained(name, dtype=quick_dtype(torch_device(device)))
        reader = load_reader(transformers, name)
        return model.to(torch_device(device)).eval().requires_grad_(False), reader

    loaded: tuple[Any, Any] = load_named(name, load)
    return loaded
