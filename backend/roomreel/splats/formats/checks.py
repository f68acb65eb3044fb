"""What every reader does: refuse a size that cannot be true, name a damaged file, and check the numbers."""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.limits import MOST_SPLATS
from roomreel.splats import gaussians as layout
from roomreel.splats.gaussians import Gaussians

_PIECE = 1 << 13
"""Splats that stay in the cache while they are converted."""
_FREE_SPLATS = 1_000_000
"""More than this must take a byte each, so that a tiny file cannot fill the memory. Real ones take ten or more."""
_ENDLESS = 30.0
"""Stands for an infinite logit or logarithm, which is how some tools write a solid or a flat splat."""


@contextmanager
def reading(file: Path, kind: str, *faults: type[Exception]) -> Iterator[None]:
    """Turn the faults that a damaged file raises, the format's own among them, into one message."""
    caught: tuple[type[Exception], ...] = (ValueError, EOFError, struct.error, zlib.error, *faults)
    try:
        with np.errstate(all="ignore"):
            yield
    except caught as error:
        raise RoomreelError(f"{file} is not a whole {kind} ({error}). Copy or export it again.") from None


def check_count(count: int, stored_bytes: int) -> None:
    if count > MOST_SPLATS:
        raise ValueError(f"it claims {count:,} splats, and the limit is {MOST_SPLATS:,}")
    if count > max(_FREE_SPLATS, stored_bytes):
        raise ValueError(f"it claims {count:,} splats in {stored_bytes:,} bytes")
    if count < 1:
        raise ValueError("it has no splats")


def pieces(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _PIECE, count)) for start in range(0, count, _PIECE))


def decoded(file: Path, count: int, degree: int, fill: Callable[[Floats, slice], None]) -> Gaussians:
    """Splats from `fill(rows, piece)`, which writes the rows of that piece of the file."""
    rows, broken = np.zeros((count, layout.row_width(degree)), np.float32), 0
    for piece in pieces(count):
        fill(some := rows[piece], piece)
        if not np.isfinite(some).all():
            np.nan_to_num(some[:, layout.LOGIT_OPACITY], copy=False, nan=np.nan, posinf=_ENDLESS, neginf=-_ENDLESS)
            np.nan_to_num(some[:, layout.LOG_SCALE], copy=False, nan=np.nan, posinf=np.inf, neginf=-_ENDLESS)
            broken += int((~np.isfinite(some).all(axis=1)).sum())
        some[~some[:, layout.WXYZ].any(axis=1), layout.WXYZ] = 1, 0, 0, 0
    if broken:
        raise RoomreelError(
            f"{file} has NaN or infinite values in {broken:,} of its {count:,} splats. "
            "Export it again, or remove those, as splat-transform's --filter-nan does."
        )
    return Gaussians(rows)
