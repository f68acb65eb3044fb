"""The stages from the drafts and the film's timing to the script, and from that to the voice and captions."""

from collections.abc import Sequence

from roomreel.core.files import read_document, value_hash, write_document
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import NoSummary, Project
from roomreel.narration import texts
from roomreel.narration.choices import Choices
from roomreel.narration.drafts import Drafts
from roomreel.narration.home import Home, NarrationFiles, Span
from roomreel.narration.moving import moved_script
from roomreel.narration.script import Script, read_script
from roomreel.narration.stage import NarrationSummary
from roomreel.narration.steps import write_stage
from roomreel.narration.timing import Moments, fit_script, unspoken
from roomreel.narration.voice import NONE, Voice, write_voice

_MOST_NOTES = 5


def deliver(
    project: Project, spans: Sequence[Span], moments: Moments, progress: Progress, *, refit: bool = False
) -> NarrationSummary:
    """Bring the script, summary, captions and voice up to date. `refit` is for new drafts or a new voice."""
    files, home, asked = NarrationFiles.of(project), Home.from_project(project), Choices.from_project(project).voice
    voice, script = Voice(asked, project.cache / "voice"), read_script(project)
    drafts = read_document(files.drafts, Drafts) if files.drafts.exists() else Drafts(rooms={})
    if script and script.edited:
        if refit:
            progress.note(f"Keeping your edited {project.relative(files.script)}. Delete it to have a new one written")
        timed = script if script.timed_for == list(spans) else moved_script(script, home, spans)
    elif script and script.timed_for == list(spans) and not refit:
        timed = script
    else:
        timed = _fitted(drafts, home, spans, voice, moments, progress)
    if timed != script:
        write_document(files.script, timed)

    missing = _speak(project, timed, voice, progress)
    write_stage(project, "summary", {files.summary: texts.summary(drafts, home, spans)}, progress)
    readable = {files.srt: texts.srt(timed.cues), files.vtt: texts.vtt(timed.cues)}
    write_stage(project, "captions", readable | {files.chapters: texts.chapter_list(timed.chapters)}, progress)
    words = sum(len(cue.text.split()) for cue in timed.cues)
    return NarrationSummary(cues=len(timed.cues), words=words, missing=[] if asked == NONE else missing)


def _fitted(
    drafts: Drafts, home: Home, spans: Sequence[Span], voice: Voice, moments: Moments, progress: Progress
) -> Script:
    def seconds(text: str) -> float:
        progress.update("Timing the narration")
        return voice.seconds(text)

    left = list(unspoken(drafts, script := fit_script(drafts, home, spans, seconds, moments)).items())
    for fact, why in left[:_MOST_NOTES]:
        progress.note(f"'{fact}' {why}")
    if len(left) > _MOST_NOTES:
        progress.note(f"{len(left) - _MOST_NOTES} more of your facts are not spoken")
    return script


def _speak(project: Project, script: Script, voice: Voice, progress: Progress) -> list[str]:
    file, cues = NarrationFiles.of(project).voice, [cue for cue in script.cues if cue.text.strip()]

    def work(_: str) -> NoSummary:
        write_voice(file, cues, voice, progress)
        return NoSummary()

    missing = []
    try:
        if cues:
            said = value_hash([voice.identity, [(cue.start, cue.end, cue.text) for cue in cues]])
            project.run_stage(
                "voice", work, NoSummary, settings={"said": said}, inputs=[], outputs=[file], progress=progress
            )
            return []
    except ModelUnavailable as reason:
        missing = [f"There is no voice: {reason}"]
    # Our voice of another script would say the wrong things. A recording of the user's stays.
    if project.is_as_made("voice", file):
        file.unlink()
    return missing
