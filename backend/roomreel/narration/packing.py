"""Makes frozen models quicker on a CPU that has no bfloat16."""

import torch
from torch import Tensor, nn


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)

    @property
    def weight(self) -> Tensor:
        """Some models look at it, for its type."""
        unpacked: Tensor = torch.ops.quantized.linear_unpack_fp16(self._packed)[0]
        return unpacked

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = torch.ops.quantized.linear_dynamic_fp16(values, self._packed)
        return result


def pack_weights(model: nn.Module) -> None:
    """Lay float32 linear layers out once for FBGEMM, in float16. The sums stay in float32, and nothing can be trained.

    MKL lays a matrix out at each call. For the few rows of a beam search, that takes four times as long.
    """
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return
    for owner in [module for module in model.modules() if type(module) is not nn.Linear]:
        for name in [name for name, layer in owner.named_children() if _is_plain(layer)]:
            setattr(owner, name, _PackedLinear(getattr(owner, name)))


def _is_plain(layer: nn.Module) -> bool:
    return type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype == torch.float32
