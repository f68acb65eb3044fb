"""Taking an edit that was made in another editor as `tour.json`."""

from pydantic import BaseModel

from roomreel.core.errors import RoomreelError
from roomreel.core.limits import MOST_FRAMES
from roomreel.edit.material import Material
from roomreel.edit.stage import build_timeline
from roomreel.edit.story.board import unique
from roomreel.edit.timeline import FrameNumber, Timeline


class Placement(BaseModel, extra="forbid"):
    """A shot's frames, and the film's frame at which the first shows."""

    id: str
    start: FrameNumber
    end: FrameNumber
    at: FrameNumber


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
    (cut := Timeline(fps=current.fps, size=current.size, fade=current.fade, shots=shots)).write(project)
    project.record("recut", project.timeline)
    return cut
