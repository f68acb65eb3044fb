"""From the camera, the panels and the artist's strips to the backend's edit, and from that to the sequencer."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from roomreel_protocol import messages as m

from .. import compat, filepaths, tasks
from ..backend import link
from ..errors import TourError
from ..filepaths import OURS
from ..scene import animation, staging, stops, variations
from ..tour import Tour, preferences
from . import documents, inherited, layers, narration, output, shots, strips
from .shots import Cut

PATH = "blender"
"""The name in the project of what the scene's camera sees, apart from the command line's "tour"."""
_earlier_files: deque[set[Path]] = deque(maxlen=10)
"""What the strips showed before each of the latest builds."""
_BLANK_BYTES = 0.05
"""To a pixel of a PNG. A black frame takes less, and a view of a room over ten times as much."""


def require_even_size(tour: Tour) -> None:
    width, height = tour.size
    if width % 2 or height % 2:
        render = tour.scene.render
        scaled = f", which is {render.resolution_percentage}% of {render.resolution_x} x {render.resolution_y}"
        raise TourError(
            f"H.264 needs an even width and height, not {width} x {height}"
            f"{scaled * (render.resolution_percentage != 100)}. Change the scene's resolution or its percentage."
        )


async def shoot(tour: Tour, sizes: Sequence[m.Size] = ()) -> str | None:
    """Send the camera's path, and render the artist's objects along it, at the scene's size and at `sizes`.

    This comes before the cut, since a shot that shows any of them needs a label. Return the name of the path to play.
    """
    require_even_size(tour)
    filepaths.find_again(tour)
    if not tour.trained:
        return None
    if tour.scene.camera and tour.scene.camera.get(OURS) == stops.STOP and not variations.is_overruled(tour):
        variations.activate(tour)
    path = await animation.evaluate_camera(tour)
    if animation.is_untouched(tour.scene.camera) and not variations.is_overruled(tour):
        raise TourError("The active camera is the one of a new file. Press Plan Path, or place a camera of your own.")
    await documents.sync(tour)
    if not (name := await inherited.unchanged_path(tour, path)):
        await link.ask(m.WritePath(str(tour.project), name := PATH, path))
    if name == PATH and path.cuts and tour.settings.inbetweens:
        await link.run("bridge", project=tour.project, name=PATH, device=preferences().device)
    for size in dict.fromkeys([tour.size, *sizes]):
        if count := await staging.render(tour, name, size):
            tasks.note(f"Rendered your objects in {count} frames of {size[0]} x {size[1]}")
    return name


async def cut(tour: Tour, path: str | None, *, afresh: bool = False) -> Cut:
    """Make the project's tour.json what the artist wants. `afresh` takes no notice of changes to the strips."""
    project = tour.project
    narration.sync_summary(tour)
    # New words are timed for the film as it was, and the backend moves them along with their rooms.
    if (changes := set() if afresh else narration.changes(tour)) == {"words"}:
        await _speak(tour)
    tasks.report("Editing the film")
    await documents.sync(tour)
    if path:
        inherited.keep_storyboard(tour, path)
    while True:
        # A path has its own size and rate.
        wishes = None if path else {"size": tour.size, "fps": tour.fps}
        timeline = await link.run("edit", project=project, name=path, uncut=True, wishes=wishes)
        # A setting that the artist changed meanwhile outdates that edit.
        if not await documents.sync(tour):
            break
    made = Cut.of(None if afresh else tour.settings.film, timeline)
    if entries := made.entries:
        await link.run("recut", project=project, shots=entries)
    elif not made.shown:
        raise TourError("Every shot is muted. Unmute one in the sequencer.")
    if "times" in changes:
        await _speak(tour)
    return made


async def make_media(tour: Tour, size: m.Size) -> dict[str, Any]:
    """Have the shots rendered. The files of earlier builds stay, for an undo or a saved .blend file to go back to."""
    project, film = tour.project, tour.settings.film
    if film and (shown := strips.files(film)):
        if shown in _earlier_files:
            _earlier_files.remove(shown)
        _earlier_files.append(shown)
    kept = {file.relative_to(project).as_posix() for file in chain(*_earlier_files) if file.is_relative_to(project)}
    return await link.run("media", project=project, size=size, keep=sorted(kept), device=preferences().device)


async def lay(tour: Tour, path: str | None, *, afresh: bool = False) -> Cut:
    """Cut the film, have its shots rendered, and make the strips match."""
    made, media = await cut(tour, path, afresh=afresh), await make_media(tour, tour.size)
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
    narration.tell_of_unused(tour, script)
    _tell_of_blank_frames(tour, made)
    wanted = list(layers.wanted(project, media, script["cues"]))
    await layers.lay(tour, wanted, project / media["font"] if media["font"] else None)
    await tasks.breathe()
    narration.mark_chapters(tour, _chapters(media, script))
    narration.sync_summary(tour)
    film = tour.film
    if strips.memory(film).get("end", film.frame_end) == film.frame_end:
        film.frame_end = strips.last_frame(film)
        strips.remember(film, end=film.frame_end)
    return made


def _tell_of_blank_frames(tour: Tour, made: Cut) -> None:
    """By the size of their files, since opening each would take longer than the rest of a build."""
    walks = [piece for piece in made.shown if made.shots[piece.id]["path"] == PATH]
    numbers = sorted({number for piece in walks for number in range(max(piece.start, 0), piece.end)})
    folder, least = tour.project / "shots" / PATH, _BLANK_BYTES * math.prod(tour.size)
    if blank := [n for n in numbers if (file := folder / f"{n:05d}.png").exists() and file.stat().st_size < least]:
        tasks.note(
            f"The camera sees next to nothing of the home in {len(blank)} frames, from frame "
            f"{tour.frames[0] + blank[0]}. Turn it to what the photos show"
        )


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
