"""The standard 3D Gaussian splatting PLY."""

from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData, PlyElement, PlyParseError

from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.splats import gaussians as layout
from roomreel.splats.gaussians import Gaussians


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
    columns = _columns(gaussians.degree)
    table = gaussians.rows.take(list(columns.values()), axis=1).view([(name, "f4") for name in columns])
    with atomic(file) as draft:
        PlyData([PlyElement.describe(table[:, 0], "vertex")], byte_order="<").write(draft)


def read_ply(file: Path) -> Gaussians:
    """Read splats of SH degree 0 to 3, with their properties in any order."""
    try:
        table = PlyData.read(file)["vertex"].data
    except (PlyParseError, KeyError, ValueError, MemoryError) as error:
        raise RoomreelError(f"{file} is not a whole splat PLY ({error}). Replace it, or delete it and train.") from None
    names = set(table.dtype.names)
    degree = next((d for d in range(3) if f"f_rest_{3 * d * (d + 2)}" not in names), 3)
    columns = _columns(degree)
    if missing := [name for name in columns if name not in names]:
        raise RoomreelError(
            f"{file} has no '{missing[0]}' property, so it holds plain points or a mesh. Use a Gaussian splat PLY."
        )
    rows = np.zeros((len(table), layout.row_width(degree)), np.float32)
    for start in range(0, len(rows), 1 << 13):  # In pieces that stay in the cache.
        piece = slice(start, start + (1 << 13))
        rows[piece, list(columns.values())] = structured_to_unstructured(table[piece][list(columns)])
    return Gaussians(rows)
