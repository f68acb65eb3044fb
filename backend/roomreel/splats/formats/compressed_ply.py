"""PlayCanvas's compressed PLY, in which each 256 splats share the ranges that their packed numbers span."""

from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData

from roomreel.core.arrays import Floats, Ints
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.checks import decoded
from roomreel.splats.formats.packing import LOGITS, base_colours, bit_fields, completed_quaternions
from roomreel.splats.gaussians import Gaussians

_CHUNK = 256
_HARMONICS = np.concatenate([[0], (np.arange(1, 255) + 0.5) / 256, [1]]).astype(np.float32) * 8 - 4
"""The coefficient that each byte stands for."""


def unpack(file: Path, ply: PlyData, degree: int) -> Gaussians:
    chunks, packed, per_channel = ply["chunk"].data, ply["vertex"].data, degree * (degree + 2)
    if len(chunks) * _CHUNK < len(packed) or (degree and len(ply["sh"].data) != len(packed)):
        raise ValueError("its elements' counts do not agree")
    higher = [f"f_rest_{channel * per_channel + k}" for k in range(per_channel) for channel in range(3)]

    def fill(rows: Floats, piece: slice) -> None:
        own = np.arange(piece.start, piece.stop) // _CHUNK

        def words(name: str) -> Ints:
            return np.asarray(packed[f"packed_{name}"][piece], np.uint32)

        def spread(shares: Floats, prefix: str, axes: str) -> Floats:
            low, high = (np.stack([chunks[f"{end}_{prefix}{a}"][own] for a in axes], 1) for end in ("min", "max"))
            return np.asarray(low + (high - low) * shares)

        for name, prefix, columns in (("position", "", layout.MEAN), ("scale", "scale_", layout.LOG_SCALE)):
            rows[:, columns] = spread(bit_fields(words(name), (11, 10, 11)) / (2047, 1023, 2047), prefix, "xyz")
        turn, rgba = bit_fields(words("rotation"), (2, 10, 10, 10)), bit_fields(words("color"), (8, 8, 8, 8))
        rows[:, layout.WXYZ] = completed_quaternions((turn[:, 1:] / 1023 - 0.5) * np.sqrt(2), turn[:, 0])
        rgb = rgba[:, :3] / 255
        rows[:, layout.BASE_COLOUR] = base_colours(spread(rgb, "", "rgb") if "min_r" in chunks.dtype.names else rgb)
        rows[:, layout.LOGIT_OPACITY] = LOGITS[rgba[:, 3]]
        if degree:
            levels = structured_to_unstructured(ply["sh"].data[piece][higher], np.dtype(np.uint8))
            rows[:, layout.sh_columns(degree)] = _HARMONICS[levels]

    return decoded(file, len(packed), degree, fill)
