"""The Roomreel tab of the sidebar, which reads from top to bottom in the order of the work."""

import textwrap
from typing import ClassVar

from bpy.types import Context, Panel, UILayout

from . import backend, tasks
from .errors import Cancelled
from .properties import preferences
from .tour import Tour

_NOTES_SHOWN = 3


class _Panel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Roomreel"

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.contents(context, self.layout, Tour.from_scene(context.scene))

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        raise NotImplementedError


class ROOMREEL_PT_tour(_Panel):
    bl_label = "Tour"

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        for name in ("source", "project", "preset"):
            layout.prop(tour.settings, name)
        row = layout.row()
        row.scale_y = 1.5
        row.operator("roomreel.make_tour", icon="PLAY")
        _status(context, layout)


class ROOMREEL_PT_capture(_Panel):
    bl_label = "Capture"

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        row = layout.row(align=True)
        row.operator("roomreel.reconstruct", icon="OUTLINER_DATA_POINTCLOUD")
        row.operator("roomreel.import_project", text="", icon="IMPORT")
        layout.prop(tour.settings, "training_seconds")
        _row(layout, enabled=tour.has(tour.settings.root)).operator("roomreel.train", text="Train Splats")
        layout.operator("roomreel.match_photo", icon="IMAGE_DATA")


class ROOMREEL_PT_path(_Panel):
    bl_label = "Path"

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        layout.enabled = tour.has(tour.settings.root)
        layout.prop(tour.settings, "tour_seconds")
        layout.operator("roomreel.plan_path", icon="CON_FOLLOWPATH")
        row = layout.row(align=True)
        row.prop(tour.scene, "camera")
        row.operator("view3d.view_camera", text="", icon="HIDE_OFF")


class ROOMREEL_PT_deliver(_Panel):
    bl_label = "Deliver"

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        width, height = tour.size
        layout.label(text=f"{width} x {height}, {tour.fps:.4g} fps, {len(tour.frames)} frames")
        row = layout.row(align=True)
        _row(row, enabled=tour.has(tour.settings.root)).operator("roomreel.render_shots", icon="RENDERLAYERS")
        row.operator("roomreel.load_edit", text="", icon="IMPORT")
        if tour.settings.film:
            layout.operator("roomreel.show_film", icon="SEQUENCE")
            _film_output(layout, tour)


class ROOMREEL_PT_backend(_Panel):
    bl_label = "Backend"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        layout.prop(preferences(), "command")
        layout.prop(preferences(), "device")
        if backend.connected():
            layout.operator("roomreel.stop_backend", icon="QUIT")
        else:
            layout.label(text="Starts when needed")


class ROOMREEL_PT_film(_Panel):
    bl_label = "Film"
    bl_space_type = "SEQUENCE_EDITOR"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return Tour.from_scene(context.scene).settings.film is not None

    def contents(self, context: Context, layout: UILayout, tour: Tour) -> None:
        _film_output(layout, tour)
        layout.operator("roomreel.show_home", icon="VIEW3D")
        _status(context, layout)


def _row(layout: UILayout, *, enabled: bool) -> UILayout:
    row = layout.row(align=True)
    row.enabled = enabled
    return row


def _film_output(layout: UILayout, tour: Tour) -> None:
    layout.prop(tour.film.render, "filepath", text="File")
    layout.operator("roomreel.render_film", icon="RENDER_ANIMATION")


def _status(context: Context, layout: UILayout) -> None:
    task = tasks.latest
    if task is None:
        return
    box = layout.box()
    if not task.done:
        row = box.row(align=True)
        percent = "" if task.fraction is None else f" {task.fraction:.0%}"
        row.progress(text=task.doing + percent, factor=task.fraction or 0)
        row.operator("roomreel.cancel", text="", icon="X")
    elif task.error is None:
        box.label(text=f"{task.title}: done", icon="CHECKMARK")
    elif isinstance(task.error, Cancelled):
        _paragraph(context, box, str(task.error))
    else:
        box.alert = True
        box.label(text=f"{task.title} failed", icon="ERROR")
        _paragraph(context, box, str(task.error))
    for text in [] if task.error else task.notes[-_NOTES_SHOWN:]:
        _paragraph(context, box, text).active = False


def _paragraph(context: Context, layout: UILayout, text: str) -> UILayout:
    """Labels do not wrap, so this breaks the text at about 6 points a letter."""
    points = context.region.width / context.preferences.system.ui_scale - 70
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(16, int(points / 6))):
        column.label(text=line)
    return column


CLASSES = (
    ROOMREEL_PT_tour,
    ROOMREEL_PT_capture,
    ROOMREEL_PT_path,
    ROOMREEL_PT_deliver,
    ROOMREEL_PT_backend,
    ROOMREEL_PT_film,
)
