"""The virtual environments: one for the backend, and one for each version of Blender's `bpy` module."""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PYTHON = (ROOT / ".python-version").read_text().strip()
"""The backend's: the newest for which its libraries have builds."""


class Blender(NamedTuple):
    folder: str
    python: str
    """Each release of `bpy` is built for exactly one version of Python."""
    requirement: str


BLENDERS = (Blender(".venv-bpy4", "3.11", "bpy==4.5.*"), Blender(".venv-bpy5", "3.13", "bpy==5.*"))
_BLENDER_TEST_TOOLS = ("pillow", "pytest", "pytest-timeout", "scipy")


def run(*command: str | Path) -> None:
    print("$", *command, flush=True)
    subprocess.run(command, cwd=ROOT, check=True)


def interpreter(folder: str) -> Path:
    return ROOT / folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def backend_environment(*extras: str, install: bool = True) -> Path:
    """The Python of `.venv`, with Roomreel and `extras` installed in editable mode."""
    python = _environment(".venv", PYTHON)
    if install:
        install_torch(python)
        _install(python, "--editable", f".[{','.join(extras)}]" if extras else ".")
    return python


def blender_environment(blender: Blender) -> Path:
    """The Python of an environment that has `bpy` and not the backend."""
    python = _environment(blender.folder, blender.python)
    _install(python, "--upgrade", blender.requirement, *_BLENDER_TEST_TOOLS)
    return python


def install_torch(python: Path) -> None:
    """Unless there is one, install the build that fits. PyPI's for Linux brings several GB of CUDA to any machine."""
    if _succeeds(python, "-c", "import importlib.metadata as found; found.version('torch')"):
        return
    # Importing it would import the add-on, and so Blender.
    pytorch = runpy.run_path(str(ROOT / "blender_addon" / "backend" / "pytorch.py"))
    query = pytorch["DRIVER_QUERY"]
    report = subprocess.run(query, capture_output=True, text=True).stdout if shutil.which(query[0]) else ""
    fitting = os.environ.get("ROOMREEL_TORCH_INDEX", pytorch["index_of"](pytorch["build_for"](report)))
    for index in dict.fromkeys([fitting, ""]):
        try:
            return run(python, "-m", "pip", "--retries=1", "--timeout=15", *pytorch["pip_arguments"](index))
        except subprocess.CalledProcessError:
            print(f"{index or 'The default index'} did not give {pytorch['REQUIREMENT']}. Going on without that.")


def _environment(folder: str, version: str) -> Path:
    """Its Python. One of another version is replaced, as is one with no pip, which a `venv` that failed leaves."""
    if not (python := interpreter(folder)).with_name(f"pip{version}{python.suffix}").exists():
        run(*find_python(version), "-m", "venv", "--clear", ROOT / folder)
    return python


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def _install(python: Path, *arguments: str) -> None:
    """Run pip, unless it has succeeded here with the same arguments and pyproject.toml."""
    key = hashlib.sha256(repr(arguments).encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    stamp = python.parent.parent / f".installed-{key}"
    if not stamp.exists():
        # Where OpenTimelineIO is compiled, its build otherwise takes any Python on PATH for this one.
        os.environ.setdefault("CMAKE_ARGS", "-DPYBIND11_FINDPYTHON=ON")
        run(python, "-m", "pip", "install", *arguments)
        stamp.touch()


def find_python(version: str) -> list[str]:
    """A command that runs Python `version`: one that is installed, or else one that uv downloads."""
    # A pyenv shim may refuse to run, and Debian's Python may lack the means to make an environment.
    check = f"import ensurepip, sys; sys.exit(not sys.version.startswith('{version}.'))"
    for command in _candidates(version):
        if shutil.which(command[0]) and _succeeds(*command, "-c", check):
            return command
    if not (python := interpreter(".venv-uv")).exists():
        run(sys.executable, "-m", "venv", ROOT / ".venv-uv")
    _install(python, "uv")
    return [str(python), "-m", "uv", "run", "--no-project", "--managed-python", "--python", version, "python"]


def _candidates(version: str) -> Iterator[list[str]]:
    yield [sys.executable]
    yield [f"python{version}"]
    yield ["py", f"-{version}"]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for python in sorted(pyenv.glob(f"versions/{version}.*/bin/python")):
        yield [str(python)]
