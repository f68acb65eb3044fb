"""Pose text files: one `t x y z qx qy qz qw` per line."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, read_text
from roomreel.core.poses import poses_from, rotations_of

_FORM = "t x y z qx qy qz qw"
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")
"""A spreadsheet's error, such as #DIV/0!, is a missing number and not a comment."""


def read_poses(file: Path) -> tuple[Floats, Floats]:
    """Times (N,) and poses (N, 4, 4). Spaces, tabs, commas or semicolons part the numbers; `#` starts a comment."""
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        fields = _COMMENT.sub("", line).translate(str.maketrans(',;"', "   ")).split()
        if not fields or (not rows and len(fields) == 8 and fields[-1].lower() == "qw"):
            continue
        try:
            row = [float(field) for field in fields]
        except ValueError:
            row = []
        if len(row) != 8 or not np.isfinite(row).all():
            raise RoomreelError(f"{file}, line {number}: expected 8 numbers with decimal points, {_FORM}.")
        if abs(np.linalg.norm(row[4:]) - 1) > 0.05:
            raise RoomreelError(f"{file}, line {number}: the last 4 numbers are not a unit quaternion. Use {_FORM}.")
        if rows and row[0] <= rows[-1][0]:
            raise RoomreelError(f"{file}, line {number}: time {row[0]:g} is not after the one before. Sort by time.")
        rows.append(row)
    if len(rows) < 2:
        raise RoomreelError(f"{file} has fewer than 2 poses. Give one a line, as {_FORM}.")
    table = np.array(rows)
    return table[:, 0], poses_from(table[:, 1:4], Rotation.from_quat(table[:, 4:]))


def write_poses(file: Path, times: Floats, poses: Floats) -> None:
    with atomic(file) as draft:
        np.savetxt(draft, np.column_stack([times, poses[:, :3, 3], rotations_of(poses).as_quat()]), fmt="%.7f")
