"""Where the second Blender starts."""

import importlib
import json
import os
import shutil
import threading
from pathlib import Path

import bpy

from ..errors import EXPECTED
from . import launch


def main(scratch: str) -> None:
    folder = Path(scratch)
    threading.Thread(target=_exit_with_parent, args=(folder,), daemon=True).start()
    job = json.loads((folder / "job.json").read_text())
    allowed = job["scripts"] and bpy.context.preferences.filepaths.use_scripts_auto_execute
    bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"), load_ui=False, use_scripts=allowed)
    scene, module = bpy.data.scenes[job["scene"]], importlib.import_module(f".{job['module']}", __package__)
    try:
        with bpy.context.temp_override(scene=scene):
            launch.say_outcome(folder, value=module.run(scene, folder, **job["arguments"]))
    except (*EXPECTED, OSError) as error:
        launch.say_outcome(folder, error=str(error))
    except RuntimeError as error:
        launch.say_outcome(folder, error=f"Blender could not render. {str(error).strip()}")
    # Nothing is worth saving, and freeing it all takes time.
    os._exit(0)


def _exit_with_parent(folder: Path) -> None:
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
