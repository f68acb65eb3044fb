"""In-betweens across the cuts of a project's path, where the splats have no way from one shot to the next.

They are made from the photos nearest to the two ends, and start and stop on the film's own cameras.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from roomreel.capture.masks import read_boxes
from roomreel.core.cameras import Camera
from roomreel.core.files import atomic, content_hash, read_document, value_hash, write_document
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project, Versioned
from roomreel.inbetween.chain import Run
from roomreel.inbetween.gap import Generator
from roomreel.inbetween.generators import Recipe, evenly
from roomreel.inbetween.join import Join, NotJoined, join
from roomreel.inbetween.learned import with_depth
from roomreel.inbetween.move import Move
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.surface import Surface, inside, sample
from roomreel.paths import pace
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.spline import interpolate
from roomreel.scene.model import Scene, View
from roomreel.splats.device import choose_rasteriser
from roomreel.splats.rasteriser import Rasteriser

_RECORD = "bridges.json"
_MOST_ASTRAY = 1.5
"""Calm seconds from a shot's end to its photo. A shot that ends farther from any photo is not bridged."""
USUAL_DEPTH = 3.0
"""Metres to what a photo of a room shows."""


class Bridge(BaseModel):
    cut: int
    """The path's frame that it leads to."""
    start: int
    end: int
    """Its frames in the folder, up to but not including this."""
    generator: Generator
    photos: tuple[str, str]


class Bridges(Versioned):
    made_for: str
    """A hash of the scene, and of the path's rate and its cameras at the cuts."""
    bridges: list[Bridge]
    refused: list[str]


def bridge_shot(name: str) -> str:
    """The folder in `shots/` for the in-betweens of a path."""
    return f"{name[:70]}-between"


def read_bridges(project: Project, name: str, path: CameraPath) -> list[Bridge]:
    """Those that were made for the path as it is now."""
    file = project.shot(bridge_shot(name)) / _RECORD
    made = read_document(file, Bridges) if file.exists() and project.sparse.exists() else None
    return made.bridges if made and made.made_for == _version(project, path) else []


def bridge_cuts(project: Project, name: str, path: CameraPath, recipe: Recipe, progress: Progress) -> Bridges:
    project.require(project.sparse, "reconstruct")
    folder, made = project.shot(bridge_shot(name)), Bridges(made_for=_version(project, path), bridges=[], refused=[])
    if not path.cuts:
        return made

    def work(_: str) -> Bridges:
        with atomic(folder) as draft:
            _make(Scene.from_project(project), path, recipe, draft, made, progress)
            write_document(draft / _RECORD, made)
        return made

    return project.run_stage(
        f"bridge {name}",
        work,
        Bridges,
        settings={"path": made.made_for, "generator": recipe.generator, "seed": recipe.seed},
        inputs=[project.sparse, *([recipe.weights] if recipe.weights else [])],
        outputs=[folder],
        progress=progress,
    )


def _version(project: Project, path: CameraPath) -> str:
    ends = [frame for cut in path.cuts for frame in (cut - 1, cut)]
    cameras = np.append(path.world_from_camera[ends].round(4), path.lens[ends].round(1)) + 0.0
    return value_hash([content_hash(project.sparse), path.fps, path.size, path.cuts, cameras.tolist()])


def _make(scene: Scene, path: CameraPath, recipe: Recipe, folder: Path, made: Bridges, progress: Progress) -> None:
    cameras, rasteriser, total = path.cameras(), choose_rasteriser(recipe.device, progress), 0
    for cut in path.cuts:
        ends = cameras[cut - 1 : cut + 1]
        try:
            views = [_nearest(scene, end) for end in ends]
            first, second = with_depth([_photo(view) for view in views], progress)
            run = Run(0, (first, second), [join(first, second, progress, spare_still=False)], 0)
            move, seconds = _move(scene, views, ends, run, recipe, rasteriser)
        except NotJoined as refusal:
            made.refused.append(f"The cut at {cut / path.fps:.1f} s stays a dissolve: {refusal}")
            progress.note(made.refused[-1])
            continue
        time = evenly(max(round(seconds * path.fps), 1))
        for k, pixels in enumerate(recipe.frames([move], 0, time**2 * (3 - 2 * time), rasteriser, progress)):
            write_image(folder / f"{total + k:05d}.png", pixels)
        names = first.name, second.name
        made.bridges.append(
            Bridge(cut=cut, start=total, end=total + len(time), generator=recipe.generator, photos=names)
        )
        total += len(time)


def _nearest(scene: Scene, camera: Camera) -> View:
    poses = np.array([view.camera.world_from_camera for view in scene.views])
    seconds = pace.calm_seconds(poses, camera.world_from_camera[None])
    if seconds.min() > _MOST_ASTRAY:
        raise NotJoined("no photo was taken near it")
    return scene.views[seconds.argmin()]


def _photo(view: View) -> Photo:
    photo = Photo(view.name, read_image(view.file), float(view.camera.lens[0] / max(view.camera.size)))
    return replace(photo, people=read_boxes(view.mask) / np.tile(photo.size, 2)) if view.mask else photo


def _move(
    scene: Scene, views: list[View], ends: list[Camera], run: Run, recipe: Recipe, rasteriser: Rasteriser
) -> tuple[Move, float]:
    """The move between the film's cameras, and the seconds that it takes at the tour's pace."""
    [one], (first, second) = run.joins, run.prepared(relit=recipe.relights)
    scales = [_metres_per_step(scene, view, surface, one) for view, surface in zip(views, one.surfaces, strict=True)]
    placed = []
    for view, end, surface, metres in zip(views, ends, one.surfaces, scales, strict=True):
        offset = view.camera.camera_from_world @ end.world_from_camera
        offset[:3, 3] *= 1 / metres if metres else 0
        placed.append(replace(end, world_from_camera=surface.camera.world_from_camera @ offset))
    poses = np.array([camera.world_from_camera for camera in placed])
    poses[:, :3, 3] *= np.mean(scales)
    seconds = pace.Move.at_even_pace(partial(interpolate, np.arange(2.0), poses), np.arange(2.0)).seconds
    return Move.of((first, second), one, (placed[0], placed[1])).tightened(rasteriser), seconds


def _metres_per_step(scene: Scene, view: View, surface: Surface, one: Join) -> float:
    """From the scene's points that the surface confirms. A turn on the spot has none."""
    xy, depths = view.camera.resized(surface.camera.size).project(scene.points[view.seen])
    if one.subject is None:
        return 0.0
    sound = inside(xy, surface.camera) & (sample(surface.trust, xy[None])[0] > 0.3) if len(xy) else np.zeros(0, bool)
    if not sound.any():
        return USUAL_DEPTH / float(np.linalg.norm(one.subject))
    return float(np.median(depths[sound] * sample(surface.nearness, xy[None, sound])[0]))
