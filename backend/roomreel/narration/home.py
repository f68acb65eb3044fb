"""`narration/rooms.json`: a home's rooms, and when each is on screen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from roomreel.core.files import read_document
from roomreel.core.limits import Name
from roomreel.core.project import Project, Versioned

Kind = Literal[
    "front", "entrance", "hall", "stairs", "living", "dining", "kitchen", "study", "bedroom", "bathroom", "laundry",
    "closet", "garage", "gym", "balcony", "garden", "pool", "unknown",
]  # fmt: skip
OUTDOORS: frozenset[Kind] = frozenset({"front", "balcony", "garden", "pool"})
Side = Literal["left", "right", "ahead"]
_LONG_STAY = 20.0
"""Seconds."""


class Entry(BaseModel, extra="forbid"):
    """How the walk first reaches a room."""

    after: str
    """The id of the room that it comes from."""
    doorway: bool = False
    side: Side | None = None
    """As seen on entering that room."""
    before: str | None = None
    """The room from which that one was entered, on which `side` depends."""
    climb: Literal["upstairs", "downstairs"] | None = None


class Room(BaseModel, extra="forbid"):
    id: Name
    name: str = Field(max_length=80)
    """For titles and speech. Empty if unknown."""
    kind: Kind = "unknown"
    photos: list[str] = Field(min_length=1)
    """Best wide view first, then those that add most to it."""
    entry: Entry | None = None


class Home(Versioned, extra="forbid"):
    rooms: list[Room]
    """In the order of the walk, if there was one."""
    appeal: dict[str, float] = Field(default_factory=dict)
    """By photo: from 0 for a close-up or a blank wall to 1 for a wide, clear view."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({room.id for room in self.rooms}) < len(self.rooms):
            raise ValueError("two rooms have the same id")
        return self

    @classmethod
    def from_project(cls, project: Project) -> Self:
        return read_document(project.require(NarrationFiles.of(project).rooms, "narrate"), cls)

    def room_of(self) -> dict[str, Room]:
        """By photo."""
        return {photo: room for room in self.rooms for photo in room.photos}


class Span(BaseModel, frozen=True, allow_inf_nan=False):
    """A room's time on screen, in seconds of the film."""

    room: str
    start: float
    end: float

    @property
    def is_long(self) -> bool:
        """Too long for one cue."""
        return self.end - self.start >= _LONG_STAY


@dataclass(frozen=True)
class NarrationFiles:
    """Where each file of a project's `narration/` lives."""

    folder: Path

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls(project.root / "narration")

    @property
    def rooms(self) -> Path:
        return self.folder / "rooms.json"

    @property
    def facts(self) -> Path:
        return self.folder / "facts.txt"

    @property
    def choices(self) -> Path:
        return self.folder / "choices.json"

    @property
    def claims(self) -> Path:
        return self.folder / "claims.json"

    @property
    def drafts(self) -> Path:
        return self.folder / "drafts.json"

    @property
    def script(self) -> Path:
        return self.folder / "script.json"

    @property
    def summary(self) -> Path:
        return self.folder / "summary.md"

    @property
    def srt(self) -> Path:
        return self.folder / "captions.srt"

    @property
    def vtt(self) -> Path:
        return self.folder / "captions.vtt"

    @property
    def chapters(self) -> Path:
        return self.folder / "chapters.txt"

    @property
    def voice(self) -> Path:
        return self.folder / "voice.wav"
