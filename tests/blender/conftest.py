"""Installs the built extension into a scratch Blender profile, with the real backend in `.venv` behind it."""

import atexit
import importlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from buildtools import extension
from buildtools.environments import interpreter

# Blender reads this when `bpy` is first imported.
os.environ["BLENDER_USER_RESOURCES"] = PROFILE = tempfile.mkdtemp(prefix="roomreel-profile-")
atexit.register(shutil.rmtree, PROFILE, ignore_errors=True)

import bpy  # noqa: E402

BACKEND = interpreter(".venv")


@pytest.fixture(scope="session")
def addon(tmp_path_factory):
    """The extension's package, as Blender imported it from the zip."""
    archive = extension.build(extension.this_platform(), BACKEND, tmp_path_factory.mktemp("dist"))
    bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
    package = importlib.import_module("bl_ext.user_default.roomreel")
    yield package
    package.api.stop_backend()


@pytest.fixture
def scene(addon, tmp_path):
    """The scene of a new file, with Blender's default cube, camera and settings."""
    bpy.ops.wm.read_homefile(use_factory_startup=True)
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
    scene.render.resolution_x, scene.render.resolution_y = 320, 240
    bpy.ops.roomreel.import_project()
    return folder
