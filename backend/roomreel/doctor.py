"""What this machine can do, and the next step towards using its GPU."""

import os
import platform
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import av
import psutil
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from pydantic import BaseModel

from roomreel.core.progress import Progress
from roomreel.splats.cpu.threads import THREADS
from roomreel.splats.device import probe_cuda

_SIMD = {"avx512f": "AVX-512", "avx2": "AVX2", "avx": "AVX", "sse2": "SSE2"}
_ENCODERS = "libx264", "aac", "exr"


class Gpu(BaseModel):
    """What gsplat needs. None stands for a part that was not found."""

    cards: list[str]
    """The name and memory of each NVIDIA GPU."""
    driver: str | None
    torch: str
    torch_cuda: str | None
    """The CUDA version that torch was built for."""
    torch_sees_gpu: bool
    gsplat: str | None
    nvcc: str | None
    """The CUDA toolkit's version."""
    compiler: str | None
    obstacle: str | None
    """Why gsplat cannot be used, or None if it has just drawn a splat."""


class Checkup(BaseModel):
    roomreel: str
    python: str
    system: str
    processor: str
    threads: int
    """How many the CPU's kernels use."""
    simd: str
    memory_gb: float
    free_memory_gb: float
    encoders: dict[str, bool]
    models: dict[str, float]
    """The gigabytes of each model in the Hugging Face cache."""
    gpu: Gpu
    device: str
    """What `--device auto` chooses."""
    next_step: str | None
    """Towards using a GPU, or None if one is in use."""


def check_machine(progress: Progress) -> Checkup:
    progress.update("Checking this machine")
    memory, gpu = psutil.virtual_memory(), _gpu(progress)
    return Checkup(
        roomreel=version("roomreel"),
        python=platform.python_version(),
        system=platform.platform(),
        processor=get_host_cpu_name(),
        threads=THREADS,
        simd=_simd(),
        memory_gb=round(memory.total / 1e9, 1),
        free_memory_gb=round(memory.available / 1e9, 1),
        encoders={name: name in av.codecs_available for name in _ENCODERS},
        models=_cached_models(),
        gpu=gpu,
        device="cpu" if gpu.obstacle else "cuda",
        next_step=next_step(gpu),
    )


def next_step(gpu: Gpu) -> str | None:
    """The first thing that is missing, in the order in which each needs the one before."""
    pip = f'"{sys.executable}" -m pip install'
    if not gpu.obstacle:
        return None
    if not gpu.cards and not gpu.torch_sees_gpu:
        return "No NVIDIA GPU answers, so the CPU does everything. If there is one, install its driver from nvidia.com."
    if not gpu.torch_cuda:
        return (
            "This torch has no CUDA. Get the index for your CUDA version from pytorch.org/get-started, and run: "
            f"{pip} --force-reinstall torch --index-url INDEX"
        )
    if not gpu.torch_sees_gpu:
        return (
            f"torch is built for CUDA {gpu.torch_cuda} and cannot use driver {gpu.driver}. Update the driver, and "
            "check that CUDA_VISIBLE_DEVICES does not hide the GPU."
        )
    if not gpu.gsplat:
        return f'Install gsplat: {pip} "gsplat>=1.5.3,<2"'
    if not gpu.nvcc or gpu.nvcc.split(".")[0] != gpu.torch_cuda.split(".")[0]:
        return f"Install the CUDA toolkit {gpu.torch_cuda}, to match torch, and set CUDA_HOME to its folder."
    if not gpu.compiler:
        if sys.platform == "win32":
            return "Install Visual Studio's C++ Build Tools, and run Roomreel from their x64 Native Tools prompt."
        return "Install g++, which is in build-essential on Debian and Ubuntu."
    return (
        f'Every part is there, but gsplat fails. To see why, run: "{sys.executable}" -c "import gsplat.cuda._backend"'
    )


def _simd() -> str:
    if platform.machine().lower() in ("arm64", "aarch64"):
        return "NEON"
    features = get_host_cpu_features()
    return next((name for flag, name in _SIMD.items() if features.get(flag)), "none")


def _gpu(progress: Progress) -> Gpu:
    import torch  # It takes a second to load.

    listing = _output("nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader")
    cards = [line.rpartition(", ") for line in listing.splitlines()]
    # The places in which torch looks for the toolkit, in its order.
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    nvcc = str(Path(home, "bin", "nvcc")) if home else shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    release = re.search(r"release ([\d.]+)", _output(nvcc, "--version"))
    return Gpu(
        cards=[card for card, _, _ in cards],
        driver=cards[0][2] if cards else None,
        torch=str(torch.__version__),
        torch_cuda=torch.version.cuda,
        torch_sees_gpu=torch.cuda.is_available(),
        gsplat=version("gsplat") if find_spec("gsplat") else None,
        nvcc=release[1] if release else None,
        compiler=shutil.which("cl" if sys.platform == "win32" else os.environ.get("CXX", "c++")),
        obstacle=probe_cuda(progress),
    )


def _output(*command: str) -> str:
    """What a program prints, or nothing if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def _cached_models() -> dict[str, float]:
    from huggingface_hub import constants, scan_cache_dir

    repositories = scan_cache_dir().repos if Path(constants.HF_HUB_CACHE).is_dir() else ()
    sizes = {one.repo_id: round(one.size_on_disk / 1e9, 2) for one in repositories if one.repo_type == "model"}
    return dict(sorted(sizes.items()))
