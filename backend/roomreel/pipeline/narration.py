"""The jobs that write and speak the narration."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue, ValidationError

from roomreel.core.errors import RoomreelError
from roomreel.core.files import first_fault, write_document
from roomreel.core.jobs import checked
from roomreel.core.limits import Location
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.moments import moments
from roomreel.edit.stage import build_timeline, screen_time, shown_photos
from roomreel.edit.timeline import Timeline
from roomreel.narration.choices import Choices
from roomreel.narration.delivery import deliver
from roomreel.narration.facts import read_facts
from roomreel.narration.home import NarrationFiles
from roomreel.narration.models import Models
from roomreel.narration.script import Script, read_script
from roomreel.narration.stage import NarrationSummary, draft_narration, keep_facts, redraft
from roomreel.narration.voice import Voice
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
    given = read_facts(facts) if facts else []  # A fault in it should not have to wait for the photos.
    if source and project:
        gather(source, project, progress=progress)
    with (opened := Project.open(Path(root))).exclusive():
        read_script(opened)  # Nor a fault in this for the models.
        chosen = _with_voice(opened, voice)
        chosen.vision, chosen.writer, chosen.narrator = vision, writer, str(narrator) if narrator else None
        if facts and facts.resolve() != NarrationFiles.of(opened).facts.resolve():
            keep_facts(opened, given, progress)
        material = Material(opened, progress, models := Models(device, chosen.vision, chosen.writer))
        shown, spans = partial(moments, material, build_timeline(material)), screen_time(opened)
        missing = draft_narration(opened, shown_photos(material), spans, models, narrator, progress)
        chosen.write(opened)
        made = deliver(opened, spans, shown, progress, refit=True)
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
        chosen = _with_voice(opened, voice)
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
        if voice:
            chosen.write(opened)
        return _bring_up_to_date(Material(opened, progress), progress, refit=bool(voice))


def retime(material: Material) -> None:
    """If there is a script, move its cues with their rooms in `tour.json`, and speak what has changed."""
    if NarrationFiles.of(material.project).script.exists():
        _bring_up_to_date(material, replace(material.progress, on_routine=lambda _: None))


def _bring_up_to_date(material: Material, progress: Progress, *, refit: bool = False) -> NarrationSummary:
    project = material.project
    shown, spans = partial(moments, material, Timeline.from_project(project)), screen_time(project)
    refit |= redraft(project, shown_photos(material), spans, progress)
    return _told(deliver(project, spans, shown, progress, refit=refit), progress)


def _with_voice(project: Project, voice: str | None) -> Choices:
    """The last choices, with `voice` if one is named and it can speak."""
    chosen = Choices.from_project(project)
    if voice:
        Voice(voice, project.cache / "voice").seconds("Yes.")
        chosen.voice = voice
    return chosen


def _told(summary: NarrationSummary, progress: Progress) -> NarrationSummary:
    for line in summary.missing:
        progress.note(line)
    return summary
