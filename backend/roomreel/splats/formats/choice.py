"""Chooses the format: by content when reading, and by suffix when writing."""

from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.progress import SILENT, Progress
from roomreel.splats.formats import sog, spz
from roomreel.splats.formats.ply import open_ply, read_ply, write_ply
from roomreel.splats.formats.splat import read_splat, write_splat
from roomreel.splats.gaussians import Gaussians


def read_splats(source: Path, progress: Progress = SILENT) -> Gaussians:
    """Read any splat file, or a SOG's folder, in the axes that a PLY of it would have."""
    file, read = _recognise(source)
    progress.update("Reading the splats")
    return read(file)


def check_splats(source: Path) -> None:
    """Without decoding it, refuse a file that is missing, of no known format, or a PLY that is cut or has no splats."""
    file, read = _recognise(source)
    if read is read_ply:
        open_ply(file)


def _recognise(source: Path) -> tuple[Path, Callable[[Path], Gaussians]]:
    file = source / sog.META if source.is_dir() else source
    if not file.is_file():
        raise RoomreelError(f"{file} does not exist. Name a .ply, .splat, .spz or .sog file, or a SOG's folder.")
    with file.open("rb") as stream:
        start = stream.read(256)
    if start.startswith((b"ply\n", b"ply\r")):
        return file, read_ply
    # A .splat starts with any four bytes at all, so shorter marks than these would match one now and then.
    if start.startswith((spz.MAGIC, spz.GZIP_MAGIC + b"\x08")):
        return file, spz.read_spz
    if start.startswith(sog.ZIP_MAGIC):
        return file, sog.read_sog
    if file.suffix.lower() == ".splat":
        return file, read_splat
    if start.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        return file, sog.read_sog
    raise RoomreelError(f"{file} is not a PLY, .splat, SPZ or SOG file. Export the splats as one of those.")


def check_writable(file: Path, spz_version: spz.SpzVersion | None) -> None:
    if file.suffix.lower() not in (".ply", ".splat", ".spz") or file.name.lower().endswith(".compressed.ply"):
        raise RoomreelError(f"{file} names a format that cannot be written. Use a plain .ply, .splat or .spz.")
    if spz_version and file.suffix.lower() != ".spz":
        raise RoomreelError(f"{file} is not an .spz file, so it takes no SPZ version. Leave that out.")


def write_splats(file: Path, gaussians: Gaussians, spz_version: spz.SpzVersion | None = None) -> None:
    check_writable(file, spz_version)
    match file.suffix.lower():
        case ".ply":
            write_ply(file, gaussians)
        case ".splat":
            write_splat(file, gaussians)
        case _:
            # Blender 5.3 refuses a file of version 4 that has no stream of harmonics.
            spz.write_spz(file, gaussians, spz_version or (4 if gaussians.degree else 3))
