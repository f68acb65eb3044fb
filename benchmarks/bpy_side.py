"""The other end of `bpy_process`, for the scripts that it runs."""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import bpy


def start() -> tuple[Any, Any]:
    """The add-on, installed, and the job."""
    archive, backend, job = sys.argv[1:]
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    addon = importlib.import_module("bl_ext.user_default.roomreel")
    preferences = addon.api.preferences()
    preferences.command, preferences.connection_file = backend, str(Path(archive).with_name("none.json"))
    return addon, json.loads(job)


def say(text: object) -> None:
    print(f"\n> {text}", flush=True)


def new_file(addon: Any, project: str | Path) -> Any:
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.context.scene.roomreel.project = str(project)
    return addon.tour.Tour.from_scene(bpy.context.scene)
