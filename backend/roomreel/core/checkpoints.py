"""Saves and restores optimisers with their parameters, on any device and without pickle."""

from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from roomreel.core.files import atomic


def save_checkpoint(file: Path, key: str, step: int, optimisers: Sequence[Optimizer]) -> None:
    tensors: dict[str, Tensor] = {}
    for which, optimiser in enumerate(optimisers):
        for number, parameter in enumerate(optimiser.param_groups[0]["params"]):
            parts = {"value": parameter.data, **optimiser.state.get(parameter, {})}
            tensors |= {f"{which}/{number}/{part}": tensor.cpu() for part, tensor in parts.items()}
    with atomic(file) as draft:
        save_file(tensors, draft, {"key": key, "step": str(step)})


def resume(file: Path, key: str, optimisers: Sequence[Optimizer]) -> int:
    """The step to go on from, which is 0 unless `file` is a whole checkpoint of the run `key`."""
    try:
        with safe_open(file, "pt") as saved:
            labels = saved.metadata() or {}
    except (FileNotFoundError, SafetensorError):
        return 0
    if labels.get("key") != key:
        return 0
    states: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimisers]
    for name, tensor in load_file(file).items():
        which, number, part = name.split("/")
        if part == "value":
            optimisers[int(which)].param_groups[0]["params"][int(number)].data.copy_(tensor)
        else:
            states[int(which)].setdefault(int(number), {})[part] = tensor.clone()
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(labels["step"])
