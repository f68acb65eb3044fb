"""The stage from whatever a project holds to `storyboard.json` and `tour.json`, and what narration asks of it."""

from pathlib import Path

from pydantic import BaseModel, JsonValue

from roomreel.capture.frames import write_frame
from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, value_hash
from roomreel.core.limits import LONGEST_SIDE, MOST_FRAMES
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.edit.graphics.brand import Brand
from roomreel.edit.graphics.schedule import contact_seconds
from roomreel.edit.material import Material
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sound import recording_seconds
from roomreel.edit.story import order
from roomreel.edit.story.assembly import Assembler
from roomreel.edit.story.board import Line, Storyboard, storyboard_file, unique
from roomreel.edit.story.merge import changed, merge
from roomreel.edit.story.proposal import Proposal, Proposer
from roomreel.edit.story.report import write_report
from roomreel.edit.timeline import FrameNumber, Timeline
from roomreel.narration.home import Span

_FADE_SECONDS = 0.5


class Placement(BaseModel, extra="forbid"):
    """A shot's frames, and the film's frame at which the first shows."""

    id: str
    start: FrameNumber
    end: FrameNumber
    at: FrameNumber


class _Built(BaseModel):
    pass


def build_timeline(material: Material, *, uncut: bool = False) -> Timeline:
    """Bring the storyboard and `tour.json` up to date, and return the second as it stands, with the user's edits.

    With `uncut`, it is the storyboard's own edit again. One that was made by hand is set aside.
    """
    project, (fresh, notes) = material.project, _assemble(material)

    def work(_: str) -> _Built:
        _write(project, fresh)
        write_report(material, fresh, notes)
        return _Built()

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
        _Built,
        settings=_settings(fresh),
        inputs=[],
        outputs=[project.timeline],
        progress=material.progress,
    )
    return Timeline.from_project(project)


def _settings(timeline: Timeline) -> dict[str, JsonValue]:
    return {"timeline": value_hash(timeline.model_dump(mode="json"))}


def _assemble(material: Material) -> tuple[Timeline, list[str]]:
    project = material.project
    board = Storyboard.from_project(project)
    path = board.path if board.path and project.path(board.path).exists() and project.splats.exists() else None
    fps, size = _format(material, board, path)
    proposal = _propose(material, board, path, fps)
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
    return Timeline(fps=fps, size=size, fade=fade, shots=shots), proposal.notes


def _write(project: Project, timeline: Timeline) -> None:
    head = timeline.model_dump_json(exclude={"shots"})[:-1]
    shots = ",\n".join(shot.model_dump_json(exclude_defaults=True) for shot in timeline.shots)
    with atomic(project.timeline) as draft:
        draft.write_text(f'{head},"shots":[\n{shots}\n]}}\n', encoding="utf-8")


def recut(material: Material, placements: list[Placement]) -> Timeline:
    """Write `tour.json` as someone has trimmed, moved and dropped the storyboard's shots."""
    project, current = material.project, build_timeline(material, uncut=True)
    known = {shot.id: shot for shot in current.shots}
    shots, taken, end, free = [], set[str](), 0, 0
    for place in sorted(placements, key=lambda place: place.at):
        if place.id not in known or place.end <= place.start or place.at < 0:
            raise RoomreelError(
                f"The shot '{place.id}' is not in {project.timeline}, is empty, or starts before frame 0."
            )
        overlap = max(end - place.at, 0)
        if overlap > min(free, place.end - place.start):
            raise RoomreelError(f"The shot '{place.id}' lies within another, or on two at once. Move it, or trim them.")
        own: dict[str, int | str] = {
            "start": place.start,
            "end": place.end,
            "dissolve": overlap,
            "gap": max(place.at - end, 0),
        }
        if (name := unique(place.id, taken)) != place.id:
            own |= {"id": name, "title": ""}
        shots.append(known[place.id].model_copy(update=own))
        end, free = place.at + len(shots[-1]), len(shots[-1]) - overlap
    if end > MOST_FRAMES:
        raise RoomreelError(f"That edit is over the limit of {MOST_FRAMES} frames. Shorten it.")
    _write(project, cut := Timeline(fps=current.fps, size=current.size, fade=current.fade, shots=shots))
    project.record("recut", project.timeline)
    return cut


def screen_time(project: Project) -> list[Span]:
    """The rooms of `tour.json` as it stands. A room's shots that follow each other make one span."""
    timeline, spans = Timeline.from_project(project), list[Span]()
    for shot, first, last in timeline.cuts():
        start = spans.pop().start if spans and spans[-1].room == shot.room else round(first / timeline.fps, 3)
        spans.append(Span(room=shot.room, start=start, end=round(last / timeline.fps, 3)))
    return [span for span in spans if span.room]


def shown_photos(project: Project) -> dict[str, Path]:
    """The pictures that may be looked at, by name: none that is left out, and each with its blurs."""
    material = Material(project, SILENT)
    veils, files = Veils(material), material.album.files(project)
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
    return (
        (material.path(path).fps, material.path(path).size) if path else (board.fps or clips_rate(material), board.size)
    )


def _closing_photo(material: Material) -> str | None:
    rooms = [room for room in material.home.rooms if not material.left_out.intersection(room.photos[:1])]
    return order.opening(material.home, rooms).photos[0] if rooms else None


def _propose(material: Material, board: Storyboard, path: str | None, fps: float) -> Proposal:
    """Propose anew, and merge that into `board`, if the material or the length has changed. Its lines do not count."""
    project, progress = material.project, material.progress
    if not board.shots:
        project.forget("storyboard")
    base = project.last_summary("storyboard", Proposal) or Proposal()
    kit = Brand.from_project(project)
    wanted = board.seconds and max(board.seconds - contact_seconds(kit), 1)

    def playable(line: Line) -> bool:
        if line.path:
            return line.path == path and line.start * fps < len(material.path(path))
        return bool(
            material.album.clip(line.clip)
            if line.clip
            else all(map(material.album.find, line.between or [line.source]))
        )

    def work(_: str) -> Proposal:
        proposer, theirs = (
            Proposer(material, board, path, fps),
            list(filter(playable, changed(base.lines, board.shots))),
        )
        asked, short = wanted, 0.0
        for _attempt in range(2):
            proposal = proposer.propose(asked, theirs)
            lines = merge(base.lines, board.shots, proposal.lines, playable)
            if wanted is None or asked is None:
                break
            # Dissolves between clips or along a path take time off, which shows only now.
            shots = Assembler(material, board, proposal, fps).shots(lines)
            short = wanted - sum(len(shot) - shot.dissolve for shot in shots) / fps
            asked += short
        if board.seconds and abs(short) > 1:
            cause = "there is no more to show" if short > 0 else "the shots that must stay take that long"
            note = f"The film lasts {board.seconds - short:.0f} s, not {board.seconds:g}: {cause}."
            proposal.notes = [*proposal.notes, note]
        for note in proposal.notes:
            progress.note(note)
        board.shots = lines
        board.write(project)
        return proposal

    pictures = [(picture.name, material.version(picture.name)) for picture in material.album.pictures]
    clips = [clip.model_dump() for clip in material.album.clips]
    walk = [material.hash(file) for file in (project.path(path), project.splats)] if path else None
    settings: dict[str, JsonValue] = {
        **board.model_dump(mode="json", include={"inbetweens", "parallax", "staged"}),
        "seconds": wanted,
        "logo": kit.logo if kit else None,
        "material": value_hash(
            [pictures, clips, material.home.model_dump(), sorted(material.left_out), path, walk, fps]
        ),
    }
    return project.run_stage(
        "storyboard", work, Proposal, settings=settings, inputs=[], outputs=[], progress=material.quiet
    )
