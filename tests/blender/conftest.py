"""Installs the built extension into a scratch Blender profile, with the real backend in `.venv` behind it."""

import atexit
import importlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from buildtools import extension
from buildtools.environments import ROOT, interpreter

# Blender reads this when `bpy` is first imported.
os.environ["BLENDER_USER_RESOURCES"] = PROFILE = tempfile.mkdtemp(prefix="roomreel-profile-")
atexit.register(shutil.rmtree, PROFILE, ignore_errors=True)

import bpy  # noqa: E402

BACKEND = interpreter(".venv")
SAMPLE = ROOT / "backend" / "roomreel" / "sample"
# Without these models the backend starts quickly, and names no room.
os.environ |= {f"ROOMREEL_{name}_MODEL": "" for name in ("ROOM", "VISION", "WRITER")}


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """An empty wheel in the backend's place, which installs in a moment."""
    wheel = tmp_path_factory.mktemp("wheel") / "roomreel-0.0.1-py3-none-any.whl"
    wheel.write_bytes(extension.pure_wheel("roomreel", "0.0.1", {}))
    return wheel


@pytest.fixture(scope="session")
def addon(tmp_path_factory, stand_in):
    """The extension's package, as Blender imported it from the zip."""
    archive = extension.build(extension.this_platform(), BACKEND, tmp_path_factory.mktemp("dist"), stand_in)
    bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
    package = importlib.import_module("bl_ext.user_default.roomreel")
    yield package
    package.api.stop_backend()


@pytest.fixture
def scene(addon, tmp_path):
    return new_file(addon, tmp_path)


def new_file(addon, tmp_path):
    """The scene of a new file, with Blender's default cube, camera and settings."""
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.context.preferences.system.use_online_access = True
    preferences = addon.api.preferences()
    preferences.command, preferences.device = str(BACKEND), "cpu"
    # Not the default file, behind which the developer may have a backend running.
    preferences.connection_file = str(tmp_path / "connection.json")
    return bpy.context.scene


@pytest.fixture(scope="session")
def in_backend():
    """Run a function of backend_side.py in the backend's Python, and return what it returns."""

    def call(function, *arguments):
        command = [BACKEND, Path(__file__).with_name("backend_side.py"), function, *arguments]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    return call


@pytest.fixture(scope="session")
def markers(in_backend, tmp_path_factory):
    """A project that holds only a red, a green and a blue dot, and where pycolmap says each photo sees them."""
    folder = tmp_path_factory.mktemp("markers")
    return {"project": folder, **in_backend("make_markers", folder)}


@pytest.fixture
def project(scene, markers, tmp_path):
    """A copy of the markers' project, imported into the scene."""
    folder = shutil.copytree(markers["project"], tmp_path / "job" / "Séjour été (2)")
    scene.roomreel.project = str(folder)
    scene.render.resolution_x, scene.render.resolution_y, scene.camera.location.z = 320, 240, 5
    bpy.ops.roomreel.import_project()
    return folder


@pytest.fixture(scope="session")
def built_room(addon, tmp_path_factory):
    """The project of the sample's living room, made through the add-on."""
    folder = tmp_path_factory.mktemp("room")
    (source := folder / "Séjour été (2)").mkdir()
    for photo in sorted((SAMPLE / "photos").glob("*.jpg"))[:12]:
        shutil.copy(photo, source)
    settings = new_file(addon, folder).roomreel
    settings.source, settings.preset, settings.training_seconds = str(source), "draft", 8
    bpy.ops.roomreel.build_home()
    return folder / "Séjour été (2) Tour"


@pytest.fixture
def room(built_room, scene, tmp_path):
    """A copy of that project, imported into a scene with a small picture."""
    folder = shutil.copytree(built_room, tmp_path / "Home {old} #2")
    scene.render.resolution_x, scene.render.resolution_y = 320, 180
    bpy.ops.roomreel.open_project(filepath=str(folder / "project.json"))
    return folder


@pytest.fixture
def tour(addon, scene):
    return addon.tour.Tour.from_scene(scene)


@pytest.fixture
def by_hand(addon, tour):
    """Start a step, and advance it as a window's timer would, until it ends or `until()` holds."""

    def start(step, until):
        addon.tasks.latest = task = addon.api.Task(step.title, step.work(tour))
        while not task.done and not until():
            time.sleep(task.advance())
        assert not task.done, task.error
        return task

    yield start
    addon.api.cancel()


@pytest.fixture
def finish():
    """Advance a task from `by_hand` to its end, and give its result."""

    def result(task):
        while not task.done:
            time.sleep(task.advance())
        return task.result()

    return result


@pytest.fixture
def watch(in_backend, tmp_path):
    """What a player finds in a film: its `codec`, `fps`, `tags`, `frames` and `sound`."""

    def inspect(file):
        found = in_backend("inspect_film", file, tmp_path)
        return found | {
            "frames": np.load(tmp_path / "frames.npy").astype(float),
            "sound": np.load(tmp_path / "sound.npy"),
        }

    return inspect
