"""The jobs that write and speak the narration."""

from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue, ValidationError

from roomreel.core.errors import RoomreelError
from roomreel.core.files import first_fault, write_document
from roomreel.core.jobs import checked
from roomreel.core.limits import Location
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.stage import screen_time, shown_photos
from roomreel.narration.delivery import deliver
from roomreel.narration.facts import read_facts
from roomreel.narration.home import NarrationFiles
from roomreel.narration.models import Models
from roomreel.narration.script import Script, read_script
from roomreel.narration.stage import NarrationSummary, draft_narration, keep_facts, redraft
from roomreel.narration.voice import Voice
from roomreel.pipeline.films import edit
from roomreel.pipeline.scenes import gather
from roomreel.splats.device import Device


@checked
def narrate(
    source: Location | None = None,
    project: Location | None = None,
    *,
    facts: Path | None = None,
    voice: str | None = None,
    vision: str | None = None,
    writer: str | None = None,
    narrator: Path | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> NarrationSummary:
    """Write `narration/` for a project. Given both `source` and `project`, first make one of the photos, with no poses.

    `facts` is a text file of the user's own. `vision` and `writer` name models, and `narrator` a trained one. Where a
    default model cannot be had, the result's `missing` says so.
    """
    if not (root := project or source):
        raise RoomreelError("Name the project to narrate.")
    if facts:
        read_facts(facts)  # A fault in it should not have to wait for the photos.
    if source and project:
        gather(source, project, progress=progress)
    with (opened := Project.open(Path(root))).exclusive():
        read_script(opened)
        if voice:
            Voice(voice, opened.cache / "voice").seconds("Yes.")
        if facts:
            keep_facts(opened, facts, progress)
        edit(root, progress=progress)
        missing = draft_narration(opened, shown_photos(opened), Models(device, vision, writer), narrator, progress)
        made = deliver(opened, screen_time(opened), voice, progress, redrafted=True)
    return _told(made.model_copy(update={"missing": missing + made.missing}), progress)


@checked
def speak(
    project: Location,
    *,
    cues: list[dict[str, JsonValue]] | None = None,
    voice: str | None = None,
    progress: Progress = SILENT,
) -> NarrationSummary:
    """Speak and caption `script.json` again. `cues` replace its own, each keeping the other fields of its id."""
    with (opened := Project.open(Path(project))).exclusive():
        opened.require(opened.timeline, "narrate")
        file, spans = NarrationFiles.of(opened).script, screen_time(opened)
        if cues is None:
            opened.require(file, "narrate")
        else:
            script = read_script(opened) or Script(cues=[])
            old = {cue.id: cue.model_dump() for cue in script.cues if cue.id}
            changes = {"cues": [old.get(str(cue.get("id")), {}) | cue for cue in cues], "timed_for": spans}
            try:
                write_document(file, Script.model_validate(script.model_dump() | changes))
            except ValidationError as error:
                raise RoomreelError(f"The captions cannot be spoken: {first_fault(error)}.") from None
        redrafted = redraft(opened, shown_photos(opened), progress)
        return _told(deliver(opened, spans, voice, progress, redrafted=redrafted), progress)


@checked
def retime(project: Location, *, progress: Progress = SILENT) -> None:
    """If there is a script, move its cues with their rooms in `tour.json`, and speak what has changed."""
    if NarrationFiles.of(Project.open(Path(project))).script.exists():
        speak(project, progress=replace(progress, on_routine=lambda _: None))


def _told(summary: NarrationSummary, progress: Progress) -> NarrationSummary:
    for line in summary.missing:
        progress.note(line)
    return summary
