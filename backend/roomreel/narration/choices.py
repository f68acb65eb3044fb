"""`narration/choices.json`: the voice and the models that the user last named, for the runs that name none."""

from pathlib import Path
from typing import Self

from pydantic import field_validator

from roomreel.core.files import read_document, write_document
from roomreel.core.project import Project, Versioned
from roomreel.narration.home import NarrationFiles


class Choices(Versioned, extra="forbid", validate_assignment=True):
    voice: str | None = None
    vision: str | None = None
    writer: str | None = None
    narrator: str | None = None

    @field_validator("voice", "vision", "writer", "narrator")
    @classmethod
    def _anchored(cls, name: str | None) -> str | None:
        """A later run may start in another folder."""
        return str(Path(name).absolute()) if name and Path(name).exists() else name

    @classmethod
    def from_project(cls, project: Project) -> Self:
        file = NarrationFiles.of(project).choices
        return read_document(file, cls) if file.exists() else cls()

    def write(self, project: Project) -> None:
        write_document(NarrationFiles.of(project).choices, self)
