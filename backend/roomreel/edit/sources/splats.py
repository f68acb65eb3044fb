"""The frames along a path, drawn from the splats for a film of any shape."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Pixels, Size
from roomreel.core.cameras import Camera
from roomreel.core.files import content_hash, value_hash
from roomreel.edit.material import Material
from roomreel.edit.privacy import solids
from roomreel.edit.privacy.blur import blur, grown, shows
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sources.source import Source
from roomreel.edit.sources.staging import is_staged, lay_over, staging_folder
from roomreel.paths.camera_path import CameraPath
from roomreel.splats.exposure import exposure_file
from roomreel.splats.frames import Studio

_WIDENING = 0.5
"""From 0 for a crop of the path's frame to 1 for all of it. The photos saw only so much above and below."""


def cameras_for(path: CameraPath, size: Size) -> list[Camera]:
    """A frame of another shape gets a lens of its own: it sees less than the path's one way, and more the other."""
    scales = np.divide(size, path.size)
    wider, middle = (scales.min() / scales.max()) ** _WIDENING, np.array([0, 0, *size]) / 2
    return [replace(camera, lens=middle + wider * (camera.lens - middle)) for camera in path.cameras(size)]


class SplatSource(Source):
    """At the path's own size the frames are those of `shots/PATH/`, which the user may have painted."""

    def __init__(
        self, material: Material, veils: Veils, studio: Studio, name: str, frames: Collection[int], size: Size
    ) -> None:
        project, path = material.project, material.path(name)
        self._studio, self._cameras, self._solids = studio, cameras_for(path, size), veils.solids
        self.reel = studio.reel(project.shot(name), self._cameras, frames) if size == path.size else None
        self._staging = staging_folder(project, name, size)
        if not self._staging and is_staged(project, name, range(len(path))):
            material.progress.note(
                f"Your staged objects are not rendered for {size[0]}x{size[1]}, and so are not in that film"
            )
        files = [file for file in (project.splats, exposure_file(project.splats)) if file.exists()]
        self._version = value_hash([list(map(material.hash, files)), size])

    def version(self, frame: int) -> str:
        camera, staged = self._cameras[frame], self._staged(frame)
        own = (
            self.reel.colour.version(frame) if self.reel else [camera.world_from_camera.tolist(), camera.lens.tolist()]
        )
        hidden = [solid.tolist() for solid in self._solids if solids.outline_in(solid, camera) is not None]
        return value_hash([self._version, own, hidden, staged and content_hash(staged)])

    def picture(self, frame: int) -> Pixels:
        camera, depth = self._cameras[frame], None
        pixels = self.reel.picture(frame)() if self.reel else self._studio.renderer().picture(camera)
        for solid in self._solids:
            if (outline := solids.outline_in(solid, camera)) is not None and shows(outline):
                depth = self._studio.renderer().planes(solids.small(camera)).depth if depth is None else depth
                pixels = blur(pixels, [grown(outline, 0.05)], solids.exposed(solid, camera, depth))
        return lay_over(pixels, staged) if (staged := self._staged(frame)) else pixels

    def _staged(self, frame: int) -> Path | None:
        return file if self._staging and (file := self._staging / f"{frame:05d}.png").exists() else None
