"""Reading tour.json, the backend's edit."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from roomreel_protocol.messages import Size

from .errors import TourError

_FORMAT = 1


@dataclass(frozen=True)
class Shot:
    id: str
    path: str
    """The name of the camera path, and of the folder in `shots/` that holds its frames."""
    frames: range
    """Of the path."""
    dissolve: int
    """Frames by which the shot overlaps the one before. 0 is a cut."""

    @property
    def files(self) -> list[str]:
        return [f"{frame:05d}.png" for frame in self.frames]


@dataclass(frozen=True)
class Timeline:
    fps: float
    size: Size
    shots: list[Shot]

    @classmethod
    def from_project(cls, project: Path) -> Self:
        file = project / "tour.json"
        try:
            edit = json.loads(file.read_text(encoding="utf-8-sig"))
            if edit.get("format", _FORMAT) > _FORMAT:
                raise TourError(f"{file} was written by a newer Roomreel. Update the extension.")
            shots = [
                Shot(
                    str(shot["id"]), str(shot["path"]), range(shot["start"], shot["end"]), int(shot.get("dissolve", 0))
                )
                for shot in edit["shots"]
            ]
            width, height = map(int, edit["size"])
            timeline = cls(float(edit["fps"]), (width, height), shots)
        except FileNotFoundError:
            raise TourError(f"{file} does not exist yet. Render the shots first.") from None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise TourError(f"{file} cannot be read ({type(error).__name__}: {error}). Mend or delete it.") from None
        if not shots or not all(0 <= shot.dissolve < len(shot.frames) for shot in shots):
            raise TourError(f"{file} has no shots, or a shot no longer than its dissolve. Mend or delete it.")
        return timeline
