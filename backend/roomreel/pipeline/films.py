"""The jobs that edit and encode the film."""

from pathlib import Path

from roomreel.core.jobs import checked
from roomreel.core.limits import Location, Name
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.stage import FilmSummary, build_timeline, encode_film
from roomreel.edit.timeline import Timeline
from roomreel.paths.camera_path import CameraPath
from roomreel.splats.device import Device


@checked
def edit(project: Location, *, name: Name = "tour", progress: Progress = SILENT) -> Timeline:
    """Write `tour.json` from the shots of the path `name`."""
    opened = Project.open(Path(project))
    with opened.exclusive():
        return build_timeline(opened, name, CameraPath.from_project(opened, name), progress)


@checked
def encode(project: Location, *, device: Device = "auto", progress: Progress = SILENT) -> FilmSummary:
    """Make `tour.mp4` from `tour.json`, rendering the frames that it lacks."""
    opened = Project.open(Path(project))
    opened.require(opened.timeline, "edit")
    with opened.exclusive():
        return encode_film(opened, device, progress)
