"""The zips, and the button that installs the backend."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import bpy
import pytest

from buildtools import extension
from buildtools.environments import interpreter


@pytest.mark.parametrize("platform", extension.PLATFORMS)
def test_each_zip_passes_blenders_validation_and_has_wheels_for_both_pythons(platform, stand_in, tmp_path):
    archive = extension.build(platform, interpreter(".venv"), tmp_path, stand_in)
    validator = next(Path(bpy.utils.resource_path("LOCAL")).glob("scripts/*/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, validator, "validate", archive], check=True)
    names = " ".join(zipfile.ZipFile(archive).namelist())
    assert all(part in names for part in ("cp311", "cp313", "abi3", "installer/roomreel-", "installer/pip-"))


@pytest.fixture
def installer(addon, scene, tmp_path, monkeypatch):
    """With nothing installed, and only a folder with a stand-in for torch to install from."""
    (index := tmp_path / "index" / "torch").mkdir(parents=True)
    wheel = index / "torch-2.16.0-py3-none-any.whl"
    wheel.write_bytes(extension.pure_wheel("torch", "2.16.0", {}))
    (index / "index.html").write_text(f'<a href="{wheel.name}">torch</a>')
    for name in ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", index.parent.as_uri())
    preferences = addon.api.preferences()
    preferences.command, preferences.torch_index = "", index.parent.as_uri()
    addon.api.stop_backend()
    yield addon.backend.installer
    addon.api.stop_backend()
    shutil.rmtree(addon.backend.installer.environment(), ignore_errors=True)


def test_nothing_is_installed_without_online_access(installer):
    with pytest.raises(RuntimeError, match="Press Install Backend"):
        bpy.ops.roomreel.check_backend()
    bpy.context.preferences.system.use_online_access = False
    with pytest.raises(RuntimeError, match="Allow Online Access"):
        bpy.ops.roomreel.install_backend()
    assert not installer.environment().exists()


def test_a_failed_install_says_why_and_the_next_one_works(addon, installer, tmp_path):
    good = addon.api.preferences().torch_index
    addon.api.preferences().torch_index = tmp_path.as_uri()
    with pytest.raises(RuntimeError, match=r"Downloading PyTorch .* failed .*torch==2\.16\.0"):
        bpy.ops.roomreel.install_backend()
    assert installer.state() == "missing"

    addon.tasks.start("Install", installer.install(good))
    assert installer.state() == "ready"
    assert len(list(installer.environment().glob("**/site-packages/roomreel-0.0.1.dist-info"))) == 1
    (installer.environment() / "installed").write_text("by another version")
    with pytest.raises(RuntimeError, match="Press Update Backend"):
        bpy.ops.roomreel.check_backend()


@pytest.mark.parametrize(
    ("printed", "build"),
    [("", "cpu"), ("CUDA Version: 12.9", "cpu"), ("CUDA Version: 13.0", "cu132"), ("CUDA Version     : 14.1", "cu132")],
)
def test_torch_fits_the_driver(addon, printed, build):
    assert addon.backend.pytorch.build_for(printed) == build
