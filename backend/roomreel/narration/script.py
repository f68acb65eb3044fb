"""`narration/script.json`: what is said, and when."""

from itertools import pairwise
from typing import Self

from pydantic import BaseModel, Field, model_validator

from roomreel.core.files import read_document, value_hash
from roomreel.core.project import Project, Versioned
from roomreel.narration.home import NarrationFiles, Span

MOST_CUES, LONGEST_TEXT, LATEST = 2000, 2000, 3 * 3600


class Cue(BaseModel, extra="forbid", allow_inf_nan=False):
    id: str = ""
    start: float = Field(ge=0)
    end: float = Field(le=LATEST)
    room: str = ""
    """Its name."""
    text: str = Field(max_length=LONGEST_TEXT)
    photos: list[str] = []
    """Those that the text rests on."""


class Chapter(BaseModel, extra="forbid", allow_inf_nan=False):
    start: float = Field(ge=0, le=LATEST)
    title: str


class Unused(BaseModel, extra="forbid"):
    """A cue that the user edited, of a room that the film no longer shows."""

    cue: Cue
    span: Span
    visit: int = Field(default=0, ge=0)
    """How many times the film had been in that room before."""


class Script(Versioned, extra="forbid"):
    cues: list[Cue] = Field(max_length=MOST_CUES)
    chapters: list[Chapter] = Field(default_factory=list)
    timed_for: list[Span] = Field(default_factory=list)
    """The film's rooms when the times were set."""
    unused: list[Unused] = Field(default_factory=list)
    seal: str = ""
    """A hash of the cues and chapters as they were written, which an edit breaks."""

    @property
    def edited(self) -> bool:
        return self.seal != self.sealed().seal

    def sealed(self) -> Self:
        return self.model_copy(update={"seal": value_hash(self.model_dump(include={"cues", "chapters"}))})

    @model_validator(mode="after")
    def _speakable(self) -> Self:
        self.cues.sort(key=lambda cue: cue.start)
        for cue in self.cues:
            if cue.end <= cue.start:
                raise ValueError(f"the cue at {cue.start:g} s does not end after it starts")
        for before, cue in pairwise(self.cues):
            if cue.start < before.end - 1e-3:
                raise ValueError(f"the cue at {cue.start:g} s starts before the one at {before.start:g} s ends")
        return self


def read_script(project: Project) -> Script | None:
    file = NarrationFiles.of(project).script
    return read_document(file, Script) if file.exists() else None
