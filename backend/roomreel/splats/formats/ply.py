"""The standard 3D Gaussian splatting PLY."""

import re
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData, PlyElement, PlyParseError

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.checks import check_count, decoded, pieces, reading
from roomreel.splats.formats.compressed_ply import unpack
from roomreel.splats.gaussians import Gaussians

_LONGEST_HEADER = 1 << 20
_FAULTS = PlyParseError, KeyError, OverflowError


def _columns(degree: int) -> dict[str, int]:
    """Our column for each property, in the file's usual order. It lists all of red's coefficients before green's."""
    every = np.arange(layout.row_width(degree))

    def numbered(prefix: str, columns: slice, channels: int = 1) -> dict[str, int]:
        return {f"{prefix}_{i}": int(c) for i, c in enumerate(every[columns].reshape(-1, channels).T.flat)}

    return {
        **dict(zip("xyz", every[layout.MEAN].tolist(), strict=True)),
        **numbered("f_dc", layout.BASE_COLOUR),
        **numbered("f_rest", layout.sh_columns(degree), channels=3),
        "opacity": layout.LOGIT_OPACITY,
        **numbered("scale", layout.LOG_SCALE),
        **numbered("rot", layout.WXYZ),
    }


def write_ply(file: Path, gaussians: Gaussians) -> None:
    """In pieces, so that there is never a second copy of the splats in memory."""
    columns = _columns(gaussians.degree)
    blank = np.broadcast_to(np.zeros((), [(name, "<f4") for name in columns]), len(gaussians))
    with atomic(file) as draft, draft.open("wb") as stream:
        stream.write(PlyData([PlyElement.describe(blank, "vertex")], byte_order="<").header.encode() + b"\n")
        for piece in pieces(len(gaussians)):
            stream.write(gaussians.rows[piece].take(list(columns.values()), axis=1).astype("<f4", copy=False).data)


def open_ply(file: Path) -> tuple[PlyData, int]:
    """A splat PLY and its SH degree. A binary one is checked for its length, and mapped without being read."""
    with reading(file, "splat PLY", *_FAULTS):
        names = _property_names(file)
        degree = next((d for d in range(3) if f"f_rest_{3 * d * (d + 2)}" not in names), 3)
        if "packed_position" not in names:
            if missing := [name for name in _columns(degree) if name not in names]:
                cause = "so it is not a whole splat PLY" if "rot_0" in names else "so it holds plain points or a mesh"
                raise RoomreelError(f"{file} has no '{missing[0]}' property, {cause}. Use a 3D Gaussian splat PLY.")
            if f"f_rest_{3 * degree * (degree + 2)}" in names:
                raise ValueError("its SH degree is over 3")
        return PlyData.read(file), degree


def read_ply(file: Path) -> Gaussians:
    """Read standard or compressed splats of SH degree 0 to 3, with their properties in any order."""
    ply, degree = open_ply(file)
    with reading(file, "splat PLY", *_FAULTS):
        if "packed_position" in ply["vertex"]:
            return unpack(file, ply, degree)
        columns = _columns(degree)
        table = ply["vertex"].data[list(columns)]
        # Gathering a row is several times as quick as scattering one. Columns with no meaning take the added zero.
        sources = np.full(layout.row_width(degree), len(columns))
        sources[list(columns.values())] = np.arange(len(columns))

        def fill(rows: Floats, piece: slice) -> None:
            values = structured_to_unstructured(table[piece], np.dtype(np.float32))
            np.pad(values, ((0, 0), (0, 1))).take(sources, axis=1, out=rows, mode="clip")

        return decoded(file, len(table), degree, fill)


def _property_names(file: Path) -> set[str]:
    """Look at the header alone, since plyfile believes any count, and takes minutes over a large mesh."""
    with file.open("rb") as stream:
        header, end, _ = stream.read(_LONGEST_HEADER).decode("latin-1").partition("end_header")
    if not end:
        raise ValueError("its header does not end")
    names = set(re.findall(r"\bproperty\s+\w+\s+(\w+)", header))
    if names & {"rot_0", "packed_position"}:
        check_count(max(map(int, re.findall(r"\belement\s+\S+\s+(\d+)", header)), default=0), file.stat().st_size)
    return names
