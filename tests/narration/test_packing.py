"""Packed weights give the answers that plain ones do."""

import pytest
import torch
from torch import nn

from roomreel.narration.packing import pack_weights


@pytest.mark.parametrize("shape", [(1, 1, 48), (5, 1, 48), (3, 70, 48)])
def test_a_packed_model_gives_the_same_values_and_weights(shape):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(48, 100), nn.GELU(), nn.Sequential(nn.Linear(100, 7, bias=False)))
    model.bfloat16().float().requires_grad_(False)  # As published weights are.
    values, weight = torch.randn(shape).transpose(0, 1), model[0].weight
    expected = model(values)
    pack_weights(model)
    torch.testing.assert_close(model(values), expected)
    torch.testing.assert_close(model[0].weight, weight)
