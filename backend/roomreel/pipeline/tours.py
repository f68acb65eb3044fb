"""The jobs that run every stage."""

from pathlib import Path

from pydantic import BaseModel

from roomreel.capture.gather import AlbumSummary
from roomreel.core.errors import MachineFault, NoOverlap, RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.limits import FilmSize, Fps, Location, Seconds
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import MANIFEST, Project
from roomreel.edit.delivery.film import FilmSummary
from roomreel.edit.material import LEAST_PHOTOS, Material
from roomreel.edit.settings import Wishes, choose_path
from roomreel.edit.stage import clips_rate
from roomreel.edit.story.board import Storyboard
from roomreel.edit.story.proposal import MOST_CHOSEN
from roomreel.edit.story.report import shortfalls
from roomreel.edit.story.walks import needs_splats
from roomreel.inbetween.bridges import Bridges
from roomreel.inbetween.gap import Generator
from roomreel.inbetween.generators import Recipe
from roomreel.narration.facts import read_facts
from roomreel.narration.stage import NarrationSummary
from roomreel.paths.stage import PathSummary
from roomreel.pipeline import narration
from roomreel.pipeline.films import encode
from roomreel.pipeline.inbetweens import bridge
from roomreel.pipeline.paths import path
from roomreel.pipeline.provenance import remember_source, require_same_home
from roomreel.pipeline.scenes import gather
from roomreel.pipeline.splats import import_splats, splat
from roomreel.presets import PRESETS, PresetName
from roomreel.scene.advice import HOW_TO_SHOOT
from roomreel.scene.stage import Masks, SceneSummary, reconstruct
from roomreel.splats.device import Device
from roomreel.splats.exchange import ImportSummary, current_splats, imported
from roomreel.splats.formats.choice import check_splats
from roomreel.splats.stage import SplatSummary

SAMPLE_PHOTOS = Path(__file__).parents[1] / "sample" / "photos"


class Preparation(BaseModel):
    """Each part is None if the input did not allow it."""

    scene: SceneSummary | None = None
    splats: SplatSummary | ImportSummary | None = None
    path: PathSummary | None = None
    inbetweens: Bridges | None = None
    advice: str = ""
    """Why there is no path, and what to shoot to get one."""


class TourSummary(Preparation, FilmSummary):
    narration: NarrationSummary | None = None
    lacks: list[str] = []
    """What the film lacks, such as a damaged photo, a room or its voice, whichever run found that."""


@checked
def prepare(
    source: Location,
    project: Location,
    *,
    preset: PresetName = "standard",
    size: FilmSize | None = None,
    fps: Fps | None = None,
    seconds: Seconds | None = None,
    plan: bool = True,
    known_distance: str | None = None,
    masks: Masks = "auto",
    generator: Generator = "guide",
    splats: Location | None = None,
    transform: Path | None = None,
    wishes: Wishes | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> Preparation:
    """Every stage before the edit, as far as the input allows.

    `splats` is a file to use in place of training, with `transform` as for `import_splats`. Later tours keep it.
    `generator` makes the in-betweens across cuts. `seconds` is the time to train for. `wishes` are saved as soon as the
    photos are in. Splats that the film would not show are not trained. Without `plan`, there are splats
    and no path.
    """
    Recipe(generator, device=device).check()
    if splats:
        check_splats(Path(splats))  # A fault in it should not have to wait for the reconstruction.
    elif transform:
        raise RoomreelError(f"{transform} says where imported splats lie. Name those too, with --splats FILE.")
    require_same_home(Path(project), Path(source))
    made = _take_in(source, project, preset, known_distance, masks, bool(splats), progress)
    with (opened := Project.open(Path(project))).exclusive():
        remember_source(opened, Path(source))
        if wishes:
            wishes.save(opened, progress)
        if splats:
            made.splats = import_splats(project, splats, transform=transform, progress=progress)
        elif made.scene and (earlier := imported(opened)):
            current_splats(opened)
            progress.note(f"Keeping the splats imported from {earlier.source}. 'roomreel splat' trains new ones")
            made.splats = earlier
        elif made.scene and (most := made.scene.parts[0].photos) < LEAST_PHOTOS:
            made.advice = f"Only {most} could be placed together, too few for splats. {HOW_TO_SHOOT}"
        material = Material(opened, progress)
        if plan and not made.advice:
            rate = fps or clips_rate(material)
            try:
                made.path = path(project, size=size or PRESETS[preset].film_size, fps=rate, progress=progress)
            except MachineFault:
                raise
            except RoomreelError as cause:
                made.advice = str(cause)
        if made.advice:
            progress.note(_without_a_path(material, made))
        elif plan and not made.splats and not needs_splats(material, "tour"):
            progress.note("Your footage is steady in every room, so no splats are trained. --no-footage shows splats")
        else:
            made.splats = made.splats or splat(
                project, preset=preset, seconds=seconds, device=device, progress=progress
            )
            if plan and Storyboard.from_project(opened).inbetweens:
                made.inbetweens = bridge(project, generator=generator, device=device, progress=progress)
    return made


def _without_a_path(material: Material, made: Preparation) -> str:
    album = AlbumSummary.of(material.album)
    counts = " and ".join(f"{n} {kind}(s)" for n, kind in ((album.photos, "photo"), (album.clips, "clip")) if n)
    why = "They are separate views, so the camera moves across each." if _is_listing(material, made) else made.advice
    return f"Making a film of your {counts}. {why}"


def _is_listing(material: Material, made: Preparation) -> bool:
    """Its photos were never meant to overlap, and are no mistake. A walk that failed is worth shooting again."""
    return not (made.scene or material.album.clips) and len(material.album.pictures) <= MOST_CHOSEN


def _take_in(
    source: Location, project: Location, preset: PresetName, known_distance: str | None, masks: Masks,
    has_splats: bool, progress: Progress,
) -> Preparation:  # fmt: skip
    """With a scene if the pictures allow one. Splats of the user's own must have one, however small."""
    try:
        scene = reconstruct(
            Path(source), Path(project), photo_size=PRESETS[preset].photo_size, known_distance=known_distance,
            masks=masks, least=0 if has_splats else LEAST_PHOTOS, progress=progress,
        )  # fmt: skip
    except NoOverlap as cause:
        if has_splats:
            raise
        gather(source, project, preset=preset, progress=progress)
        return Preparation(advice=str(cause))
    return Preparation(scene=scene)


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
    wishes: Wishes | None = None,
    narrate: bool = True,
    facts: Path | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> TourSummary:
    """From any photos or clips to `tour.mp4`: `prepare`, `edit`, `narrate` and `encode`, with their arguments."""
    (wishes := wishes or Wishes()).check()
    if facts:
        read_facts(facts)  # A fault in it should not have to wait for the splats.
    saved = Storyboard.from_project(Project.open(Path(project))) if Path(project, MANIFEST).exists() else Storyboard()
    # A size of the user's own holds from one tour to the next, and a preset's does not.
    kept = saved.size if saved.size not in (one.film_size for one in PRESETS.values()) else PRESETS[preset].film_size
    size = size or (wishes.size if "size" in wishes.model_fields_set else kept)
    made = prepare(
        source, project, preset=preset, size=size, fps=wishes.fps or saved.fps, known_distance=known_distance,
        masks=masks, generator=generator, splats=splats, transform=transform,
        wishes=wishes.model_copy(update={"size": size}), device=device, progress=progress,
    )  # fmt: skip
    with (opened := Project.open(Path(project))).exclusive():
        choose_path(opened, "tour" if made.path else None)
        spoken = narration.narrate(project, facts=facts, device=device, progress=progress) if narrate else None
        film = encode(project, device=device, progress=progress)
        material = Material(opened, progress)
        lacks = [*shortfalls(material), *(spoken.missing if spoken else ())]
        lacks += [made.advice] if made.advice and not _is_listing(material, made) else []
    return TourSummary(**dict(film), **dict(made), narration=spoken, lacks=lacks)


@checked
def demo(
    project: Location = "demo",
    *,
    preset: PresetName = "draft",
    size: FilmSize | None = None,
    wishes: Wishes | None = None,
    narrate: bool = True,
    facts: Path | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> TourSummary:
    """`tour` on the embedded sample, a synthetic home."""
    return tour(
        SAMPLE_PHOTOS, project, preset=preset, size=size, wishes=wishes, narrate=narrate, facts=facts, device=device,
        progress=progress,
    )  # fmt: skip
