"""`build.py` makes its environment, and gets PyTorch from whichever index has it."""

import os
import subprocess
import sys

from buildtools import environments, extension


def index_with_torch(folder, version):
    (page := folder / "torch").mkdir(parents=True)
    wheel = page / f"torch-{version}-py3-none-any.whl"
    wheel.write_bytes(extension.pure_wheel("torch", version, {}))
    (page / "index.html").write_text(f'<a href="{wheel.name}">torch</a>')
    return folder.as_uri()


def test_torch_comes_once_from_the_fitting_index_or_else_from_pips_own(tmp_path, monkeypatch):
    for name in ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", index_with_torch(tmp_path / "default", "2.16.0"))
    fitting, absent = index_with_torch(tmp_path / "fitting", "2.16.0+cpu"), (tmp_path / "absent").as_uri()
    # As a first attempt leaves it on a Debian that lacks python3-venv.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    with monkeypatch.context() as patch:
        patch.setattr(environments, "ROOT", tmp_path)
        python = environments.backend_environment(install=False)

    def installed_from(index):
        monkeypatch.setenv("ROOMREEL_TORCH_INDEX", index)
        environments.install_torch(python)
        (found,) = tmp_path.glob(".venv/**/torch-*.dist-info")
        return found.stem

    assert installed_from(absent) == installed_from(fitting) == "torch-2.16.0"
    environments.run(python, "-m", "pip", "uninstall", "--yes", "torch")
    assert installed_from(fitting) == "torch-2.16.0+cpu"


def test_an_environment_of_another_python_is_made_again(tmp_path, monkeypatch):
    subprocess.run([*environments.find_python("3.11"), "-m", "venv", tmp_path / ".venv"], check=True)
    monkeypatch.setattr(environments, "ROOT", tmp_path)
    python = environments.backend_environment(install=False)
    said = subprocess.check_output([python, "-m", "pip", "--version"], text=True)
    assert f"(python {environments.PYTHON})" in said
