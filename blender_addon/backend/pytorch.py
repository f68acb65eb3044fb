"""Which PyTorch fits this machine. `build.py` runs this file too, so it imports only the standard library."""

import re
import sys

REQUIREMENT = "torch==2.13.0"
DRIVER_QUERY = ("nvidia-smi", "--query", "--display=MEMORY")
_CUDA_BUILDS = {(13, 0): "cu130", (12, 6): "cu126"}
"""By the oldest CUDA that the driver must offer, newest first."""


def build_for(driver_report: str) -> str:
    """The name of PyTorch's build for a machine on which `DRIVER_QUERY` prints this."""
    found = re.search(r"CUDA Version *: (\d+)\.(\d+)", driver_report)
    offered = (int(found[1]), int(found[2])) if found else (0, 0)
    return next((build for needed, build in _CUDA_BUILDS.items() if offered >= needed), "cpu")


def index_of(build: str) -> str:
    """Empty on a Mac, for which pip's own index has the only build."""
    return "" if sys.platform == "darwin" else f"https://download.pytorch.org/whl/{build}"


def pip_arguments(index: str) -> list[str]:
    """PyTorch's indexes lack some of its dependencies, so those are left to come with the backend."""
    return ["install", "--no-deps", *(["--index-url", index] if index else []), REQUIREMENT]
