"""What `roomreel doctor` says, and what becomes of a GPU that cannot be used."""

import json
import os
import subprocess
import sys

import pytest
import torch

from roomreel import pipeline
from roomreel.cli.results import describe
from roomreel.doctor import Gpu, next_step

WITH_A_GPU = """
import sys, torch
torch.cuda.is_available = lambda: True
from roomreel.cli.main import main
sys.exit(main())
"""
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stands in for programs with shell scripts")


def program(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def test_it_reads_the_driver_and_toolkit_and_prints_one_json_result(tmp_path):
    program(tmp_path / "bin/nvidia-smi", "echo 'NVIDIA GeForce RTX 4070, 12282 MiB, 570.86'")
    program(tmp_path / "bin/nvcc", "echo 'Cuda compilation tools, release 12.8, V12.8.61'")
    places = {"PATH": str(tmp_path / "bin"), "CUDA_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "none")}
    environment = os.environ | places | {"CUDA_VISIBLE_DEVICES": "", "CXX": "c++"}
    command = [sys.executable, "-m", "roomreel", "doctor", "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, env=environment, check=True).stdout)
    gpu = result["gpu"]
    assert (gpu["cards"], gpu["driver"]) == (["NVIDIA GeForce RTX 4070, 12282 MiB"], "570.86")
    assert (gpu["nvcc"], gpu["compiler"], result["device"], result["models"]) == ("12.8", None, "cpu", {})
    assert "torch" in result["next_step"]


def test_it_describes_this_machine(tmp_path):
    result = pipeline.doctor()
    assert result.encoders["libx264"]
    assert result.simd in describe(result, tmp_path)


@pytest.mark.parametrize(
    ("lacking", "step"),
    [
        ({"cards": [], "torch_sees_gpu": False}, "install its driver"),
        ({"torch_cuda": None, "torch_sees_gpu": False, "gsplat": None}, "--force-reinstall torch"),
        ({"torch_sees_gpu": False}, "Update the driver"),
        ({"gsplat": None, "nvcc": None}, "Install gsplat"),
        ({"nvcc": None}, "CUDA toolkit 12.8"),
        ({"nvcc": "11.8"}, "CUDA toolkit 12.8"),
        ({"compiler": None}, "g++"),
        ({}, "To see why"),
    ],
)
def test_the_next_step_is_the_first_thing_missing(lacking, step):
    whole = {"cards": ["a"], "driver": "570", "torch": "2.8", "torch_cuda": "12.8", "torch_sees_gpu": True}
    whole |= {"gsplat": "1.5.3", "nvcc": "12.6", "compiler": "c++"}
    assert step in next_step(Gpu(**whole | lacking, obstacle="something"))
    assert next_step(Gpu(**whole, obstacle=None)) is None


@pytest.mark.skipif(torch.cuda.is_available(), reason="a built gsplat needs no compiler")
@pytest.mark.parametrize("nvcc", [None, "exit 1"])
def test_a_gsplat_that_cannot_compile_leads_to_the_cpu_and_one_line(project, tmp_path, nvcc):
    """The real gsplat, told that there is a GPU, with no toolkit or a broken one."""
    if nvcc:
        program(tmp_path / "bin/nvcc", nvcc)
    places = {
        "PATH": str(tmp_path / "bin"),
        "CUDA_HOME": str(tmp_path),
        "TORCH_EXTENSIONS_DIR": str(tmp_path / "built"),
    }
    pipeline.path(project, method="spline", seconds=0.1, size=(32, 32))
    command = [sys.executable, "-c", WITH_A_GPU, "render", project, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | places)
    assert json.loads(result.stdout)["rendered"] == 3
    line, *more = (line for line in result.stderr.splitlines() if not line.startswith(("Rendering", "Starting gsplat")))
    assert not more, result.stderr
    assert line.startswith("Using the CPU")
    assert "gsplat could not compile" in line
    assert "roomreel doctor" in line
