"""Keeping a second home out of a project, where it would replace the film and take on the first one's facts."""

import os
from pathlib import Path

from pydantic import BaseModel, JsonValue

from roomreel.capture.album import RECORD
from roomreel.capture.listing import list_source
from roomreel.core.errors import RoomreelError
from roomreel.core.files import bytes_hash, content_hash, value_hash
from roomreel.core.progress import SILENT
from roomreel.core.project import MANIFEST, Project
from roomreel.scene.imports import find_import

_STAGE, _SAMPLE, _TAIL = "provenance", 32, 4096


class _Marks(BaseModel):
    files: list[str]
    """Of some of the user's."""


def remember_source(project: Project, source: Path) -> None:
    project.run_stage(
        _STAGE,
        lambda _: _Marks(files=sorted(_marks(source))[:_SAMPLE]),
        _Marks,
        settings=_whereabouts(project, source),
        inputs=[],
        outputs=[],
        progress=SILENT,
    )


def require_same_home(root: Path, source: Path) -> None:
    """Pictures that were retouched in their folder pass, as does a folder that was moved."""
    if not ((root / MANIFEST).exists() and (last := (project := Project.open(root)).last_settings(_STAGE))):
        return
    now, earlier = _whereabouts(project, source), project.last_summary(_STAGE, _Marks)
    elsewhere = last["album"] == now["album"] and last["place"] != now["place"]
    if earlier and elsewhere and _marks(source).isdisjoint(earlier.files):
        raise RoomreelError(
            f"{root} was made from another folder, which shares no picture with {source}. Give this home a project "
            "of its own. If it is the same home, first take the pictures in with 'roomreel gather'."
        )


def _whereabouts(project: Project, source: Path) -> dict[str, JsonValue]:
    album = project.album / RECORD
    return {"place": value_hash(str(source.resolve())), "album": content_hash(album) if album.exists() else None}


def _marks(source: Path) -> set[str]:
    """Each file's last bytes, which are quick to read and hold picture and not tags."""
    marks = set()
    for file in (find_import(source) or list_source(source, for_scene=False)).files:
        if file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as stream:
                stream.seek(max(file.stat().st_size - _TAIL, 0))
                marks.add(bytes_hash(stream.read())[:12])
    return marks
