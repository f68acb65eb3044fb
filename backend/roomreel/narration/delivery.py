"""The stages from the drafts and the film's timing to the script, and from that to the voice and captions."""

from collections.abc import Sequence

from pydantic import BaseModel

from roomreel.core.files import content_hash, read_document, value_hash, write_document
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.narration import texts
from roomreel.narration.drafts import Drafts
from roomreel.narration.home import Home, NarrationFiles, Span
from roomreel.narration.script import Script, read_script
from roomreel.narration.stage import NarrationSummary
from roomreel.narration.steps import write_stage
from roomreel.narration.timing import fit_script, moved_script
from roomreel.narration.voice import NONE, Voice, write_voice


class _Spoken(BaseModel):
    hash: str


def deliver(
    project: Project, spans: Sequence[Span], voice_name: str | None, progress: Progress, *, redrafted: bool = False
) -> NarrationSummary:
    """Bring the script, summary, captions and voice up to date. With no `voice_name`, the last one speaks."""
    files, home = NarrationFiles.of(project), Home.from_project(project)
    asked = voice_name or str((project.last_settings("captions") or {}).get("voice") or "") or None
    voice, script = Voice(asked, project.cache / "voice"), read_script(project)
    drafts = read_document(files.drafts, Drafts) if files.drafts.exists() else Drafts(rooms={})
    if script and script.edited:
        if redrafted:
            progress.note(f"Keeping your edited {project.relative(files.script)}. Delete it to have a new one written")
        timed = script if script.timed_for == list(spans) else moved_script(script, home, spans)
    else:
        current = script and script.timed_for == list(spans) and not redrafted and not voice_name
        timed = script if script and current else fit_script(drafts, home, spans, voice.seconds)
    if timed != script:
        write_document(files.script, timed)

    missing = _speak(project, timed, voice, progress)
    write_stage(project, "summary", {files.summary: texts.summary(drafts, home, spans)}, progress)
    readable = {files.srt: texts.srt(timed.cues), files.vtt: texts.vtt(timed.cues)}
    write_stage(project, "captions", readable | {files.chapters: texts.chapter_list(timed.chapters)}, progress, asked)
    words = sum(len(cue.text.split()) for cue in timed.cues)
    return NarrationSummary(cues=len(timed.cues), words=words, missing=[] if asked == NONE else missing)


def _speak(project: Project, script: Script, voice: Voice, progress: Progress) -> list[str]:
    file, cues = NarrationFiles.of(project).voice, [cue for cue in script.cues if cue.text.strip()]

    def work(_: str) -> _Spoken:
        write_voice(file, cues, voice, progress)
        return _Spoken(hash=content_hash(file))

    missing = []
    try:
        if cues:
            said = value_hash([voice.identity, [(cue.start, cue.end, cue.text) for cue in cues]])
            project.run_stage(
                "voice", work, _Spoken, settings={"said": said}, inputs=[], outputs=[file], progress=progress
            )
            return []
    except ModelUnavailable as reason:
        missing = [f"There is no voice: {reason}"]
    # Our voice of another script would say the wrong things. A recording of the user's stays.
    if (last := project.last_summary("voice", _Spoken)) and file.exists() and content_hash(file) == last.hash:
        file.unlink()
    return missing
