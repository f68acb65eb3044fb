"""Chooses the format: by content when reading, and by suffix when writing."""

from codecs import BOM_UTF8
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.progress import SILENT, Progress
from roomreel.splats.formats import sog, spz
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.formats.splat import read_splat, write_splat
from roomreel.splats.gaussians import Gaussians


def read_splats(source: Path, progress: Progress = SILENT) -> Gaussians:
    """Read any splat file, or a SOG's folder, in the axes that a PLY of it would have."""
    file = source / sog.META if source.is_dir() else source
    if not file.is_file():
        raise RoomreelError(f"{file} does not exist. Name a .ply, .splat, .spz or .sog file, or a SOG's folder.")
    progress.update("Reading the splats")
    with file.open("rb") as stream:
        start = stream.read(256)
    if start.startswith((b"ply\n", b"ply\r")):
        return read_ply(file)
    # A .splat starts with any four bytes at all, so shorter marks than these would match one now and then.
    if start.startswith((spz.MAGIC, spz.GZIP_MAGIC + b"\x08")):
        return spz.read_spz(file)
    if start.startswith(sog.ZIP_MAGIC):
        return sog.read_sog(file)
    if file.suffix.lower() == ".splat":
        return read_splat(file)
    if start.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        return sog.read_sog(file)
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
