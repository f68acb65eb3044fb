"""Runs a script in a Blender of its own that has the extension, with this environment as its backend."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from buildtools import extension
from buildtools.environments import ROOT


def lines_from(python: Path, module: str, job: object, **variables: str) -> Iterator[str]:
    """What `module` passes to `bpy_side.say`, as it comes. `python` has bpy."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (wheel := folder / "roomreel-0-py3-none-any.whl").write_bytes(extension.pure_wheel("roomreel", "0", {}))
        archive = extension.build(extension.this_platform(), Path(sys.executable), folder, wheel)
        (folder / "profile").mkdir()
        command = [str(python), "-m", module, str(archive), sys.executable, json.dumps(job, default=str)]
        environment = os.environ | variables | {"BLENDER_USER_RESOURCES": str(folder / "profile")}
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as blender:
            yield from (line[2:].rstrip() for line in blender.stdout or () if line.startswith("> "))
        if blender.returncode:
            raise subprocess.CalledProcessError(blender.returncode, module)
