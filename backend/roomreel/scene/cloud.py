"""A coloured point cloud with normals, and its PLY file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData, PlyElement, PlyParseError

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.errors import RoomreelError

_POINT, _NORMAL, _COLOUR = ["x", "y", "z"], ["nx", "ny", "nz"], ["red", "green", "blue"]


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Floats
    """(N, 3)"""
    normals: Floats
    """(N, 3), of unit length, towards the side that the photos saw."""
    colours: Pixels
    """(N, 3)"""

    @classmethod
    def joined(cls, clouds: Sequence[Self]) -> Self:
        return cls(
            *(
                np.concatenate(arrays)
                for arrays in zip(*((c.points, c.normals, c.colours) for c in clouds), strict=True)
            )
        )

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            with file.open("rb") as stream:  # plyfile believes any count.
                header, end, _ = stream.read(1 << 16).partition(b"end_header")
            if not end or sum(map(int, re.findall(rb"element\s+\S+\s+(\d+)", header))) > file.stat().st_size:
                raise ValueError("it claims more than it holds")
            vertices = np.array(PlyData.read(file)["vertex"].data)
            points, normals, colours = (structured_to_unstructured(vertices[n]) for n in (_POINT, _NORMAL, _COLOUR))
        except (PlyParseError, KeyError, ValueError):
            raise RoomreelError(f"{file} is not a PLY with normals and colours. Delete it and reconstruct.") from None
        return cls(points.astype(float), normals.astype(float), colours.astype(np.uint8))

    def write(self, file: Path) -> None:
        fields = np.dtype([(name, "<f4") for name in _POINT + _NORMAL] + [(name, "u1") for name in _COLOUR])
        vertices = np.rec.fromarrays([*self.points.T, *self.normals.T, *self.colours.T], dtype=fields)
        PlyData([PlyElement.describe(vertices, "vertex")]).write(file)
