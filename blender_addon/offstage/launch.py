"""Starting the second Blender on a copy of a scene, and following it."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

import roomreel_protocol

from .. import tasks
from ..backend import log
from ..backend.processes import Process
from ..errors import TourError

_PACKAGE = Path(__file__).parents[1]
_PROGRESS, _RESULT = "Roomreel progress: ", "result.json"


class Render:
    """The function `run` of one of this package's modules, at work on a copy of a scene. Use it in a `with`."""

    def __init__(self, scene: Scene, module: str, arguments: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="roomreel-", ignore_cleanup_errors=True)
        self._advice = "The log says more."
        if module == "objects" and scene.render.engine != "CYCLES":
            self._advice += " On a computer with no graphics driver, choose Cycles as the render engine."
        self.folder = folder = Path(self._scratch.name)
        bpy.data.libraries.write(str(folder / "scene.blend"), {scene}, path_remap="ABSOLUTE")
        trusted = not bpy.app.autoexec_fail
        job = {"module": module, "scene": scene.name, "scripts": trusted, "arguments": arguments}
        (folder / "job.json").write_text(json.dumps(job))
        # The other Blender may not have the extension enabled, so it imports it from where it lies.
        places = [str(_PACKAGE.parent), str(Path(roomreel_protocol.__file__).parents[1])]
        script = (
            f"import bpy, importlib, sys; sys.path[:0] = {places!a}; "
            f"importlib.import_module({_PACKAGE.name + '.offstage.entry'!a}).main({str(folder)!a})"
        )
        # As a Python module, Blender has no program of its own.
        program = bpy.app.binary_path
        command = [program, "--background", "--python-expr", script] if program else [sys.executable, "-c", script]
        self._process = Process(command, folder / "output.txt")

    @property
    def done(self) -> bool:
        return self._process.exit_code is not None

    @property
    def fraction(self) -> float | None:
        said = [line.removeprefix(_PROGRESS) for line in self._process.lines if line.startswith(_PROGRESS)]
        return float(said[-1].split()[0]) if said else None

    def result(self) -> Any:
        if not (file := self.folder / _RESULT).exists():
            log.write("\n".join(self._process.lines))
            raise TourError(f"Blender's render stopped ({self._process.lines[-1]}). {self._advice}")
        outcome = json.loads(file.read_text())
        if "error" in outcome:
            raise TourError(outcome["error"])
        return outcome["value"]

    def __enter__(self) -> "Render":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.stop()
        self._scratch.cleanup()


async def run(scene: Scene, module: str, doing: str, **arguments: Any) -> Any:
    with Render(scene, module, arguments) as render:
        fraction = None
        while not render.done:
            tasks.report(doing, fraction := render.fraction or fraction)
            await tasks.pause(0.05)
        return render.result()


def say_progress(fraction: float) -> None:
    """For the second Blender, as is `say_outcome`."""
    print(f"\n{_PROGRESS}{fraction:.5f} ", flush=True)


def say_outcome(folder: Path, **outcome: Any) -> None:
    (folder / _RESULT).write_text(json.dumps(outcome))
