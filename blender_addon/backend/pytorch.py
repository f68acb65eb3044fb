"""Which PyTorch fits this machine. `build.py` runs this file too, so it imports only the standard library."""

import re
import sys

REQUIREMENT = "torch==2.16.0"
DRIVER_QUERY = ("nvidia-smi", "--query", "--display=MEMORY")
_CUDA_BUILD, _OLDEST_CUDA = "cu132", 13
"""A build runs on any driver that offers its major version of CUDA, or a later one."""


def build_for(driver_report: str) -> str:
    """The name of PyTorch's build for a machine on which `DRIVER_QUERY` prints this."""
    found = re.search(r"CUDA Version *: (\d+)", driver_report)
    return _CUDA_BUILD if found and int(found[1]) >= _OLDEST_CUDA else "cpu"


def index_of(build: str) -> str:
    """Empty on a Mac, for which pip's own index has the only build."""
    return "" if sys.platform == "darwin" else f"https://download.pytorch.org/whl/{build}"


def pip_arguments(index: str) -> list[str]:
    """PyTorch's indexes lack some of its dependencies, so those are left to come with the backend."""
    return ["install", "--no-deps", *(["--index-url", index] if index else []), REQUIREMENT]
