"""The jobs that edit, encode and deliver the film."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from roomreel.core.errors import RoomreelError
from roomreel.core.files import write_document
from roomreel.core.jobs import checked
from roomreel.core.limits import FilmSize, Inner, Location, Name
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit import stage
from roomreel.edit.delivery import export as delivery
from roomreel.edit.delivery.export import CutName, Delivery, Shape
from roomreel.edit.delivery.film import FilmSummary, encode_film
from roomreel.edit.delivery.media import Media, make_media
from roomreel.edit.delivery.otio import require_otio
from roomreel.edit.delivery.video import Codec
from roomreel.edit.graphics.brand import Brand, brand_file
from roomreel.edit.material import Material
from roomreel.edit.privacy.wishes import Privacy, privacy_file
from roomreel.edit.recut import Placement
from roomreel.edit.recut import recut as recut_timeline
from roomreel.edit.settings import Settings, Wishes, choose_path, save_brand, save_storyboard
from roomreel.edit.story.board import Storyboard
from roomreel.edit.timeline import Timeline
from roomreel.paths.camera_path import CameraPath
from roomreel.pipeline.narration import retime
from roomreel.splats.device import Device
from roomreel.splats.exchange import current_splats


@checked
def edit(
    project: Location,
    *,
    name: Name | None = None,
    wishes: Wishes | None = None,
    uncut: bool = False,
    progress: Progress = SILENT,
) -> Timeline:
    """Bring `storyboard.json` and `tour.json` up to date with whatever the project holds. No frame is rendered.

    `name` is the path to play from now on. `uncut` goes back to the storyboard's edit from one made in `tour.json`.
    """
    with (opened := Project.open(Path(project))).exclusive():
        if name:
            CameraPath.from_project(opened, name)
            current_splats(opened)
            choose_path(opened, name)
        if wishes:
            wishes.save(opened, progress)
        made = stage.build_timeline(Material(opened, progress), uncut=uncut)
        asked = wishes.model_dump(include={"size", "fps"}, exclude_unset=True, exclude_none=True) if wishes else {}
        if any(getattr(made, key) != value for key, value in asked.items()):
            progress.note("The film keeps the size and rate of its path. Plan that again with 'roomreel path'")
        return made


@checked
def encode(project: Location, *, device: Device = "auto", progress: Progress = SILENT) -> FilmSummary:
    """Make `tour.mp4` from the edit as it now stands, rendering only what has changed."""
    with _current(project, progress) as (material, timeline):
        return encode_film(material, timeline, device)


@checked
def export(
    project: Location,
    output: Location | None = None,
    *,
    shapes: Annotated[list[Shape], Field(min_length=1)] | None = None,
    resolution: Annotated[int, Field(ge=64, le=2160)] = 1080,
    cuts: list[CutName] | None = None,
    codec: Codec = "h264",
    timeline: bool = False,
    films: bool = True,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> Delivery:
    """Write a film for each of `shapes` and `cuts`, with captions and the original photos, into `output`.

    `resolution` is the shorter side. `timeline` adds an OpenTimelineIO timeline of the first shape.
    """
    if not (films or timeline):
        raise RoomreelError("With no films, there is nothing to export. Add --timeline.")
    if timeline:
        require_otio()
    opened = Project.open(Path(project))
    names = delivery.chosen_cuts(opened, cuts) if films else []
    folder = delivery.delivery_folder(opened, Path(output) if output else None)
    sizes = {shape: delivery.size_of(shape, resolution) for shape in shapes or ["16:9"]}
    with _current(project, progress) as (material, edited):
        return delivery.export(material, edited, folder, sizes, names, codec, otio=timeline, device=device)


@checked
def recut(
    project: Location,
    shots: Annotated[list[Placement], Field(min_length=1, max_length=2000)],
    *,
    progress: Progress = SILENT,
) -> Timeline:
    """Write `tour.json` with the storyboard's shots as another editor has trimmed, moved and dropped them."""
    with (opened := Project.open(Path(project))).exclusive():
        return recut_timeline(Material(opened, progress), shots)


@checked
def media(
    project: Location,
    *,
    size: FilmSize | None = None,
    keep: list[Inner] | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> Media:
    """Each shot as a clip with handles and no graphics, and the graphics and sounds as files, in `edit/media/`.

    The files of earlier results are deleted, but for those in `keep`, which an editor may still show.
    """
    with _current(project, progress) as (material, timeline):
        return make_media(material, timeline, size or timeline.size, keep or (), device)


@checked
def read_settings(project: Location, *, progress: Progress = SILENT) -> Settings:
    return Settings.from_project(Project.open(Path(project)))


@checked
def write_settings(
    project: Location,
    *,
    storyboard: Storyboard | None = None,
    privacy: Privacy | None = None,
    brand: Brand | None = None,
    progress: Progress = SILENT,
) -> Settings:
    """Replace those that are given. Files that they name by absolute paths are copied into the project."""
    with (opened := Project.open(Path(project))).exclusive():
        if brand:
            save_brand(opened, brand, brand_file(opened).parent)
        if storyboard:
            save_storyboard(opened, storyboard)
        if privacy:
            write_document(privacy_file(opened), privacy)
        return Settings.from_project(opened)


@contextmanager
def _current(project: Location, progress: Progress) -> Iterator[tuple[Material, Timeline]]:
    """The edit, after any change to the storyboard, the privacy file or the path, and with its narration in time."""
    with (opened := Project.open(Path(project))).exclusive():
        timeline = stage.build_timeline(material := Material(opened, progress))
        retime(material)
        yield material, timeline
