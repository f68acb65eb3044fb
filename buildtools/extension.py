"""The Blender extension's zip: the add-on, the wheels that it needs, and a manifest that lists them."""

import base64
import hashlib
import io
import json
import platform
import tomllib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from buildtools.environments import BLENDERS, ROOT, run

PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "macos-arm64": ("macosx_11_0_arm64",),
    "macos-x64": ("macosx_11_0_x86_64",),
    "windows-x64": ("win_amd64",),
    "windows-arm64": ("win_arm64",),
}
"""Wheel tags by Blender's name for the platform."""
_BUNDLED = ("msgpack==1.2.4", "pyzmq==27.3.0")
"""Blender has numpy already."""
_PIP = "pip==26.3.1"
"""For the backend's environment. Some Linux distributions give Blender a Python that cannot make one with pip in it."""


def this_platform() -> str:
    system = platform.system().lower().replace("darwin", "macos")
    return f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def project_version() -> str:
    return str(tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"])


def build(target: str, python: Path, folder: Path, backend: Path) -> Path:
    """Write the zip for the platform `target` into `folder`, with the pip of `python` to download wheels.

    `backend` is the wheel that the add-on's Install Backend button installs.
    """
    version = project_version()
    wheels = {f"wheels/{file.name}": file.read_bytes() for file in _download(target, python)}
    wheels[f"wheels/roomreel_protocol-{version}-py3-none-any.whl"] = _protocol_wheel(version)
    generated = {"version": version, "platforms": [target], "wheels": [f"./{name}" for name in wheels]}
    # JSON's strings and lists are TOML too. They go first, where no table has been opened.
    manifest = "".join(f"{key} = {json.dumps(value)}\n" for key, value in generated.items()).encode()
    manifest += (ROOT / "blender_addon" / "blender_manifest.toml").read_bytes()
    others = {"blender_manifest.toml": manifest, "LICENSE": (ROOT / "LICENSE").read_bytes()}
    # Not in the manifest, or Blender would unpack them into its own Python.
    others |= {f"installer/{wheel.name}": wheel.read_bytes() for wheel in (backend, _download_pip(python))}
    file = folder / f"roomreel-{version}-{target}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    file.write_bytes(_zip(_sources(ROOT / "blender_addon") | wheels | others))
    return file


def _download(target: str, python: Path) -> list[Path]:
    cache = ROOT / "build" / "wheels" / "-".join(_BUNDLED).replace("==", "_") / target
    if not (cache / "complete").exists():
        options = ["--quiet", "--no-deps", "--only-binary=:all:", *(f"--platform={tag}" for tag in PLATFORMS[target])]
        for blender in BLENDERS:
            run(python, "-m", "pip", "download", *options, "--python-version", blender.python, "-d", cache, *_BUNDLED)
        (cache / "complete").touch()
    return sorted(cache.glob("*.whl"))


def _download_pip(python: Path) -> Path:
    wheel = ROOT / "build" / "wheels" / f"{_PIP.replace('==', '-')}-py3-none-any.whl"
    if not wheel.exists():
        run(python, "-m", "pip", "download", "--quiet", "--no-deps", "-d", wheel.parent, _PIP)
    return wheel


def _protocol_wheel(version: str) -> bytes:
    """`roomreel_protocol` without the backend. An extension can import a top-level package only from a wheel."""
    sources = _sources(ROOT / "shared_protocol" / "roomreel_protocol")
    return pure_wheel("roomreel_protocol", version, {f"roomreel_protocol/{name}": d for name, d in sources.items()})


def pure_wheel(project: str, version: str, contents: dict[str, bytes]) -> bytes:
    """A wheel for any platform, with no dependencies."""
    info, files = f"{project}-{version}.dist-info", dict(contents)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n".encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: build.py\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    return _zip(files)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def _sources(package: Path) -> dict[str, bytes]:
    return {file.relative_to(package).as_posix(): file.read_bytes() for file in sorted(package.rglob("*.py"))}


def _zip(files: dict[str, bytes]) -> bytes:
    with ZipFile(stream := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()
