"""Loading pretrained models, which are optional: a job that cannot get one goes on without it."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.jobs import memory_fault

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
    """Call `load(transformers, folder)` for a model on the hub or in a folder."""
    with unavailable_on_failure(name):
        folder = model_folder(name)  # First, since importing torch and transformers takes seconds.
        transformers = importlib.import_module("transformers")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        return load(transformers, folder)


def model_folder(name: str, part: str = "") -> str:
    """`name` if it is a folder, or else the hub's model of that name, downloaded if need be.

    `part` is the subfolder to get, or "*" for all.
    """
    from roomreel.core.downloads import fetch_model

    return name if Path(name).is_dir() else str(fetch_model(name, part))


def hub_file(repository: str, name: str) -> Path:
    from roomreel.core.downloads import fetch_file

    return fetch_file(repository, name)


@contextmanager
def unavailable_on_failure(name: str) -> Iterator[None]:
    """A lack of memory stops the job instead, or its result would depend on what else was running."""
    try:
        yield
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        if memory_fault(error):
            raise
        cause = str(error) if type(error) is ConnectionError else type(error).__name__
        raise ModelUnavailable(f"{name} cannot be loaded ({cause})") from error


def run_model(model: Any, pixels: Pixels, *outputs: str) -> list[Floats]:
    """The named outputs of a vision model for one picture."""
    values = ((pixels / 255 - _IMAGENET_MEAN) / _IMAGENET_STD).astype(np.float32).transpose(2, 0, 1)[None]
    result = model(pixel_values=importlib.import_module("torch").from_numpy(values))
    return [result[name][0].float().numpy() for name in outputs]
