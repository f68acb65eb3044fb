"""nerfstudio's camera path files, which hold one camera per frame in Blender's axes and have no lens shift."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, field_validator

from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document, write_document
from roomreel.core.limits import MOST_FRAMES, Seconds, Side
from roomreel.paths.camera_path import CameraPath

_FLIP = np.diag([1.0, -1.0, -1.0, 1.0])


class _Camera(BaseModel, allow_inf_nan=False):
    camera_to_world: list[float] = Field(min_length=16, max_length=16)
    """Row by row."""
    fov: float = Field(gt=0, lt=180)
    """Vertical, in degrees."""
    aspect: float | None = None

    @field_validator("camera_to_world", mode="before")
    @classmethod
    def _flat(cls, matrix: object) -> object:
        """A list of rows is taken too."""
        return np.ravel(matrix).tolist() if isinstance(matrix, list) else matrix


class _File(BaseModel):
    camera_type: str = "perspective"
    render_width: Side
    render_height: Side
    seconds: Seconds
    fps: float | None = None
    camera_path: list[_Camera] = Field(min_length=1, max_length=MOST_FRAMES)


def read_nerfstudio(file: Path) -> CameraPath:
    saved = read_document(file, _File)
    if saved.camera_type != "perspective":
        raise RoomreelError(f"{file} has a {saved.camera_type} camera. Export it again with a perspective one.")
    size, count = (saved.render_width, saved.render_height), len(saved.camera_path)
    focal = size[1] / 2 / np.tan(np.radians([camera.fov for camera in saved.camera_path]) / 2)
    poses = np.reshape([camera.camera_to_world for camera in saved.camera_path], (-1, 4, 4)) @ _FLIP
    # The viewer rounds the number of frames down, so its own rate is the truer one when it agrees.
    fps = saved.fps if saved.fps and abs(saved.fps * saved.seconds - count) <= 1 else count / saved.seconds
    try:
        return CameraPath(fps, size, poses, np.column_stack([focal, focal, np.tile(size, (count, 1)) / 2]))
    except RoomreelError as error:
        raise RoomreelError(f"{file} cannot be used. {error}") from None


def write_nerfstudio(file: Path, path: CameraPath) -> None:
    (width, height), poses = path.size, path.unshifted_poses()
    fovs = np.degrees(2 * np.arctan(height / 2 / path.lens[:, 1]))
    cameras = [
        _Camera(camera_to_world=pose.ravel().tolist(), fov=fov, aspect=width / height)
        for pose, fov in zip(poses @ _FLIP, fovs, strict=True)
    ]
    seconds = len(path) / path.fps
    write_document(
        file, _File(render_width=width, render_height=height, seconds=seconds, fps=path.fps, camera_path=cameras)
    )
