"""Keeping the storyboard in step with the material, through the user's changes to it."""

from pydantic import JsonValue

from roomreel.core.files import value_hash
from roomreel.edit.graphics.brand import Brand
from roomreel.edit.graphics.schedule import contact_seconds
from roomreel.edit.material import Material
from roomreel.edit.story.assembly import Assembler
from roomreel.edit.story.board import Line, Storyboard
from roomreel.edit.story.merge import changed, merge
from roomreel.edit.story.proposal import Proposal, Proposer


def refresh(material: Material, board: Storyboard, path: str | None, fps: float) -> Proposal:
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
        return all(map(material.album.clip if line.clip else material.album.find, line.between or [line.source]))

    def work(_: str) -> Proposal:
        proposer = Proposer(material, board, path, fps)
        theirs = list(filter(playable, changed(base.lines, board.shots)))
        asked, short = wanted, 0.0
        for _attempt in range(2):
            proposal = proposer.propose(asked, theirs, base.lines)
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
        **board.model_dump(mode="json", include={"footage", "inbetweens", "parallax", "staged"}),
        "seconds": wanted,
        "logo": kit.logo if kit else None,
        "material": value_hash(
            [pictures, clips, material.home.model_dump(), sorted(material.left_out), path, walk, fps]
        ),
    }
    return project.run_stage(
        "storyboard", work, Proposal, settings=settings, inputs=[], outputs=[], progress=material.quiet
    )
