"""From the camera, the panels and the artist's strips to the backend's edit, and from that to the sequencer."""

from collections.abc import Mapping, Sequence
from typing import Any

from roomreel_protocol import messages as m

from .. import compat, tasks
from ..backend import link
from ..errors import TourError
from ..filepaths import OURS
from ..scene import animation, staging, stops, variations
from ..tour import Tour, preferences
from . import documents, layers, narration, output, shots, strips
from .shots import Cut

PATH = "blender"
"""The name in the project of what the scene's camera sees, apart from the command line's "tour"."""


def require_even_size(tour: Tour) -> None:
    width, height = tour.size
    if width % 2 or height % 2:
        raise TourError(f"H.264 needs an even width and height, not {width} x {height}. Change the scene's resolution.")


async def cut(tour: Tour, sizes: Sequence[m.Size] = (), *, afresh: bool = False) -> Cut:
    """Make the project's tour.json what the artist wants. This renders none of the shots.

    It does render the artist's objects, at the scene's size and `sizes`, since a shot that shows any needs a label.
    `afresh` takes no notice of changes to the strips.
    """
    require_even_size(tour)
    project, walk = tour.project, tour.trained
    narration.sync_summary(tour)
    # New words are timed for the film as it was, and the backend moves them along with their rooms.
    if (changes := set() if afresh else narration.changes(tour)) == {"words"}:
        await _speak(tour)
    if walk:
        if tour.scene.camera and tour.scene.camera.get(OURS) == stops.STOP:
            variations.activate(tour)
        path = await animation.evaluate_camera(tour)
        await link.ask(m.WritePath(str(project), PATH, path))
        if path.cuts and tour.settings.inbetweens:
            await link.run("bridge", project=project, name=PATH, device=preferences().device)
        for size in dict.fromkeys([tour.size, *sizes]):
            if count := await staging.render(tour, PATH, size):
                tasks.note(f"Rendered your objects in {count} frames of {size[0]} x {size[1]}")
    tasks.report("Editing the film")
    await documents.sync(tour)
    wishes = {"size": tour.size, "fps": tour.fps, "inbetweens": tour.settings.inbetweens}
    timeline = await link.run("edit", project=project, name=PATH if walk else None, uncut=True, wishes=wishes)
    await documents.sync(tour)
    made = Cut.of(None if afresh else tour.settings.film, timeline)
    if entries := made.entries:
        await link.run("recut", project=project, shots=entries)
    elif not made.shown:
        raise TourError("Every shot is muted. Unmute one in the sequencer.")
    if "times" in changes:
        await _speak(tour)
    return made


async def lay(tour: Tour, made: Cut, *, afresh: bool = False) -> None:
    """Have the shots rendered, and make the strips match."""
    media = await link.run("media", project=tour.project, device=preferences().device)
    tasks.report("Laying out the sequencer")
    await tasks.pause(0)
    if afresh:
        _remove_strips(tour)
    film = tour.settings.film = tour.settings.film or output.new_scene(tour.project)
    output.set_format(film, media["size"], media["fps"])
    if tuple(media["size"]) == tour.size:
        film.render.pixel_aspect_x, film.render.pixel_aspect_y = tour.pixel_aspect
    await tasks.pause(0)
    await shots.lay(tour, made, media["shots"])
    script, project = narration.read_script(tour), tour.project
    wanted = list(layers.wanted(project, media, script["cues"]))
    await layers.lay(tour, wanted, project / media["font"] if media["font"] else None)
    await tasks.breathe()
    narration.mark_chapters(tour, _chapters(media, script))
    narration.sync_summary(tour)
    film = tour.film
    if strips.memory(film).get("end", film.frame_end) == film.frame_end:
        film.frame_end = strips.last_frame(film)
        strips.remember(film, end=film.frame_end)


def _remove_strips(tour: Tour) -> None:
    """Remove the add-on's strips, so that they are laid as the backend has them."""
    if film := tour.settings.film:
        while strip := next((one for one in compat.all_strips(film) if OURS in one), None):
            strips.remove(film, strip)
        strips.remember(film, built=[], layers={}, dissolves=[], end=film.frame_end)


async def _speak(tour: Tour) -> None:
    cues = narration.edited_cues(tour)
    sent = [{key: value for key, value in cue.items() if key != "strip"} for cue in cues if cue["text"].strip()]
    await link.run("speak", project=tour.project, cues=sent)
    narration.mark_spoken(tour, cues)


def _chapters(media: Mapping[str, Any], script: Mapping[str, Any]) -> list[tuple[str, int]]:
    narrated = [(chapter["title"], round(chapter["start"] * media["fps"])) for chapter in script["chapters"]]
    return narrated or [(shot["title"], shot["at"]) for shot in media["shots"] if shot["title"]]
