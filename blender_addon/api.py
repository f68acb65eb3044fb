"""Everything that the sidebar does, for scripts.

Each step takes a scene (the current one by default), reads that scene's `roomreel` settings, and returns a `Task`.
In background mode the task has finished by then, and a failure raises `TourError` or `BackendError`. With a window
it runs on, and `task.done` tells when `task.result()` is ready.
"""

from collections.abc import Callable
from pathlib import Path

import bpy
from bpy.types import Object, Scene

from roomreel_protocol import messages as m
from roomreel_protocol.errors import BackendError

from . import animation, backend, film, home, sequencer, tasks
from .errors import TourError
from .properties import preferences
from .tasks import Task, cancel
from .timeline import Timeline
from .tour import Tour

__all__ = [
    "BackendError",
    "Task",
    "TourError",
    "cancel",
    "import_project",
    "load_edit",
    "make_tour",
    "match_photo",
    "plan_path",
    "preferences",
    "reconstruct",
    "render_film",
    "render_shots",
    "stop_backend",
    "train",
]

_PLANNED, _EVALUATED = "blender-plan", "blender"
"""Names of paths in the project, apart from the command line's "tour"."""


class Step:
    """Turns a coroutine function into a function that starts it as a task."""

    def __init__(self, work: Callable[[Tour], tasks.Work]) -> None:
        self.work = work
        self.title = work.__name__.replace("_", " ").title()
        self.__doc__ = work.__doc__

    def __call__(self, scene: Scene | None = None) -> Task:
        return tasks.start(self.title, self.work(Tour.from_scene(scene or bpy.context.scene)))


@Step
async def reconstruct(tour: Tour) -> dict[str, object]:
    """Work out where each photo was taken, and import the home's points and cameras."""
    summary = await backend.run("reconstruct", source=tour.source, project=tour.project, preset=tour.settings.preset)
    await import_project.work(tour)
    return summary


@Step
async def import_project(tour: Tour) -> None:
    """Import the points and cameras of a project that is already reconstructed."""
    home.import_home(tour, await backend.ask(m.ReadScene(str(tour.project))))


@Step
async def train(tour: Tour) -> dict[str, object]:
    """Train the Gaussian splats that the shots are rendered from."""
    preset, seconds = tour.settings.preset, tour.settings.training_seconds or None
    return await backend.run("splat", project=tour.project, preset=preset, seconds=seconds, device=preferences().device)


@Step
async def plan_path(tour: Tour) -> Object:
    """Plan a walk through the home, as a new animated camera that becomes the active one."""
    project, seconds = tour.project, tour.settings.tour_seconds or None
    await backend.run("path", project=project, name=_PLANNED, seconds=seconds, fps=tour.fps, size=tour.size)
    return animation.add_camera(tour, await backend.ask(m.ReadPath(str(project), _PLANNED)))


@Step
async def render_shots(tour: Tour) -> dict[str, object]:
    """Render what the active camera sees, and lay it in the sequencer. Only changed frames are rendered again."""
    _require_even_size(tour)
    project = tour.project
    await backend.ask(m.WritePath(str(project), _EVALUATED, await animation.evaluate_camera(tour)))
    summary = await backend.run("render", project=project, name=_EVALUATED, device=preferences().device)
    await backend.run("edit", project=project, name=_EVALUATED)
    await load_edit.work(tour)
    return summary


@Step
async def load_edit(tour: Tour) -> Scene:
    """Lay the project's tour.json in the sequencer, keeping your own strips and the trims of unchanged shots."""
    return sequencer.play(tour, Timeline.from_project(tour.project))


@Step
async def render_film(tour: Tour) -> Path:
    """Render the sequencer to the film's file."""
    file = await film.render(tour)
    tasks.note(f"The film is {file}")
    return file


@Step
async def make_tour(tour: Tour) -> Path:
    """Go from the photos to the film. Finished work is skipped, and a tour camera that exists is kept."""
    _require_even_size(tour)
    await reconstruct.work(tour)
    await train.work(tour)
    if not tour.has(tour.settings.camera):
        await plan_path.work(tour)
    await render_shots.work(tour)
    file: Path = await render_film.work(tour)
    return file


def match_photo(camera: Object, scene: Scene | None = None) -> None:
    """Make this photo's camera the active one, and give the scene the photo's resolution and pixel aspect."""
    home.match_photo(Tour.from_scene(scene or bpy.context.scene), camera)


def stop_backend() -> None:
    """Cancel any work, and end the backend if Blender started it, which frees its memory."""
    cancel()
    backend.stop()


def _require_even_size(tour: Tour) -> None:
    width, height = tour.size
    if width % 2 or height % 2:
        raise TourError(f"H.264 needs an even width and height, not {width} x {height}. Change the scene's resolution.")
