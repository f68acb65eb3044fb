"""The jobs that run every stage."""

from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import FilmSize, Location
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.edit.stage import FilmSummary
from roomreel.inbetween.bridges import Bridges
from roomreel.inbetween.gap import Generator
from roomreel.inbetween.generators import Recipe
from roomreel.paths.stage import PathSummary
from roomreel.pipeline.films import edit, encode
from roomreel.pipeline.inbetweens import bridge
from roomreel.pipeline.paths import path
from roomreel.pipeline.scenes import reconstruct
from roomreel.pipeline.splats import import_splats, splat
from roomreel.presets import PRESETS, PresetName
from roomreel.scene.stage import Masks, SceneSummary
from roomreel.splats.device import Device
from roomreel.splats.exchange import ImportSummary, current_splats, imported
from roomreel.splats.formats.choice import read_splats
from roomreel.splats.stage import SplatSummary

SAMPLE_PHOTOS = Path(__file__).parents[1] / "sample" / "photos"


class TourSummary(FilmSummary):
    scene: SceneSummary
    splats: SplatSummary | ImportSummary
    path: PathSummary
    inbetweens: Bridges


@checked
def tour(
    source: Location,
    project: Location,
    *,
    preset: PresetName = "standard",
    size: FilmSize | None = None,
    known_distance: str | None = None,
    masks: Masks = "auto",
    generator: Generator = "guide",
    splats: Location | None = None,
    transform: Path | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> TourSummary:
    """Every stage, from photos to `tour.mp4`.

    `splats` is a file to use in place of training, with `transform` as for `import_splats`. Later tours keep it.
    `generator` makes the in-betweens across cuts.
    """
    Recipe(generator, device=device).check()
    if splats:
        read_splats(Path(splats))  # A fault in it should not have to wait for the reconstruction.
    elif transform:
        raise RoomreelError(f"{transform} says where imported splats lie. Name those too, with --splats FILE.")
    scene = reconstruct(source, project, preset=preset, known_distance=known_distance, masks=masks, progress=progress)
    with (opened := Project.open(Path(project))).exclusive():
        made: SplatSummary | ImportSummary
        if splats:
            made = import_splats(project, splats, transform=transform, progress=progress)
        elif earlier := imported(opened):
            current_splats(opened)
            progress.note(f"Keeping the splats imported from {earlier.source}. 'roomreel splat' trains new ones")
            made = earlier
        else:
            made = splat(project, preset=preset, device=device, progress=progress)
        planned = path(project, size=size or PRESETS[preset].film_size, progress=progress)
        bridges = bridge(project, generator=generator, device=device, progress=progress)
        edit(project, progress=progress)
        film = encode(project, device=device, progress=progress)
    return TourSummary(**film.model_dump(), scene=scene, splats=made, path=planned, inbetweens=bridges)


@checked
def demo(
    project: Location = "demo",
    *,
    preset: PresetName = "draft",
    size: FilmSize | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> TourSummary:
    """`tour` on the embedded sample, a synthetic home."""
    return tour(SAMPLE_PHOTOS, project, preset=preset, size=size, device=device, progress=progress)
