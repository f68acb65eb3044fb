"""Opening a COLMAP model. pycolmap reads on past the end of a cut file, and believes any count that it finds there."""

import struct
from pathlib import Path

import numpy as np
import pycolmap

from roomreel.core.arrays import Floats

_RECORDS = {
    "points3D.bin": (43, False, struct.Struct("<Q"), 8),
    "images.bin": (64, True, struct.Struct("<Q"), 24),
    "frames.bin": (64, False, struct.Struct("<I"), 16),
}
"""A record's fixed bytes, whether a name follows, the count of its list, and the bytes of each item in that."""


def open_model(folder: Path) -> pycolmap.Reconstruction:
    """Raises `ValueError` if it is not whole."""
    try:
        for name, layout in _RECORDS.items():
            if (folder / name).exists():
                _step_through((folder / name).read_bytes(), *layout)
        model, cameras = pycolmap.Reconstruction(folder), folder / "cameras.bin"
        needed = 8 + sum(24 + 8 * len(camera.params) for camera in model.cameras.values())
        if cameras.exists() and cameras.stat().st_size < needed:
            raise ValueError("its last camera is cut short")
        return model
    except (struct.error, OverflowError, RuntimeError, IndexError) as error:
        raise ValueError(f"{folder} is not a whole COLMAP model") from error


def world_from_camera(image: pycolmap.Image) -> Floats:
    return np.vstack([image.cam_from_world().inverse().matrix(), [0, 0, 0, 1]])


def _step_through(data: bytes, fixed: int, named: bool, count: struct.Struct, item: int) -> None:
    at = 8
    for _ in range(struct.unpack_from("<Q", data)[0]):
        at = data.index(0, at + fixed) + 1 if named else at + fixed
        at += count.size + item * count.unpack_from(data, at)[0]
    if at > len(data):
        raise ValueError("its last record is cut short")
