"""Installing the backend from the extension's own wheel into a virtual environment, with a torch that fits."""

import os
import platform
import re
import shutil
import sys
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Literal

import bpy

from .. import tasks
from ..errors import TourError
from . import log, pytorch
from .processes import Process

State = Literal["missing", "outdated", "ready"]

_WHEELS = Path(__file__).parents[1] / "installer"
_FREE_GIGABYTES = {False: 4, True: 12}
"""Without and with CUDA."""


def environment() -> Path:
    return log.user_folder() / "backend"


def python(folder: Path | None = None) -> Path:
    """That of the virtual environment in `folder`, or else of the add-on's own."""
    return (folder or environment()) / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def state() -> State:
    """Outdated after an update of the extension, or a change of the Python that the environment was made from."""
    if not (stamp := environment() / "installed").exists():
        return "missing"
    return "ready" if stamp.read_text(encoding="utf-8") == _identity() else "outdated"


async def install(torch_index: str) -> None:
    """An install that was cut short goes on from what it has. `torch_index` stands in for PyTorch's own."""
    if not bpy.app.online_access:
        raise TourError(
            "Installing downloads the backend's libraries, and Blender's online access is off. "
            "Turn on Allow Online Access in Preferences > System."
        )
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        raise TourError("PyTorch has no build for Macs with Intel processors, so the backend cannot run on this one.")
    build = pytorch.build_for(await _driver_report())
    needed = _FREE_GIGABYTES[build != "cpu"]
    if state() == "missing" and shutil.disk_usage(log.user_folder()).free < needed * 1e9:
        raise TourError(f"The backend needs {needed} GB of free space in {log.user_folder()}. Make room there.")
    (environment() / "installed").unlink(missing_ok=True)

    # Packages built for one version of Python are of no use to another.
    same_python = (marker := environment() / sys.implementation.cache_tag).exists()
    fresh = ["--upgrade"] if same_python else ["--clear"]
    await _run("Making an environment", sys.executable, "-m", "venv", "--without-pip", *fresh, environment())
    marker.touch()
    pip: list[str | Path] = [python(), "-m", "pip", "--no-input", "--disable-pip-version-check"]
    await _run("Installing pip", python(), _wheel("pip") / "pip", "install", "--no-index", _wheel("pip"))
    # A wheel of the same version as the installed one would be passed over.
    await _run("Removing the old backend", *pip, "uninstall", "--yes", "roomreel")
    await _run(f"Downloading PyTorch ({build})", *pip, *pytorch.pip_arguments(torch_index or pytorch.index_of(build)))
    backend = f"{_wheel('roomreel')}{'' if build == 'cpu' else '[cuda]'}"
    await _run("Installing libraries", *pip, "install", "--prefer-binary", backend, pytorch.REQUIREMENT)
    (environment() / "installed").write_text(_identity(), encoding="utf-8")


def _wheel(project: str) -> Path:
    for wheel in _WHEELS.glob(f"{project}-*.whl"):
        return wheel
    raise TourError(f"{_WHEELS} lacks the wheel of {project}. Install the extension from its zip again.")


@cache
def _identity() -> str:
    with zipfile.ZipFile(_wheel("roomreel")) as wheel:
        return f"{zlib.crc32(repr([entry.CRC for entry in wheel.infolist()]).encode()):08x} {sys.executable}"


async def _driver_report() -> str:
    if not shutil.which(pytorch.DRIVER_QUERY[0]):
        return ""
    with Process(pytorch.DRIVER_QUERY, log.file()) as process:
        while process.exit_code is None:
            await tasks.pause()
    return "\n".join(process.lines)


async def _run(doing: str, *command: str | Path) -> None:
    log.write(f"{doing}: {' '.join(map(str, command))}")
    with Process(command, log.file()) as process:
        while process.exit_code is None:
            fetched = re.findall(r"^Collecting ([\w.-]+)|^Installing collected", "\n".join(process.lines), re.MULTILINE)
            tasks.report(f"{doing}: {fetched[-1] or 'unpacking'}" if fetched else doing)
            await tasks.pause(0.1)
    if process.exit_code:
        reason = next((line for line in process.lines if line.startswith("ERROR")), process.lines[-1])
        raise TourError(f"{doing} failed ({reason}). Check the network, and install again. The log says more.")
