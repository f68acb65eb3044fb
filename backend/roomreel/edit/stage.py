"""The stages from a camera path to `tour.json`, and from that to `tour.mp4`."""

import cv2
import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document, write_document
from roomreel.core.images import read_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.h264 import write_h264
from roomreel.edit.timeline import Timeline
from roomreel.paths.camera_path import CameraPath
from roomreel.splats.device import Device
from roomreel.splats.frames import frame_file, render_frames


class FilmSummary(BaseModel):
    film: str
    frames: int
    seconds: float


def build_timeline(project: Project, name: str, progress: Progress) -> Timeline:
    """Write `tour.json` for the path `name`, and return it as it stands, with any edits of the user's."""
    fresh = Timeline.from_path(name, CameraPath.from_project(project, name))

    def work(_: str) -> Timeline:
        write_document(project.timeline, fresh)
        return fresh

    settings = fresh.model_dump(mode="json")  # Not the path's file: trims outlive a change that moves no cut.
    project.run_stage(
        "edit", work, Timeline, settings=settings, inputs=[], outputs=[project.timeline], progress=progress
    )
    return read_document(project.timeline, Timeline)


def encode_film(project: Project, device: Device, progress: Progress) -> FilmSummary:
    """Play `tour.json` into `tour.mp4`, first rendering whichever of its frames are missing or out of date."""
    timeline = read_document(project.timeline, Timeline)
    if built := project.last_settings("edit"):
        made = Timeline.model_validate(built)
        name = made.shots[0].path
        if any(shot.path == name for shot in timeline.shots) and made != Timeline.from_path(
            name, CameraPath.from_project(project, name)
        ):
            timeline = build_timeline(project, name, progress)  # The path has other shots, or another rate or size.
    if timeline.size[0] % 2 or timeline.size[1] % 2:
        raise RoomreelError(f"{project.timeline} has an odd width or height, which H.264 cannot hold. Make both even.")
    used: dict[str, set[int]] = {}
    for shot in timeline.shots:
        used.setdefault(shot.path, set()).update(range(shot.start, shot.end))
    for name, frames in used.items():
        path = CameraPath.from_project(project, name)
        if max(frames) >= len(path):
            raise RoomreelError(f"{project.timeline} plays past the {len(path)} frames of '{name}'. Lower that 'end'.")
        splats = project.require_current(project.splats, "splat")
        render_frames(splats, path.cameras(timeline.size), sorted(frames), project.shot(name), device, progress)

    def picture(layers: list[tuple[str, int, float]]) -> Pixels:
        first, *second = (read_image(frame_file(project.shot(name), frame), timeline.size) for name, frame, _ in layers)
        return np.asarray(cv2.addWeighted(first, layers[0][2], second[0], layers[1][2], 0)) if second else first

    def work(_: str) -> FilmSummary:
        pictures = map(picture, progress.track("Encoding the film", timeline.layers(), timeline.frames))
        write_h264(project.film, pictures, timeline.size, timeline.fps)
        return FilmSummary(
            film=project.relative(project.film), frames=timeline.frames, seconds=timeline.frames / timeline.fps
        )

    return project.run_stage(
        "encode",
        work,
        FilmSummary,
        settings={},
        inputs=[project.timeline, *(frame_file(project.shot(name), n) for name in used for n in sorted(used[name]))],
        outputs=[project.film],
        progress=progress,
    )
