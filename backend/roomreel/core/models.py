"""Loading pretrained models, which are optional: a job that cannot get one goes on without it."""

import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from roomreel.core.arrays import Floats, Pixels

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ModelUnavailable(Exception):
    """The message says why, as the end of a sentence."""


def load_model(setting: str, default: str, load: Callable[[Any, str], Any]) -> Any:
    """Call `load(transformers, name)`. The environment variable `setting` can name another model or a folder."""
    name = os.environ.get(setting, default)
    if not name:
        raise ModelUnavailable(f"{setting} is empty")
    try:
        if not Path(name).is_dir():
            # Ask the hub first, since importing torch and transformers takes seconds.
            hub = importlib.import_module("huggingface_hub")
            hub.logging.set_verbosity_error()
            hub.utils.disable_progress_bars()
            hub.hf_hub_download(name, "config.json")
        transformers = importlib.import_module("transformers")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = load(transformers, name)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise ModelUnavailable(f"{name} cannot be loaded ({type(error).__name__})") from error
    return model.eval().requires_grad_(False)


def run_model(model: Any, pixels: Pixels, *outputs: str) -> list[Floats]:
    """The named outputs of a vision model for one picture."""
    values = ((pixels / 255 - _IMAGENET_MEAN) / _IMAGENET_STD).astype(np.float32).transpose(2, 0, 1)[None]
    result = model(pixel_values=importlib.import_module("torch").from_numpy(values))
    return [result[name][0].float().numpy() for name in outputs]
