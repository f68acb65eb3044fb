"""Saves and restores an optimiser with its parameters, on any device and without pickle."""

from collections import defaultdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from roomreel.core.files import atomic


def save_checkpoint(file: Path, key: str, step: int, optimiser: torch.optim.Optimizer) -> None:
    tensors: dict[str, torch.Tensor] = {}
    for number, parameter in enumerate(optimiser.param_groups[0]["params"]):
        parts = {"value": parameter.data, **optimiser.state.get(parameter, {})}
        tensors |= {f"{number}/{part}": tensor.cpu() for part, tensor in parts.items()}
    with atomic(file) as draft:
        save_file(tensors, draft, {"key": key, "step": str(step)})


def resume(file: Path, key: str, optimiser: torch.optim.Optimizer) -> int:
    """The step to go on from, which is 0 unless `file` is a whole checkpoint of the run `key`."""
    try:
        with safe_open(file, "pt") as saved:
            labels = saved.metadata() or {}
    except (FileNotFoundError, SafetensorError):
        return 0
    if labels.get("key") != key:
        return 0
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, tensor in load_file(file).items():
        index, part = name.split("/")
        state[int(index)][part] = tensor.clone()
    for number, parameter in enumerate(optimiser.param_groups[0]["params"]):
        parameter.data.copy_(state[number].pop("value"))
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {n: parts for n, parts in state.items() if parts}})
    return int(labels["step"])
