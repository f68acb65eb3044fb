"""`privacy.json`: what to leave out and what to blur."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.project import Project, Versioned
from roomreel.edit.typed import read_typed

_MOST = 200
_Length = Annotated[float, Field(gt=0, le=1000)]


class Region(BaseModel, extra="forbid", allow_inf_nan=False):
    photo: str | None = None
    clip: str | None = None
    at: float | None = Field(default=None, ge=0)
    """Seconds into the clip."""
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the upright photo."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if bool(self.photo) == bool(self.clip) or bool(self.clip) == (self.at is None):
            raise ValueError("a region needs either a photo, or a clip and the seconds 'at' which the box fits it")
        if not (0 <= self.box[0] < self.box[2] <= 1 and 0 <= self.box[1] < self.box[3] <= 1):
            raise ValueError(
                "a region's box is [left, top, right, bottom], each from 0 to 1, and has an area. "
                "Divide pixels across by the picture's width, and pixels down by its height"
            )
        return self

    @property
    def outline(self) -> Floats:
        return np.array(self.box)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


class Box(BaseModel, extra="forbid", allow_inf_nan=False):
    id: str = ""
    centre: tuple[float, float, float]
    size: tuple[_Length, _Length, _Length]
    wxyz: tuple[float, float, float, float] = (1, 0, 0, 0)

    @model_validator(mode="after")
    def _has_a_rotation(self) -> Self:
        if not any(self.wxyz):
            raise ValueError("wxyz is all zeros")
        return self

    @property
    def corners(self) -> Floats:
        """(8, 3)"""
        own = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * self.size
        return np.asarray(Rotation.from_quat(self.wxyz, scalar_first=True).apply(own) + self.centre)


class Privacy(Versioned, extra="forbid"):
    leave_out: list[str] = Field(default=[], max_length=3000)
    """Photos, clips, folders and rooms."""
    regions: list[Region] = Field(default=[], max_length=_MOST)
    boxes: list[Box] = Field(default=[], max_length=_MOST)

    @classmethod
    def from_project(cls, project: Project) -> Self:
        file = privacy_file(project)
        for other in project.root.iterdir():
            # As Notepad and TextEdit name it.
            misnamed = other.name.lower() in (file.name, *(file.name + end for end in (".txt", ".rtf", ".json")))
            if misnamed and not (file.exists() and other.samefile(file)):
                raise RoomreelError(f"{other} would hide nothing. Save it as plain text named {file.name}.")
        return read_typed(file, cls) if file.exists() else cls()


def privacy_file(project: Project) -> Path:
    return project.root / "privacy.json"
