"""`storyboard.json`: the plain file in which the user sets up the film and changes its shots."""

import json
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from roomreel.core.files import atomic, numbered
from roomreel.core.limits import FilmSize, Fps, Name, Text
from roomreel.core.project import Project, Versioned
from roomreel.edit.timeline import Share, Way
from roomreel.edit.typed import read_typed
from roomreel.inbetween.gap import Generator

Length = Annotated[float, Field(ge=1, le=3600)]
Address = Annotated[str, Field(pattern=r"^(https?://\S+)?$", max_length=200)]
PHOTO_SECONDS = 4.0


class Line(BaseModel, extra="forbid", allow_inf_nan=False):
    """One shot. It names one source: a photo, a clip, a path, or the photos of an in-between."""

    id: Name | None = None
    photo: str | None = None
    clip: str | None = None
    path: Name | None = None
    between: Annotated[list[str], Field(min_length=2, max_length=5)] | None = None
    start: float = Field(default=0, ge=0, le=1e6)
    """Seconds into the clip or path."""
    seconds: Annotated[float, Field(gt=0, le=1e6)] | None = None
    move: Way | None = None
    focus: tuple[Share, Share] | None = None
    """What to keep in the frame where a photo or clip is cropped, across and down."""
    title: Text = ""
    dissolve: Annotated[float, Field(ge=0, le=10)] | None = None
    """Seconds. By default, a cut within a room and a dissolve between rooms."""
    light: str | None = None
    generator: Generator | None = None
    link: bool = False
    """An in-between that is played only while it stands between its own two photos."""
    lock: bool = False
    drop: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.photo, self.clip, self.path, self.between))) != 1:
            raise ValueError("a shot needs just one of photo, clip, path and between")
        for field, source in (("move", self.photo), ("start", self.clip or self.path), ("light", self.between)):
            if getattr(self, field) and not source:
                raise ValueError(f"'{field}' would do nothing for {self.source}")
        return self

    @property
    def source(self) -> str:
        return self.photo or self.clip or self.path or "+".join(self.between or ())


class Options(BaseModel, extra="forbid"):
    seconds: Length | None = None
    size: FilmSize = (1920, 1080)
    fps: Fps | None = None
    """By default that of the clips, or 30. A path that is played has its own size and rate."""
    headline: Text = ""
    subline: Text = ""
    """The opening card's two lines, in place of the brand kit's."""
    footage: bool = True
    """Whether steady footage is shown in place of the splats."""
    straighten: bool = True
    match_colour: bool = True
    parallax: bool = True
    inbetweens: bool = True
    titles: bool = True
    voice: bool = True
    originals_url: Address = ""


class Storyboard(Options, Versioned, extra="forbid"):
    path: Name | None = "tour"
    recording: str | None = None
    """The user's own voice, in place of the synthetic one."""
    music: str | None = None
    staged: dict[str, str] = Field(default={})
    """Virtually staged photos, each with its unstaged original or with ""."""
    shots: list[Line] = Field(default=[], max_length=2000)

    @model_validator(mode="after")
    def _named(self) -> Self:
        name_lines(self.shots)
        return self

    @classmethod
    def from_project(cls, project: Project) -> Self:
        return read_typed(file, cls) if (file := storyboard_file(project)).exists() else cls()

    def write(self, project: Project) -> None:
        """One shot a line, to be moved or deleted as one."""
        settings = self.model_dump(mode="json", exclude={"shots"})
        rows = [f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in settings.items()]
        shots = (json.dumps(line.model_dump(exclude_defaults=True), ensure_ascii=False) for line in self.shots)
        text = "\n".join(["{", *rows, '  "shots": [', ",\n".join(f"    {shot}" for shot in shots), "  ]", "}", ""])
        with atomic(storyboard_file(project)) as draft:
            draft.write_text(text, encoding="utf-8")


def storyboard_file(project: Project) -> Path:
    return project.root / "storyboard.json"


def name_lines(lines: Iterable[Line]) -> None:
    """Give each an id of its own: from its source if it has none, and numbered if it is a copy."""
    taken: set[str] = set()
    for line in lines:
        stems = (str(PurePosixPath(name).parent / PurePosixPath(name).stem) for name in line.between or [line.source])
        line.id = unique(line.id or re.sub(r"\W+", "-", "-to-".join(stems))[-60:].strip("-") or "shot", taken)


def unique(name: str, taken: set[str]) -> str:
    """Take `name`, or else the first free numbered one. Ids become file names, so case does not tell them apart."""
    taken.add((free := next(one for one in numbered(name, 70) if one.casefold() not in taken)).casefold())
    return free
