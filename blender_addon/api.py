"""Everything that the sidebar does, for scripts.

Each function takes a `scene` (the current one by default) and reads that scene's `roomreel` settings. A step returns a
`Task`. In background mode the task has finished by then, and a failure raises `TourError` or `BackendError`. With a
window it runs on, and `task.done` tells when `task.result()` is ready.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene
from mathutils import Matrix, Vector

from roomreel_protocol import messages as m
from roomreel_protocol.errors import BackendError, RequestFailed

from . import tasks
from .backend import installer, link
from .compat import Strip
from .errors import TourError
from .filepaths import OURS
from .film import building, delivery, documents, inherited, storyboard, strips
from .scene import animation, home, privacy, splats, staging, stops, variations
from .tasks import Task, cancel
from .tour import Tour, absolute, preferences
from .viewport import views

__all__ = [
    "BackendError", "Task", "TourError", "add_blur_box", "add_inbetween", "add_objects", "add_photo_shot", "add_stop",
    "build_film", "build_home", "cancel", "check_backend", "deliver", "free_memory", "import_project",
    "install_backend", "load_brand_kit", "load_splats", "make_tour", "match_photo", "move_line", "move_stop", "narrate",
    "plan_path", "plan_stretch", "plan_variation", "preferences", "preview", "remove_stop", "remove_variation",
    "reset_film", "set_branded", "speak_again", "stop_backend",
]  # fmt: skip

_PLANNED = "blender-plan"
"""The name in the project of the path that was planned last."""


class Step:
    """Turns a coroutine function into a function that starts it as a task."""

    def __init__(self, work: Callable[..., tasks.Work]) -> None:
        self.work = work
        self.title = work.__name__.replace("_", " ").title()
        self.__doc__ = work.__doc__

    def __call__(self, *arguments: Any, scene: Scene | None = None, **options: Any) -> Task:
        return tasks.start(self.title, self.work(_tour(scene), *arguments, **options))


def _tour(scene: Scene | None) -> Tour:
    return Tour.from_scene(scene or bpy.context.scene)


# The backend


@Step
async def install_backend(tour: Tour) -> dict[str, Any]:
    """Download the backend's libraries, and install it into an environment of its own."""
    link.stop()
    await installer.install(preferences().torch_index)
    preferences().command = ""
    checkup: dict[str, Any] = await check_backend.work(tour)
    return checkup


@Step
async def check_backend(tour: Tour) -> dict[str, Any]:
    """Start the backend, and ask what it will run on."""
    link.checkup = checkup = await link.run("doctor")
    return checkup


@Step
async def free_memory(tour: Tour) -> None:
    """Have the backend unload the splats and its models. It loads them again when they are needed."""
    if link.connected():
        await link.ask(m.FreeMemory())


def stop_backend() -> None:
    """Cancel any work, and end the backend if Blender started it."""
    cancel()
    link.stop()


# Capture


@Step
async def build_home(tour: Tour) -> None:
    """Work out where each photo was taken, and make the 3D home that the camera moves through."""
    settings, places = tour.settings, {"source": tour.source, "project": tour.project, "preset": tour.settings.preset}
    own = absolute(settings.splat_file) if settings.splat_file else None
    options = {"splats": own, "seconds": settings.training_seconds or None, "device": preferences().device}
    tasks.report("Reading the photos")
    # By itself first, so that there is something to look at while the splats are made.
    try:
        await link.run("reconstruct", **places)
    except RequestFailed as error:
        if error.kind != "apart" or own:
            raise
        await link.run("gather", **places)
        tasks.note(f"The film shows your photos and clips as they are. {error}")
        return
    await _import_home(tour)
    await documents.sync(tour)
    tasks.keep()
    await link.run("prepare", plan=False, **places, **options)


@Step
async def import_project(tour: Tour) -> None:
    """Bring in a project that exists already: its points, its cameras, its path and its storyboard."""
    if not ((project := tour.project) / "project.json").is_file():
        raise TourError(f"There is no project in {project}. Choose a project's folder, or photos for Build Home.")
    is_new = not tour.settings.lines
    if (project / "scene" / "sparse").exists() or not (project / "album").exists():
        is_new = await _import_home(tour) or animation.is_untouched(tour.scene.camera)
        is_new &= not variations.current(tour)
    await documents.sync(tour)
    if is_new:
        await inherited.adopt(tour)


def load_splats(*, scene: Scene | None = None) -> Object:
    """Add the splats as an object of Blender's own, or bring it up to date. It takes the place of the points."""
    return splats.load(_tour(scene))


def match_photo(camera: Object, *, scene: Scene | None = None) -> None:
    """Make this photo's camera the active one, and give the scene the photo's resolution and pixel aspect."""
    home.match_photo(_tour(scene), camera)


@Step
async def preview(tour: Tour) -> m.Array:
    """The backend's picture through the active camera at the playhead, as rows of sRGB bytes from the top."""
    tour.scene.frame_set(tour.scene.frame_current)
    _, pose, lens = animation.current_view(tour)
    camera = m.Camera(pose, lens.pinhole(tour.size, tour.pixel_aspect), tour.size)
    return (await link.ask(m.Preview(str(tour.project), camera, preferences().device))).pixels


# Path


def add_stop(view: Object | Matrix, *, hold: float = 0, scene: Scene | None = None) -> Object:
    """Add a stop after the active one: at a photo's camera, or at a camera's matrix in the world."""
    tour = _tour(scene)
    camera = stops.add_photo(tour, view) if isinstance(view, Object) else stops.add_view(tour, view)
    stops.entry(tour, tour.settings.stop_index).hold = hold
    return camera


def move_stop(index: int, to: int, *, scene: Scene | None = None) -> None:
    """Visit this stop earlier or later."""
    stops.move(_tour(scene), index, to)


def remove_stop(index: int, *, scene: Scene | None = None) -> None:
    """Remove this stop and its object. With no stops left, the planner chooses them again."""
    stops.remove(_tour(scene), index)


@Step
async def plan_path(tour: Tour, seed: int = 0) -> Object:
    """Plan a walk through the stops, as a new animated camera. With no stops, they are chosen too."""
    summary, path = await _plan(tour, seed)
    camera = await variations.add(tour, path, summary["photos"], seed)
    views.fit_timelines(tour)
    return camera


@Step
async def plan_variation(tour: Tour) -> Object:
    """Plan another way through the same stops, to compare with the ones that you have."""
    return await plan_path.work(tour, 1 + max((variation.seed for variation in tour.settings.variations), default=0))


@Step
async def plan_stretch(tour: Tour, index: int | None = None, seed: int | None = None) -> range:
    """Plan anew from the stop before the active one to the stop after it. The rest of the camera's keys stay."""
    camera, listed = variations.required(tour), stops.listed(tour)
    stop = stops.entry(tour, tour.settings.stop_index if index is None else index)
    if stop not in listed or len(listed) < 2:
        raise TourError("A stretch needs the active stop and another. Choose a stop whose object still exists.")
    number, tries, asked = listed.index(stop), camera.get("stretches", 0), (camera.session_uid, stops.for_planner(tour))
    # Asking again gives another way.
    camera["stretches"] = tries + 1
    _, path = await _plan(tour, tries if seed is None else seed)
    if (variations.required(tour).session_uid, stops.for_planner(tour)) != asked:
        raise TourError("The stops or the variation changed meanwhile, so no key was touched. Plan the stretch again.")
    return await variations.splice(tour, path, number)


def remove_variation(index: int, *, scene: Scene | None = None) -> None:
    """Remove this variation, with its camera and curve."""
    variations.remove(_tour(scene), index)


# Storyboard


@Step
async def build_film(tour: Tour) -> Scene:
    """Render the shots that have changed, and lay the film out in the sequencer. Your trims and strips stay."""
    await building.lay(tour, await building.shoot(tour))
    return tour.film


@Step
async def reset_film(tour: Tour) -> Scene:
    """Lay the film out as the storyboard has it, dropping your changes to its strips. Your own strips stay."""
    await building.lay(tour, await building.shoot(tour), afresh=True)
    return tour.film


def move_line(index: int, to: int, *, scene: Scene | None = None) -> None:
    """Show this shot earlier or later."""
    storyboard.move(_tour(scene), index, to)


def add_photo_shot(photo: Object | Path | str, *, scene: Scene | None = None) -> None:
    """Add a slow move over a photo to the storyboard, after the active shot."""
    storyboard.add_line(_tour(scene), {"photo": storyboard.photo_of(photo)})


@Step
async def add_inbetween(tour: Tour, photos: Sequence[Object | Strip | Path | str], light: int = 0) -> Scene:
    """Add a shot that moves the camera through 2 to 5 photos, in the light of one of them."""
    names = list(map(storyboard.photo_of, photos))
    if not 2 <= len(names) <= 5 or not 0 <= light < len(names):
        raise TourError(f"An in-between needs 2 to 5 photos, and the light of one of them. You chose {len(names)}.")
    if not tour.settings.lines:
        await building.cut(tour, await building.shoot(tour))
    storyboard.add_line(tour, {"between": names, "light": names[light]}, after=names[0])
    return await build_film.work(tour)


def add_objects(objects: Iterable[Object], *, scene: Scene | None = None) -> None:
    """Show these objects in the film, hidden by whatever stands before them in the home."""
    staging.add(_tour(scene), objects)


def add_blur_box(
    location: Sequence[float], size: Sequence[float] = (0.5,) * 3, *, scene: Scene | None = None
) -> Object:
    """Add a box whose contents are blurred in every shot and photo that is delivered."""
    tour = _tour(scene)
    tour.scene.view_layers[0].update()
    return privacy.add_box(tour, "Blur Box", tour.root.matrix_world.inverted_safe() @ Vector(location), size)


# Narrate


@Step
async def narrate(tour: Tour) -> Scene:
    """Write the narration and the listing's summary from what the rooms show, and speak it."""
    await _narrate(tour, path := await building.shoot(tour))
    await building.lay(tour, path)
    return tour.film


@Step
async def speak_again(tour: Tour) -> Scene:
    """Speak the captions as you have edited them, here or in the sequencer."""
    return await build_film.work(tour)


# Deliver


def load_brand_kit(file: Path | str, *, scene: Scene | None = None) -> None:
    """Take the brand kit of another project, or one saved by itself."""
    documents.load_kit(_tour(scene), absolute(str(file)))


def set_branded(chosen: Iterable[Strip], branded: bool = True) -> None:
    """Leave these strips of yours out of the unbranded cut, or put them back in it."""
    for strip in chosen:
        strip[strips.BRANDED] = branded


@Step
async def deliver(tour: Tour) -> list[Path]:
    """Bring the sequencer up to date, and render it in each chosen shape and cut."""
    delivery.check(tour)
    path = await building.shoot(tour, sizes := delivery.sizes(tour))
    return await _deliver(tour, path, sizes)


@Step
async def make_tour(tour: Tour) -> list[Path]:
    """Go from the photos to the delivered film. Finished work is skipped, and what you have directed is kept."""
    delivery.check(tour)
    tasks.begin_step("1 of 5: Capture")
    if tour.settings.source or not (tour.settings.project and (tour.project / "project.json").exists()):
        await build_home.work(tour)
    else:
        await import_project.work(tour)
        if tour.has(tour.settings.root) and not tour.trained:
            await link.run("splat", project=tour.project, preset=tour.settings.preset, device=preferences().device)
    tasks.begin_step("2 of 5: Path")
    if tour.trained and not variations.is_overruled(tour):
        variations.activate(tour) if variations.current(tour) else await plan_path.work(tour)
    tasks.begin_step("3 of 5: Storyboard")
    delivery.check(tour)
    path = await building.shoot(tour, sizes := delivery.sizes(tour))
    if tour.settings.narrate:
        tasks.begin_step("4 of 5: Narrate")
        await _narrate(tour, path)
    tasks.begin_step("5 of 5: Deliver")
    return await _deliver(tour, path, sizes)


async def _import_home(tour: Tour) -> bool:
    """Return whether the scene had no home, or another."""
    tasks.report("Reading the project")
    found = await link.ask(m.ReadScene(str(tour.project)))
    before = tour.root.get(OURS) if tour.has(tour.settings.root) else None
    if before is None:
        documents.forget_boxes(tour)
    await home.import_home(tour, found)
    staging.prepare(tour)
    if before is None:
        views.welcome(tour)
    elif before != tour.root[OURS]:
        stops.forget_chosen(tour)
    return bool(before != tour.root[OURS])


async def _plan(tour: Tour, seed: int) -> tuple[dict[str, Any], m.CameraPath]:
    tasks.report("Planning the path")
    project, _ = tour.project, tour.root
    wishes = {"stops": stops.for_planner(tour), "seed": seed or None, "seconds": tour.settings.tour_seconds or None}
    summary = await link.run("path", project=project, name=_PLANNED, fps=tour.fps, size=tour.size, **wishes)
    return summary, await link.ask(m.ReadPath(str(project), _PLANNED))


async def _narrate(tour: Tour, path: str | None) -> None:
    """The edit may change meanwhile, so the film must be cut again afterwards."""
    await building.cut(tour, path)
    facts = tour.settings.facts
    await link.run(
        "narrate", project=tour.project, facts=absolute(facts) if facts else None, device=preferences().device
    )


async def _deliver(tour: Tour, path: str | None, sizes: Sequence[m.Size]) -> list[Path]:
    made = await building.lay(tour, path)
    tasks.keep()
    files = await delivery.deliver(tour, made, sizes)
    tasks.note(f"Delivered {', '.join(file.name for file in files)} to {delivery.folder(tour)}")
    return files
