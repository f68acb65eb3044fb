"""`edit/report.md`: how each shot was made and why, and what to shoot for a better film."""

from roomreel.core.files import atomic
from roomreel.edit.material import Material
from roomreel.edit.timeline import Timeline
from roomreel.scene.advice import HOW_TO_SHOOT
from roomreel.scene.report import plain


def write_report(material: Material, timeline: Timeline, notes: list[str]) -> None:
    lines = ["# The edit", ""]
    for shot, start, end in timeline.cuts():
        source = ", ".join(shot.photos) or shot.clip or shot.path
        remarks: list[str | None] = [shot.why, shot.label and f'Labelled "{shot.label}"']
        if move := shot.move:
            remarks += ["Straightened" * bool(move.lean), move.depth and f"Parallax from the {move.depth}'s depth"]
        when = f"{start / timeline.fps:.1f} to {end / timeline.fps:.1f} s"
        lines.append(plain(f"{when}, {shot.id}: {shot.kind} ({source}). {'. '.join(filter(None, remarks))}.", "-"))
    remarks = [*notes, *(f"{photo.name} {photo.reason}." for photo in material.album.left_out)]
    if remarks:
        lines += ["", "## Notes", "", *(plain(str(remark), "-") for remark in remarks)]
    if all(shot.kind in ("photo", "generated") for shot in timeline.shots):
        lines += ["", "## For a camera that moves through the rooms", "", HOW_TO_SHOOT]
    with atomic(material.project.folder(material.project.edit) / "report.md") as draft:
        draft.write_text("\n".join([*lines, ""]), encoding="utf-8")
