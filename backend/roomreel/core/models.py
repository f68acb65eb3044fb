"""Loading pretrained models, which are optional: a job that cannot get one goes on without it."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from roomreel.core.arrays import Floats, Pixels

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ModelUnavailable(Exception):
    """The message says why, as the end of a sentence."""


def named_model(setting: str, default: str) -> str:
    """The environment variable `setting` can name another model or a folder, or be empty for none."""
    if not (name := os.environ.get(setting, default)):
        raise ModelUnavailable(f"{setting} is empty")
    return name


def load_model(setting: str, default: str, load: Callable[[Any, str], Any]) -> Any:
    """The frozen model that `load(transformers, name)` gives, named as for `named_model`."""
    return load_named(named_model(setting, default), load).eval().requires_grad_(False)


def load_named(name: str, load: Callable[[Any, str], Any]) -> Any:
    """Call `load(transformers, name)` for a model on the hub or in a folder."""
    with unavailable_on_failure(name):
        if not Path(name).is_dir():
            hub_file(name, "config.json")  # Ask the hub first, since importing torch and transformers takes seconds.
        transformers = importlib.import_module("transformers")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        return load(transformers, name)


def hub_file(repository: str, name: str) -> Path:
    hub = importlib.import_module("huggingface_hub")
    hub.logging.set_verbosity_error()
    hub.utils.disable_progress_bars()
    return Path(hub.hf_hub_download(repository, name))


@contextmanager
def unavailable_on_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise ModelUnavailable(f"{name} cannot be loaded ({type(error).__name__})") from error


def run_model(model: Any, pixels: Pixels, *outputs: str) -> list[Floats]:
    """The named outputs of a vision model for one picture."""
    values = ((pixels / 255 - _IMAGENET_MEAN) / _IMAGENET_STD).astype(np.float32).transpose(2, 0, 1)[None]
    result = model(pixel_values=importlib.import_module("torch").from_numpy(values))
    return [result[name][0].float().numpy() for name in outputs]
