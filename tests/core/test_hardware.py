"""Which GPUs the models run on."""

import pytest
import torch

from roomreel.core.hardware import torch_device


@pytest.mark.parametrize(("capability", "chosen"), [((6, 1), "cpu"), ((7, 5), "cuda"), ((12, 1), "cuda")])
def test_a_gpu_too_old_for_torchs_kernels_is_passed_over(monkeypatch, capability, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100", "sm_75", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    assert torch_device("auto").type == chosen
