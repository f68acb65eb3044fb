"""One home of a batch: its settings, what can be checked before it starts, and the jobs that make its film."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from roomreel.capture.listing import list_source
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.project import MANIFEST, Project
from roomreel.edit.delivery.export import CutName, Shape, outdated_note
from roomreel.edit.delivery.otio import require_otio
from roomreel.edit.delivery.video import Codec
from roomreel.edit.graphics.brand import brand_file
from roomreel.edit.settings import Wishes
from roomreel.inbetween.gap import Generator
from roomreel.narration.facts import read_facts
from roomreel.pipeline.provenance import require_same_home
from roomreel.presets import PresetName
from roomreel.scene.imports import find_import
from roomreel.scene.scale import KnownDistance
from roomreel.scene.stage import Masks
from roomreel.splats.device import Device

Runner = Callable[[str, dict[str, Any]], dict[str, Any]]
"""Runs a job of the pipeline by its name and arguments, and gives its summary."""
_TOUR = {"preset", "known_distance", "masks", "generator", "splats", "transform", "narrate", "facts", "device"}
_EXPORT = {"shapes", "resolution", "cuts", "codec", "timeline"}
_FILES = {
    **{"facts": "a text file with one fact a line", "brand": "a brand kit's JSON file"},
    **{"music": "a sound file", "recording": "a sound file", "splats": "a splat file", "transform": "a JSON file"},
}
_FILMS = "tour.mp4", "delivery/*.mp4", "delivery/*.mov", "delivery/*/*.otio"


class Outcome(BaseModel):
    """One row of the results."""

    row: int
    input: str
    output: str
    status: Literal["waiting", "made", "up to date", "failed"] = "waiting"
    film: str = ""
    delivery: str = ""
    """The folder of its exports."""
    film_seconds: int | None = None
    work_seconds: int | None = None
    message: str = ""
    """Why it failed, or what its film lacks."""


class Home(Wishes):
    """The columns of a batch. Only those that are set are passed on, so that the jobs' own defaults hold."""

    input: Path
    output: Path
    preset: PresetName | None = None
    known_distance: str | None = None
    masks: Masks | None = None
    generator: Generator | None = None
    splats: Path | None = None
    transform: Path | None = None
    narrate: bool = True
    facts: Path | None = None
    device: Device = "auto"
    shapes: Annotated[list[Shape], Field(min_length=1)] | None = None
    resolution: Annotated[int, Field(ge=64, le=2160)] | None = None
    cuts: Annotated[list[CutName], Field(min_length=1)] | None = None
    codec: Codec | None = None
    timeline: bool = False

    def faults(self) -> Iterator[str]:
        """All that can be told without writing anything or decoding a picture."""
        for column, value in self:
            try:
                if value and column in _FILES and not value.exists():
                    yield f"{value} does not exist. '{column}' takes the name of {_FILES[column]}."
                elif value:
                    self._check(column, value)
            except RoomreelError as fault:
                yield str(fault)
            except OSError as fault:
                yield f"{fault.filename or value}: {fault.strerror}."

    def _check(self, column: str, value: Any) -> None:
        match column:
            case "input":
                self._check_output((find_import(value) or list_source(value, for_scene=False)).files)
            case "brand" | "music" | "recording":
                Wishes(**{column: value}).check()
            case "facts":
                read_facts(value)
            case "known_distance":
                KnownDistance.parse(value)
            case "timeline":
                require_otio()
            case "transform" if not self.splats:
                raise RoomreelError("'transform' says where imported splats lie. Name those too, under 'splats'.")
            case "cuts" if "branded" in value and not (self.brand or brand_file(Project(self.output)).exists()):
                raise RoomreelError("A branded cut needs a kit. Name one under 'brand'.")

    def _check_output(self, sources: list[Path]) -> None:
        project = Project(self.output)
        nearest = next(path for path in (self.output, *self.output.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise RoomreelError(f"{nearest} is not a folder that you may write in. Choose another output.")
        if (self.output / MANIFEST).exists():
            require_same_home(self.output, self.input)
        else:
            sources = [*sources, *self.output.glob("*")]
        if taken := next(filter(project.owns, sources), None):
            raise RoomreelError(f"A project in {self.output} would overwrite {taken}. Choose another output.")

    def outcome(self, row: int, **facts: Any) -> Outcome:
        """Bytes of a file's name that are not UTF-8 are spelled out, since JSON and the table cannot hold them."""
        facts |= {"row": row, "input": str(self.input), "output": str(self.output)}
        for key, text in facts.items():
            facts[key] = text.encode(errors="backslashreplace").decode() if isinstance(text, str) else text
        return Outcome(**facts)

    def make(self, row: int, run: Runner) -> Outcome:
        """Raises only `Cancelled`."""
        start, given = time.monotonic(), self.model_dump(exclude_unset=True)
        wishes = {key: value for key, value in given.items() if key in Wishes.model_fields}
        tour, export = ({key: given[key] for key in keys & given.keys()} for keys in (_TOUR, _EXPORT))
        try:
            before = self._films()
            film = run("tour", {"source": given["input"], "project": given["output"], "wishes": wishes, **tour})
            export = {"project": given["output"], "device": self.device, **export} if any(export.values()) else {}
            delivery = run("export", export) if export else {"folder": "", "outdated": []}
            status = "up to date" if self._films() == before else "made"
            lacks = " ".join(
                f"{line.rstrip('.')}." for line in [*film["lacks"], *map(outdated_note, delivery["outdated"])]
            )
            facts = {"film": str(self.output / film["film"]), "film_seconds": round(film["seconds"]), "message": lacks}
            facts["delivery"] = delivery["folder"]
        except Cancelled:
            raise
        except Exception as error:  # A bug too fails just this home.
            cause = str(error) if isinstance(error, RoomreelError) else f"{type(error).__name__}: {error}"
            status, facts = "failed", {"message": cause}
        return self.outcome(row, status=status, work_seconds=round(time.monotonic() - start), **facts)

    def _films(self) -> dict[Path, int]:
        return {file: file.stat().st_mtime_ns for name in _FILMS for file in self.output.glob(name)}
