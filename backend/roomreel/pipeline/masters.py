"""The jobs that deliver a film for another editor, such as Blender's sequencer."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from roomreel.core.arrays import Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.images import resize
from roomreel.core.jobs import checked
from roomreel.core.limits import MOST_FRAMES, FilmSize, Location
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.delivery.master import write_master, write_own_master
from roomreel.edit.delivery.video import Codec
from roomreel.edit.material import Material
from roomreel.splats.device import Device

_PATIENCE_SECONDS = 3600
"""For one frame, which may be a Cycles render."""


class MasterSummary(BaseModel):
    file: str
    frames: int


@checked
def master(
    project: Location,
    spool: Location,
    output: Location,
    *,
    frames: Annotated[int, Field(ge=1, le=MOST_FRAMES)],
    size: FilmSize,
    sound: Path | None = None,
    codec: Codec = "h264",
    progress: Progress = SILENT,
) -> MasterSummary:
    """Encode `spool/000000.tif` and those after it as they appear, deleting each. They have their labels already.

    The film gets the rate, disclosure metadata and originals of the project's `tour.json`.
    """

    def pictures() -> Iterator[Pixels]:
        for number in range(frames):
            file, deadline = Path(spool, f"{number:06d}.tif"), time.monotonic() + _PATIENCE_SECONDS
            progress.update("Rendering the film", number / frames)
            while not file.exists():
                if not file.parent.exists() or time.monotonic() > deadline:
                    raise RoomreelError(f"{file} never came, so the film was not made. Render it again.")
                progress.update("Rendering the film", number / frames)
                time.sleep(0.005)
            picture = _over_black(file, size)
            file.unlink()
            yield picture

    with (opened := Project.open(Path(project))).exclusive():
        write_master(opened, Path(output), pictures(), frames, size, codec=codec, sound=sound, progress=progress)
    return MasterSummary(file=str(output), frames=frames)


@checked
def encode_master(
    project: Location,
    output: Location,
    *,
    size: FilmSize,
    branded: bool = False,
    codec: Codec = "h264",
    device: Device = "auto",
    progress: Progress = SILENT,
) -> MasterSummary:
    """As `master`, for an editor that has added nothing to `tour.json`, and so need render no frame."""
    with (opened := Project.open(Path(project))).exclusive():
        frames = write_own_master(Material(opened, progress), Path(output), size, codec, device, branded=branded)
    return MasterSummary(file=str(output), frames=frames)


def _over_black(file: Path, size: Size) -> Pixels:
    with Image.open(file) as image:
        straight = np.asarray(image.convert("RGBA"))
    return resize(np.asarray(cv2.cvtColor(cv2.cvtColor(straight, cv2.COLOR_RGBA2mRGBA), cv2.COLOR_RGBA2RGB)), size)
