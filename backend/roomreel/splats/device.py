"""Chooses the rasteriser, by trying a real kernel."""

import io
import logging
import os
import sysconfig
import warnings
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Rasteriser

Device = Literal["auto", "cpu", "cuda"]


def check_device(device: Device) -> None:
    if device == "cuda" and (obstacle := cuda_obstacle()):
        raise RoomreelError(f"CUDA cannot be used: {obstacle}. Mend that, or use --device cpu.")


def choose_rasteriser(device: Device, progress: Progress) -> Rasteriser:
    """Return a new rasteriser, and say which it is and why."""
    from roomreel.splats.cpu.rasteriser import CpuRasteriser  # Numba is slow to import.

    obstacle = "you asked for it" if device == "cpu" else probe_cuda(progress)
    check_device(device)
    rasteriser = CpuRasteriser() if obstacle else _gsplat()
    expected = device == "cpu" or obstacle == _missing_part()  # A GPU that is there and fails is news.
    progress.note(f"Using {rasteriser.name}: {obstacle or 'its kernels run here'}", routine=expected)
    return rasteriser


def probe_cuda(progress: Progress) -> str | None:
    """`cuda_obstacle`, with a word to the user if finding it may take long."""
    if not _missing_part() and not cuda_obstacle.cache_info().currsize:
        progress.update("Starting gsplat, which compiles for some minutes at its first use")
    return cuda_obstacle()


def _missing_part() -> str | None:
    if not find_spec("gsplat"):
        return "gsplat, the cuda extra, is not installed"
    try:
        return None if import_module("torch").cuda.is_available() else "torch finds no CUDA GPU"
    except (ImportError, OSError) as error:
        return f"torch cannot be loaded ({_first_line(error)})"


@cache
def cuda_obstacle() -> str | None:
    """Why gsplat cannot run, or None if it has just drawn a splat."""
    if missing := _missing_part():
        return missing
    # gsplat compiles with the ninja that was installed beside it, which an unactivated environment does not find.
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    # gsplat and torch's builder both have much to say when they cannot compile.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            rasteriser = _gsplat()
            splat = Gaussians.from_points(np.array([[0.0, 0.0, 1.0]]), np.full((1, 3), 255, np.uint8), 0.2)
            camera = Camera(np.eye(4), np.array([16.0, 16.0, 8.0, 8.0]), (16, 16))
            drawn = rasteriser.picture(rasteriser.upload(splat.rows), camera).any()
    except Exception as error:  # Without nvcc or a host compiler, gsplat fails in many ways, AttributeError among them.
        return (
            f"gsplat could not compile or run ({_first_line(error)}). "
            "It needs the CUDA toolkit and a C++ compiler; 'roomreel doctor' gives the next step"
        )
    return None if drawn else "gsplat drew nothing"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:120]


def _gsplat() -> Rasteriser:
    from gsplat import rasterization

    from roomreel.splats.cuda import GsplatRasteriser

    # This import compiles, and first deletes any build that another process has under way.
    with FileLock(user_cache_path("roomreel", ensure_exists=True) / "gsplat.lock"):
        kernels = import_module("gsplat.cuda._backend")._C
    if kernels is None:  # gsplat would fail later, and obscurely.
        raise RuntimeError("nvcc was not found")
    return GsplatRasteriser(rasterization, "cuda")
