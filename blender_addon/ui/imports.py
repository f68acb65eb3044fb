"""Operators that open a file browser, and their entries in File > Import."""

# mypy: disable-error-code="valid-type"

from pathlib import Path
from typing import ClassVar

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Menu

from .. import api, filepaths
from ..tour import Tour, absolute
from ..viewport import views
from .operators import IDLE, Base, tooltip

_FILMS = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".webm")
_HIDDEN = {"HIDDEN", "SKIP_SAVE"}


class _Browser(Base):
    needs = (IDLE,)

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class ImportPhotos(_Browser):
    bl_idname = "roomreel.import_photos"
    bl_label = "Build Home"
    bl_description = "Make a 3D home from a folder of photos, or from a video"

    filepath: StringProperty(subtype="FILE_PATH", options=_HIDDEN)
    filter_image: BoolProperty(default=True, options=_HIDDEN)
    filter_movie: BoolProperty(default=True, options=_HIDDEN)
    filter_folder: BoolProperty(default=True, options=_HIDDEN)

    def run(self, context: Context, tour: Tour) -> None:
        chosen = absolute(self.filepath)
        source = chosen if chosen.is_dir() or chosen.suffix.lower() in _FILMS else chosen.parent
        settings = tour.settings
        # Other photos would replace the home that is in the project.
        if settings.project and (tour.project / "project.json").exists() and absolute(settings.source) != source:
            settings.project = ""
        settings.source = filepaths.relative(source)
        views.show_sidebars("VIEW_3D")
        api.build_home(scene=tour.scene)


class OpenProject(_Browser):
    bl_idname = "roomreel.open_project"
    bl_label = "Import Project"
    bl_description = tooltip(api.import_project)

    filepath: StringProperty(subtype="FILE_PATH", options=_HIDDEN)
    filter_glob: StringProperty(default="project.json", options=_HIDDEN)

    def run(self, context: Context, tour: Tour) -> None:
        chosen = absolute(self.filepath)
        project = chosen if chosen.is_dir() else chosen.parent
        # Make Tour would build the earlier photos into this project.
        if absolute(tour.settings.project) != project:
            tour.settings.source = ""
        filepaths.assign(tour.settings, "project", project)
        views.show_sidebars("VIEW_3D")
        api.import_project(scene=tour.scene)


class LoadBrandKit(_Browser):
    bl_idname = "roomreel.load_brand_kit"
    bl_label = "Load Brand Kit"
    bl_description = tooltip(api.load_brand_kit)
    bl_options: ClassVar[set[str]] = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options=_HIDDEN)
    filter_glob: StringProperty(default="*.json", options=_HIDDEN)

    def run(self, context: Context, tour: Tour) -> None:
        api.load_brand_kit(Path(self.filepath), scene=tour.scene)


def draw_menu(menu: Menu, context: Context) -> None:
    menu.layout.operator(ImportPhotos.bl_idname, text="Roomreel Home (photos or video)")
    menu.layout.operator(OpenProject.bl_idname, text="Roomreel Project (project.json)")


CLASSES = (ImportPhotos, OpenProject, LoadBrandKit)
