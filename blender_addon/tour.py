"""One scene's tour: the way to its settings, project folder, root and output format."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import bpy
from bpy.types import Object, Scene

from roomreel_protocol.messages import Size

from .errors import TourError

if TYPE_CHECKING:
    from .properties import Preferences, Settings


def preferences() -> "Preferences":
    found: Preferences = bpy.context.preferences.addons[__package__].preferences
    return found


def absolute(path: str) -> Path:
    """A path from a Blender property, where `//` stands for the folder of the .blend file."""
    # Links are not resolved, because Blender takes `..` by the letter.
    return Path(os.path.normpath(Path(bpy.path.abspath(path)).expanduser().absolute()))


def rate_of(scene: Scene) -> float:
    """In frames a second."""
    return float(scene.render.fps / scene.render.fps_base)


@dataclass(frozen=True)
class Tour:
    """Holds no Blender data, which an undo may free while a job runs, but looks it up on each use."""

    scene_uid: int

    @classmethod
    def from_scene(cls, scene: Scene) -> Self:
        """The tour that stands in `scene`, or whose film `scene` is."""
        return cls(next((home for home in bpy.data.scenes if home.roomreel.film == scene), scene).session_uid)

    @property
    def scene(self) -> Scene:
        for scene in bpy.data.scenes:
            if scene.session_uid == self.scene_uid:
                return scene
        raise TourError("The tour's scene was deleted. Undo that, or start again in another scene.")

    @property
    def settings(self) -> "Settings":
        settings: Settings = self.scene.roomreel
        return settings

    @property
    def source(self) -> Path:
        if not self.settings.source:
            raise TourError("Choose the folder of photos first.")
        return absolute(self.settings.source)

    @property
    def project(self) -> Path:
        if not self.settings.project:
            raise TourError("Choose a project folder first. An empty one will do.")
        chosen = absolute(self.settings.project)
        return chosen.parent if chosen.name == "project.json" else chosen

    def writable(self, *names: str) -> Path:
        """A folder of the project in which files will be replaced. A link could lead elsewhere."""
        if not (folder := self.project.joinpath(*names)).resolve().is_relative_to(self.project.resolve()):
            raise TourError(f"{folder} leads out of the project, through a link. Remove the link.")
        return folder

    @property
    def splats(self) -> Path:
        return self.project / "splats" / "scene.ply"

    @property
    def trained(self) -> bool:
        return bool(self.settings.project) and self.splats.exists()

    def has(self, member: Object | None) -> bool:
        """Deleting an object in the viewport only unlinks it while a setting points to it."""
        return member is not None and self.scene.objects.get(member.name) == member

    @property
    def root(self) -> Object:
        if not self.has(self.settings.root):
            raise TourError("The home is not in this scene yet. Reconstruct it, or import the project.")
        return self.settings.root

    @property
    def film(self) -> Scene:
        if self.settings.film is None:
            raise TourError("There is nothing in the sequencer yet. Press Build Film first.")
        return self.settings.film

    @property
    def size(self) -> Size:
        render = self.scene.render
        percentage = render.resolution_percentage
        return render.resolution_x * percentage // 100, render.resolution_y * percentage // 100

    @property
    def pixel_aspect(self) -> tuple[float, float]:
        return self.scene.render.pixel_aspect_x, self.scene.render.pixel_aspect_y

    @property
    def fps(self) -> float:
        return rate_of(self.scene)

    @property
    def frames(self) -> range:
        """The frames that the timeline plays."""
        scene = self.scene
        if scene.use_preview_range:
            return range(scene.frame_preview_start, scene.frame_preview_end + 1)
        return range(scene.frame_start, scene.frame_end + 1)
