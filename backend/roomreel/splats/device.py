"""Chooses the rasteriser, by trying a real kernel."""

import os
import sys
import sysconfig
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec
from typing import Literal

import numpy as np

from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Rasteriser

Device = Literal["auto", "cpu", "cuda"]


def check_device(device: Device) -> None:
    if device == "cuda" and (obstacle := cuda_obstacle()):
        raise RoomreelError(f"CUDA cannot be used: {obstacle}. Mend that, or use --device cpu.")


def choose_rasteriser(device: Device, progress: Progress) -> Rasteriser:
    """Return a new rasteriser, and say which it is and why."""
    check_device(device)
    obstacle = "you asked for it" if device == "cpu" else cuda_obstacle()
    rasteriser = CpuRasteriser() if obstacle else _gsplat()
    progress.note(f"Using {rasteriser.name}: {obstacle or 'its kernels run here'}")
    return rasteriser


@cache
def cuda_obstacle() -> str | None:
    """Why gsplat cannot run, or None if it has just drawn a splat."""
    if not find_spec("gsplat"):
        return "gsplat, the cuda extra, is not installed"
    try:
        import torch

        if not torch.cuda.is_available():
            return "torch finds no CUDA GPU"
        # gsplat compiles with the ninja that was installed beside it, which an unactivated environment does not find.
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        with redirect_stdout(sys.stderr):  # gsplat prints while it compiles.
            rasteriser = _gsplat()
            splat = Gaussians.from_points(np.array([[0.0, 0.0, 1.0]]), np.full((1, 3), 255, np.uint8), 0.2)
            camera = Camera(np.eye(4), np.array([16.0, 16.0, 8.0, 8.0]), (16, 16))
            drawn = rasteriser.picture(rasteriser.upload(splat.rows), camera).any()
    except Exception as error:  # Without nvcc or a host compiler, gsplat fails in many ways, AttributeError among them.
        return f"gsplat could not compile or run ({str(error).partition(chr(10))[0][:120]}); it needs the CUDA toolkit"
    return None if drawn else "gsplat drew nothing"


def _gsplat() -> Rasteriser:
    from gsplat import rasterization

    from roomreel.splats.cuda import GsplatRasteriser

    return GsplatRasteriser(rasterization, "cuda")
