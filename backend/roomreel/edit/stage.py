"""The stages from a camera path to `tour.json`, and from that to `tour.mp4`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document, value_hash, write_document
from roomreel.core.images import read_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.h264 import write_h264
from roomreel.edit.timeline import Timeline
from roomreel.inbetween.bridges import read_bridges
from roomreel.paths.camera_path import CameraPath
from roomreel.splats.device import Device
from roomreel.splats.exchange import current_splats
from roomreel.splats.frames import IN_FLIGHT, open_studio


class FilmSummary(BaseModel):
    film: str
    frames: int
    seconds: float


def build_timeline(project: Project, name: str, path: CameraPath, progress: Progress) -> Timeline:
    """Write `tour.json` for the path `name`, and return it as it stands, with any edits of the user's."""
    fresh = _fresh_timeline(project, name, path)

    def work(_: str) -> Timeline:
        write_document(project.timeline, fresh)
        return fresh

    # Not the path's file: trims outlive a change that moves no cut.
    settings = fresh.model_dump(mode="json", exclude_none=True)
    project.run_stage(
        "edit", work, Timeline, settings=settings, inputs=[], outputs=[project.timeline], progress=progress
    )
    return read_document(project.timeline, Timeline)


def encode_film(project: Project, device: Device, progress: Progress) -> FilmSummary:
    """Play `tour.json` into `tour.mp4`. Frames that are missing or out of date are rendered on the way."""
    path_named = cache(partial(CameraPath.from_project, project))
    timeline = _current_timeline(project, path_named, progress)
    used: dict[str, set[int]] = {}
    between = _inbetween_files(project, timeline)
    for shot in (shot for shot in timeline.shots if shot.kind == "reconstructed"):
        if shot.end > (length := len(path_named(shot.path))):
            raise RoomreelError(
                f"{project.timeline} plays past the {length} frames of '{shot.path}'. Lower that 'end'."
            )
        used.setdefault(shot.path, set()).update(range(shot.start, shot.end))

    def start(name: str, frame: int) -> Callable[[], Pixels]:
        file = between.get((name, frame))
        return partial(read_image, file, timeline.size) if file else reels[name].picture(frame)

    def work(_: str) -> FilmSummary:
        task = "Rendering the film" if any(reel.missing for reel in reels.values()) else "Encoding the film"
        pictures = _pictures(progress.track(task, timeline.layers(), timeline.frames), start)
        write_h264(project.film, pictures, timeline.size, timeline.fps)
        return FilmSummary(
            film=project.relative(project.film), frames=timeline.frames, seconds=timeline.frames / timeline.fps
        )

    with open_studio(current_splats(project), device, progress) as studio:
        reels = {
            name: studio.reel(project.shot(name), path_named(name).cameras(timeline.size), frames)
            for name, frames in used.items()
        }
        versions = [reels[name].colour.version(frame) for name in used for frame in sorted(used[name])]
        summary = project.run_stage(
            "encode",
            work,
            FilmSummary,
            settings={"frames": value_hash(versions)},
            inputs=[project.timeline, *between.values()],
            outputs=[project.film],
            progress=progress,
        )
        for reel in reels.values():
            reel.complete(progress)  # Frames that were deleted since a film that is still up to date.
    return summary


def _fresh_timeline(project: Project, name: str, path: CameraPath) -> Timeline:
    return Timeline.from_path(name, path, read_bridges(project, name, path))


def _inbetween_files(project: Project, timeline: Timeline) -> dict[tuple[str, int], Path]:
    shots = (shot for shot in timeline.shots if shot.kind == "inbetween")
    files = {(s.path, n): project.shot(s.path) / f"{n:05d}.png" for s in shots for n in range(s.start, s.end)}
    if missing := next((file for file in files.values() if not file.exists()), None):
        raise RoomreelError(
            f"{project.timeline} plays {missing}, which does not exist. Delete that folder and run 'roomreel bridge'."
        )
    return files


def _current_timeline(project: Project, path_named: Callable[[str], CameraPath], progress: Progress) -> Timeline:
    """`tour.json`, rebuilt first if the path that it was built from has other shots now, or another rate or size."""
    timeline = read_document(project.timeline, Timeline)
    if built := project.last_settings("edit"):
        made = Timeline.model_validate(built)
        name = made.shots[0].path
        if any(shot.path == name for shot in timeline.shots) and made != _fresh_timeline(
            project, name, path_named(name)
        ):
            timeline = build_timeline(project, name, path_named(name), progress)
    if timeline.size[0] % 2 or timeline.size[1] % 2:
        raise RoomreelError(f"{project.timeline} has an odd width or height, which H.264 cannot hold. Make both even.")
    return timeline


def _pictures(
    film: Iterable[list[tuple[str, int, float]]], start: Callable[[str, int], Callable[[], Pixels]]
) -> Iterator[Pixels]:
    """The film's frames from their layers. A few are started ahead, so that their files are read meanwhile."""
    ahead: deque[list[tuple[Callable[[], Pixels], float]]] = deque()
    for layers in film:
        ahead.append([(start(name, frame), weight) for name, frame, weight in layers])
        if len(ahead) > IN_FLIGHT:
            yield _mixed(ahead.popleft())
    yield from map(_mixed, ahead)


def _mixed(layers: list[tuple[Callable[[], Pixels], float]]) -> Pixels:
    first, *second = (picture() for picture, _ in layers)
    return np.asarray(cv2.addWeighted(first, layers[0][1], second[0], layers[1][1], 0)) if second else first
