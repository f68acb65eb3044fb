"""The stage from whatever a project holds to `storyboard.json` and `tour.json`, and what narration asks of it."""

from pathlib import Path

from pydantic import JsonValue

from roomreel.capture.frames import write_frame
from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.core.limits import LONGEST_SIDE, MOST_FRAMES
from roomreel.core.project import NoSummary, Project
from roomreel.edit.delivery.shelf import recall_outdated
from roomreel.edit.material import Material
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sound import recording_seconds
from roomreel.edit.story import order
from roomreel.edit.story.assembly import Assembler
from roomreel.edit.story.board import Line, Storyboard, storyboard_file
from roomreel.edit.story.refresh import refresh
from roomreel.edit.story.report import write_report
from roomreel.edit.timeline import Timeline
from roomreel.narration.home import Span

_FADE_SECONDS = 0.5


def build_timeline(material: Material, *, uncut: bool = False) -> Timeline:
    """Bring the storyboard and `tour.json` up to date, and return the second as it stands, with the user's edits.

    With `uncut`, it is the storyboard's own edit again. One that was made by hand is set aside.
    """
    project, fresh = material.project, _assemble(material)
    recall_outdated(material)
    write_report(material, fresh)

    def work(_: str) -> NoSummary:
        fresh.write(project)
        return NoSummary()

    if project.is_as_made("recut", project.timeline):
        # Its maker still has it, so there is nothing to keep if it is replaced.
        if uncut or project.last_settings("edit") != _settings(fresh):
            project.timeline.unlink()
    elif uncut and not project.is_as_made("edit", project.timeline):
        project.forget("edit")
    # Not the files that it came from: the user's trims outlive a change that moves no cut.
    project.run_stage(
        "edit",
        work,
        NoSummary,
        settings=_settings(fresh),
        inputs=[],
        outputs=[project.timeline],
        progress=material.progress,
    )
    return Timeline.from_project(project)


def _settings(timeline: Timeline) -> dict[str, JsonValue]:
    return {"timeline": value_hash(timeline.model_dump(mode="json"))}


def _assemble(material: Material) -> Timeline:
    project = material.project
    board = Storyboard.from_project(project)
    path = board.path if board.path and project.path(board.path).exists() and project.splats.exists() else None
    fps, size = _format(material, board, path)
    proposal = refresh(material, board, path, fps)
    assembler = Assembler(material, board, proposal, fps)
    if not (shots := assembler.shots(board.shots)):
        raise RoomreelError(
            f"{storyboard_file(project)} has no shot that may be shown. Add one, leave out less, or delete that file."
            if material.album.pictures or path
            else f"{project.root} has no photos, clips or path to show. Run 'roomreel tour PHOTOS -o PROJECT'."
        )
    if (frames := sum(len(shot) - shot.dissolve for shot in shots)) > MOST_FRAMES:
        raise RoomreelError(f"{storyboard_file(project)} is over the limit of {MOST_FRAMES} frames. Shorten it.")
    if (over := recording_seconds(project, board) - frames / fps) > 0 and (photo := _closing_photo(material)):
        closing = Line(id="closing", photo=photo, move="pull", seconds=max(over + 1, 3))
        shots = assembler.shots([*board.shots, closing])
        shots[-1].why = "Your recording is longer than the other shots"
    fade = 0 if shots[-1].path else min(round(_FADE_SECONDS * fps), len(shots[-1]) // 3)
    return Timeline(fps=fps, size=size, fade=fade, shots=shots)


def screen_time(project: Project) -> list[Span]:
    """The rooms of `tour.json` as it stands. A room's shots that follow each other make one span."""
    timeline, spans = Timeline.from_project(project), list[Span]()
    for shot, first, last in timeline.cuts():
        start = spans.pop().start if spans and spans[-1].room == shot.room else round(first / timeline.fps, 3)
        spans.append(Span(room=shot.room, start=start, end=round(last / timeline.fps, 3)))
    return [span for span in spans if span.room]


def shown_photos(material: Material) -> dict[str, Path]:
    """The pictures that may be looked at, by name: none that is left out, and each with its blurs."""
    veils, files = Veils(material), material.album.files(material.project)
    for name in list(files):
        if name in material.left_out:
            del files[name]
        elif veils.touches(name):
            files[name] = material.cached("blurred", veils.version(name), ".jpg")
            if not files[name].exists():
                write_frame(files[name], veils.pixels(name, LONGEST_SIDE))
    return files


def clips_rate(material: Material) -> float:
    """That of most of the footage, or a whole fraction of it, so that no frame is doubled or skipped unevenly."""
    own = max(material.album.clips, key=lambda clip: clip.seconds).fps if material.album.clips else 30
    own /= max(round(own / 27), 1)
    usual = min((23.976, 24.0, 25.0, 29.97, 30.0), key=lambda rate: abs(rate - own))
    return usual if abs(usual - own) < 1 else 30.0


def _format(material: Material, board: Storyboard, path: str | None) -> tuple[float, Size]:
    if path:
        return material.path(path).fps, material.path(path).size
    return board.fps or clips_rate(material), board.size


def _closing_photo(material: Material) -> str | None:
    rooms = [room for room in material.home.rooms if not material.left_out.intersection(room.photos[:1])]
    return order.opening(material.home, rooms).photos[0] if rooms else None
