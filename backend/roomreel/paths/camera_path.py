"""A camera for every frame, and its file in `paths/`."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats, Size
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, first_fault, read_document
from roomreel.core.limits import MOST_FRAMES, Fps, FrameSize
from roomreel.core.poses import is_rigid, poses_from, rotations_of
from roomreel.core.project import Project, Versioned


class _Sample(BaseModel, allow_inf_nan=False):
    time: float
    position: tuple[float, float, float]
    wxyz: tuple[float, float, float, float]
    lens: tuple[float, float, float, float]


class _Format(Versioned):
    fps: Fps
    size: FrameSize


class _File(_Format):
    cuts: tuple[int, ...] = ()
    samples: list[_Sample] = Field(min_length=1, max_length=MOST_FRAMES)


@dataclass(frozen=True, eq=False)
class CameraPath:
    fps: float
    size: Size
    world_from_camera: Floats
    """(N, 4, 4)"""
    lens: Floats
    """(N, 4): fx, fy, cx, cy in pixels of `size`."""
    cuts: tuple[int, ...] = ()
    """The frames, after the first, at which a new shot starts."""

    def __post_init__(self) -> None:
        poses, count = self.world_from_camera, len(self)
        if not 0 < count <= MOST_FRAMES or poses.shape != (count, 4, 4) or self.lens.shape != (count, 4):
            raise RoomreelError(f"A camera path needs a 4 x 4 pose and a lens for each of 1 to {MOST_FRAMES} frames.")
        try:
            _Format(fps=self.fps, size=self.size)
        except ValidationError as error:
            raise RoomreelError(f"A camera path has a wrong {first_fault(error)}.") from None
        lens_sound = np.isfinite(self.lens).all(axis=1) & (self.lens[:, :2] > 0).all(axis=1)
        if not (sound := is_rigid(poses) & lens_sound).all():
            raise RoomreelError(
                f"The camera of frame {sound.argmin()} is not valid. It needs finite numbers, positive focal lengths, "
                "and a pose with no scale, shear or mirroring."
            )
        if any(a >= b for a, b in self.shots):
            raise RoomreelError(f"A camera path's cuts must be rising frame numbers from 1 to {count - 1}.")

    def __len__(self) -> int:
        return len(self.world_from_camera)

    @property
    def shots(self) -> list[tuple[int, int]]:
        """The first frame of each shot, and the one after its last."""
        return list(pairwise((0, *self.cuts, len(self))))

    def cameras(self, size: Size | None = None) -> list[Camera]:
        """A `size` of another shape crops the picture, and so never shows more than was framed."""
        own = (Camera(pose, lens, self.size) for pose, lens in zip(self.world_from_camera, self.lens, strict=True))
        return [camera.reframed(size or self.size) for camera in own]

    def unshifted_poses(self) -> Floats:
        """For formats with no lens shift: each camera turned to face the middle of its picture."""
        across, down = ((np.divide(self.size, 2) - self.lens[:, 2:]) / self.lens[:, :2]).T
        turns = Rotation.from_euler("YX", np.column_stack([np.arctan(across), -np.arctan2(down, np.hypot(1, across))]))
        return poses_from(self.world_from_camera[:, :3, 3], rotations_of(self.world_from_camera) * turns)

    @classmethod
    def from_project(cls, project: Project, name: str) -> Self:
        return cls.from_file(project.require_current(project.path(name), f"path --name {name}"))

    @classmethod
    def from_file(cls, file: Path) -> Self:
        saved = read_document(file, _File)
        times, positions, wxyz, lens = (
            np.array([getattr(sample, field) for sample in saved.samples]) for field in _Sample.model_fields
        )
        try:
            if (late := np.abs(times * saved.fps - np.arange(len(times))) > 0.25).any():
                raise ValueError(f"Sample {late.argmax()} is not at time {late.argmax()} / fps. Give one per frame.")
            poses = poses_from(positions, Rotation.from_quat(wxyz, scalar_first=True))
            return cls(saved.fps, saved.size, poses, lens, saved.cuts)
        except (ValueError, RoomreelError) as error:
            raise RoomreelError(f"{file} cannot be used. {error}") from None

    def write(self, file: Path) -> None:
        """One sample a line, for people and for diffs."""
        wxyz = rotations_of(self.world_from_camera).as_quat(scalar_first=True)
        table = np.column_stack([np.arange(len(self)) / self.fps, self.world_from_camera[:, :3, 3], wxyz, self.lens])
        samples = [_Sample(time=r[0], position=r[1:4], wxyz=r[4:8], lens=r[8:]) for r in table.round(8).tolist()]
        text = _File(fps=self.fps, size=self.size, cuts=self.cuts, samples=samples).model_dump_json()
        with atomic(file) as draft:
            draft.write_text(text.replace('{"time"', '\n{"time"') + "\n", encoding="utf-8")
