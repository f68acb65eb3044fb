"""`edit/report.md`: how each shot was made and why, and what to shoot for a better film."""

from roomreel.edit.material import Material
from roomreel.edit.story.proposal import Proposal
from roomreel.edit.timeline import Timeline
from roomreel.narration.steps import write_stage
from roomreel.scene.advice import HOW_TO_SHOOT
from roomreel.scene.report import plain


def shortfalls(material: Material) -> list[str]:
    """What the film lacks of the user's pictures and wishes, in sentences."""
    proposal = material.project.last_summary("storyboard", Proposal) or Proposal()
    return [*proposal.notes, *(f"{photo.name} {photo.reason}." for photo in material.album.left_out)]


def write_report(material: Material, timeline: Timeline) -> None:
    lines = ["# The edit", ""]
    for shot, start, end in timeline.cuts():
        source = ", ".join(shot.photos) or shot.clip or shot.path
        remarks: list[str | None] = [shot.why, shot.label and f'Labelled "{shot.label}"']
        if move := shot.move:
            remarks += ["Straightened" * bool(move.lean), move.depth and f"Parallax from the {move.depth}'s depth"]
        when = f"{start / timeline.fps:.1f} to {end / timeline.fps:.1f} s"
        lines.append(plain(f"{when}, {shot.id}: {shot.kind} ({source}). {'. '.join(filter(None, remarks))}.", "-"))
    if notes := shortfalls(material):
        lines += ["", "## Notes", "", *(plain(note, "-") for note in notes)]
    if all(shot.kind in ("photo", "generated") for shot in timeline.shots):
        lines += ["", "## For a camera that moves through the rooms", "", HOW_TO_SHOOT]
    file = material.project.folder(material.project.edit) / "report.md"
    write_stage(material.project, "report", {file: "\n".join([*lines, ""])}, material.progress)
