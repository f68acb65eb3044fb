"""The jobs that take in photos and clips, with or without making a scene, and reading a scene."""

from pathlib import Path

from roomreel.capture import gather as gather_stage
from roomreel.capture.gather import AlbumSummary
from roomreel.core.jobs import checked
from roomreel.core.limits import Location
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.presets import PRESETS, PresetName
from roomreel.scene import stage as scene_stage
from roomreel.scene.model import Scene
from roomreel.scene.stage import Masks, SceneSummary


@checked
def reconstruct(
    source: Location,
    project: Location,
    *,
    preset: PresetName = "standard",
    known_distance: str | None = None,
    masks: Masks = "auto",
    progress: Progress = SILENT,
) -> SceneSummary:
    """Place the photos, video frames or model of `source`, and write `photos/` and `scene/`. Creates the project.

    `known_distance` sets the scale, as in "ceiling=2.6". `masks` says which people and vehicles to leave out.
    """
    return scene_stage.reconstruct(
        Path(source),
        Path(project),
        photo_size=PRESETS[preset].photo_size,
        known_distance=known_distance,
        masks=masks,
        progress=progress,
    )


@checked
def gather(
    source: Location, project: Location, *, preset: PresetName = "standard", progress: Progress = SILENT
) -> AlbumSummary:
    """Take in any photos and clips, even one, without placing them. Creates the project."""
    return gather_stage.gather(Path(source), Path(project), PRESETS[preset].photo_size, progress)


@checked
def read_scene(project: Location) -> Scene:
    return Scene.from_project(Project.open(Path(project)))
