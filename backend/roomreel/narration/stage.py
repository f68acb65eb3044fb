"""The stages from a home's rooms to what could be said of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, JsonValue, TypeAdapter

from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.core.images import read_image
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.narration.choices import Choices
from roomreel.narration.claims import VIEWS, find_claims
from roomreel.narration.drafts import Drafts, Propose, Write, write_drafts
from roomreel.narration.facts import facts_by_room, read_facts, unopposed
from roomreel.narration.home import Home, NarrationFiles, Room, Span
from roomreel.narration.models import Models
from roomreel.narration.steps import remembered, run_with_models, write_stage
from roomreel.narration.wording import Notes
from roomreel.scene.model import Scene

_SENTENCES = TypeAdapter(list[str])


class NarrationSummary(BaseModel):
    folder: str = "narration"
    cues: int = 0
    words: int = 0
    missing: list[str] = []
    """What could not be made, and why."""


def keep_facts(project: Project, lines: Sequence[str], progress: Progress) -> None:
    """Copy the user's facts into the project, where later runs find them."""
    write_stage(project, "facts", {NarrationFiles.of(project).facts: "".join(f"{line}\n" for line in lines)}, progress)


def draft_narration(
    project: Project,
    photos: Mapping[str, Path],
    spans: Sequence[Span],
    models: Models,
    narrator: Path | None,
    progress: Progress,
) -> list[str]:
    """Write `claims.json` and `drafts.json` for the rooms that `photos` show. Returns what is missing."""
    files, home = NarrationFiles.of(project), Home.from_project(project)
    rooms = [
        room.model_copy(update={"photos": own})
        for room in home.rooms
        if (own := [photo for photo in room.photos if photo in photos])
    ]
    facts = facts_by_room(read_facts(files.facts) if files.facts.exists() else [], home, photos, progress)
    long_stays = sorted({span.room for span in spans if span.is_long})
    seen, blind = find_claims(project, rooms, photos, long_stays, models, progress)
    models.unload()
    claims = {room.id: unopposed(seen.rooms.get(room.id, ()), facts, room.id) for room in rooms}

    def make(models: Models | None) -> Drafts:
        propose = _proposer(project, narrator, photos, models) if narrator and models else None
        write = _writer(project, models) if models else None
        return write_drafts(rooms, claims, facts, write, propose, progress, long_stays)

    settings: dict[str, JsonValue] = {
        "rooms": [room.model_dump(mode="json", include={"id", "name", "kind", "entry"}) for room in rooms],
        "facts": {room: list(own) for room, own in facts.items()},
        "shown": _version(photos),
        "long": list(long_stays),
    }
    inputs = [files.claims, *([narrator] if narrator else [])]
    _, mute = run_with_models(
        project, "drafts", files.drafts, Drafts, make, models, ["writer"], settings, inputs, progress
    )
    models.unload()
    missing = [f"The rooms are not described: {blind}"] if blind else []
    return missing + ([f"The facts are listed, not written up: {mute}"] if mute and any(claims.values()) else [])


def redraft(project: Project, photos: Mapping[str, Path], spans: Sequence[Span], progress: Progress) -> bool:
    """Draft again as last time if photos have since been added, left out or blurred. Returns whether it did."""
    if not (last := project.last_settings("drafts")) or last.get("shown") == _version(photos):
        return False
    progress.note("Photos were added, left out or blurred, so the narration is checked against those that changed")
    chosen = Choices.from_project(project)
    narrator = Path(chosen.narrator) if chosen.narrator else None
    draft_narration(project, photos, spans, Models("auto", chosen.vision, chosen.writer), narrator, progress)
    return True


def _version(photos: Mapping[str, Path]) -> str:
    """A blurred photo is a file of another name."""
    return value_hash({name: [file.name, file.stat().st_size] for name, file in photos.items()})


def _writer(project: Project, models: Models) -> Write:
    def write(notes: Notes, avoid: set[str], not_first: set[str]) -> list[str]:
        question = [models.identity("writer"), notes.claims, notes.room, notes.way, sorted(avoid), sorted(not_first)]
        return remembered(project, _SENTENCES, question, lambda: models.author.write(notes, avoid, not_first))

    return write


def _proposer(project: Project, folder: Path, photos: Mapping[str, Path], models: Models) -> Propose:
    from roomreel.narration.spatial.narrator import Narrator
    from roomreel.narration.spatial.recipe import REQUEST

    try:
        narrator = Narrator.load(folder, models.device)
    except ModelUnavailable as reason:
        raise RoomreelError(f"{folder} needs the model that it was trained on, and {reason}. Go online once.") from None
    views = Scene.from_project(project).views if project.sparse.exists() else []
    poses = {view.name: view.camera.world_from_camera for view in views if not view.part}
    order = {view.name: index for index, view in enumerate(views)}

    def propose(room: Room, notes: Notes) -> str:
        names: Sequence[str] = sorted(room.photos[:VIEWS], key=lambda name: order.get(name, len(order)))
        request = f"{REQUEST} Speak only of {notes.room}, which has {', '.join(notes.claims)}."
        pictures = [read_image(photos[name]) for name in names]
        return narrator.write(pictures, [poses.get(name) for name in names], request, most_tokens=80)

    return propose
