"""The frames along a path, drawn from the splats for a film of any shape."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Pixels, Size
from roomreel.core.cameras import Camera
from roomreel.core.files import content_hash, value_hash
from roomreel.core.project import Project
from roomreel.edit.material import Material
from roomreel.edit.privacy import solids
from roomreel.edit.privacy.blur import blur, grown, shows
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sources.source import Source
from roomreel.edit.sources.staging import is_staged, lay_over, staging_folder
from roomreel.paths.camera_path import CameraPath
from roomreel.scene.model import Scene
from roomreel.splats.exposure import exposure_file
from roomreel.splats.frames import Studio

_BEYOND = 0.95
"""A lens may be this much shorter than the photos', since each photo's neighbours saw a little past it."""


def cameras_for(path: CameraPath, size: Size, project: Project) -> list[Camera]:
    """A frame of another shape gets a lens of its own, as much wider than a crop as the photos can fill."""
    cameras, scales = path.cameras(size), np.divide(size, path.size)
    if (whole := scales.min() / scales.max()) > 0.99:
        return cameras
    views = Scene.from_project(project).views if project.sparse.exists() else []
    cropped = np.median([camera.lens[0] for camera in cameras])
    filled = _BEYOND * np.median([view.camera.reframed(size).lens[0] for view in views] or cropped)
    # A taller frame grows downwards, since people photograph the floor and not the ceiling.
    fixed = np.array([0, 0, size[0] / 2, size[1] / 2 * (scales[1] < scales[0])])
    wider = np.clip(filled / cropped, whole**0.75, 1)
    return [replace(camera, lens=fixed + wider * (camera.lens - fixed)) for camera in cameras]


class SplatSource(Source):
    """At the path's own size the frames are those of `shots/PATH/`, which the user may have painted."""

    def __init__(
        self, material: Material, veils: Veils, studio: Studio, name: str, frames: Collection[int], size: Size
    ) -> None:
        project, path = material.project, material.path(name)
        self._studio, self._cameras, self._solids = studio, cameras_for(path, size, project), veils.solids
        self.reel = studio.reel(project.shot(name), self._cameras, frames) if size == path.size else None
        self._staging = staging_folder(project, name, size)
        if not self._staging and is_staged(project, name, range(len(path))):
            material.progress.note(
                f"Your staged objects are not rendered for {size[0]}x{size[1]}, and so are not in that film"
            )
        files = [file for file in (project.splats, exposure_file(project.splats)) if file.exists()]
        self._version = value_hash([list(map(material.hash, files)), size, veils.scene_version])
        self._glimpses = veils.glimpses

    def version(self, frame: int) -> str:
        camera, staged = self._cameras[frame], self._staged(frame)
        own = (
            self.reel.colour.version(frame) if self.reel else [camera.world_from_camera.tolist(), camera.lens.tolist()]
        )
        hidden = [solid.tolist() for solid in self._solids if solids.outline_in(solid, camera) is not None]
        return value_hash([self._version, own, hidden, staged and content_hash(staged)])

    def picture(self, frame: int) -> Pixels:
        camera = self._cameras[frame]
        depth = cache(lambda: self._studio.renderer().planes(solids.small(camera)).depth)
        pixels = self.reel.picture(frame)() if self.reel else self._studio.renderer().picture(camera)
        for solid in self._solids:
            if (outline := solids.outline_in(solid, camera)) is not None and shows(outline):
                pixels = blur(pixels, [grown(outline, 0.05)], solids.exposed(solid, camera, depth()))
        if self._glimpses:
            pixels = blur(pixels, self._glimpses.outlines(solids.small(camera), depth()))
        return lay_over(pixels, staged) if (staged := self._staged(frame)) else pixels

    def _staged(self, frame: int) -> Path | None:
        return file if self._staging and (file := self._staging / f"{frame:05d}.png").exists() else None
