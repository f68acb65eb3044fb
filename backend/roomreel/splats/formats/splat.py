"""antimatter15's `.splat`: 32 bytes a splat in the PLY's axes, with no header and no view-dependent colour."""

from pathlib import Path

import numpy as np
from scipy.special import expit

from roomreel.core.arrays import Floats
from roomreel.core.files import atomic
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.checks import check_count, decoded, pieces, reading
from roomreel.splats.formats.packing import LOGITS, base_colours, to_bytes, unit_wxyz
from roomreel.splats.gaussians import Gaussians

_RECORD = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgb", "u1", 3), ("alpha", "u1"), ("wxyz", "u1", 4)])


def read_splat(file: Path) -> Gaussians:
    with reading(file, ".splat file"):
        count, over = divmod(size := file.stat().st_size, _RECORD.itemsize)
        if over:
            raise ValueError(f"its length is not a multiple of {_RECORD.itemsize} bytes")
        check_count(count, size)
        records = np.fromfile(file, _RECORD)

        def fill(rows: Floats, piece: slice) -> None:
            some = records[piece]
            rows[:, layout.MEAN] = some["mean"]
            rows[:, layout.LOG_SCALE] = np.log(some["scale"])
            rows[:, layout.WXYZ] = some["wxyz"] / 128 - 1
            rows[:, layout.LOGIT_OPACITY] = LOGITS[some["alpha"]]
            rows[:, layout.BASE_COLOUR] = base_colours(some["rgb"] / 255)

        return decoded(file, count, 0, fill)


def write_splat(file: Path, gaussians: Gaussians) -> None:
    with atomic(file) as draft, draft.open("wb") as stream:
        for piece in pieces(len(gaussians)):
            rows = gaussians.rows[piece]
            records = np.empty(len(rows), _RECORD)
            records["mean"] = rows[:, layout.MEAN]
            records["scale"] = np.exp(rows[:, layout.LOG_SCALE])
            records["rgb"] = to_bytes((rows[:, layout.BASE_COLOUR] * layout.SH_0 + 0.5) * 255)
            records["alpha"] = to_bytes(expit(rows[:, layout.LOGIT_OPACITY]) * 255)
            records["wxyz"] = to_bytes(unit_wxyz(rows) * 128 + 128)
            stream.write(records.data)
