"""Operators that only change what the editors show."""

import bpy
from bpy.types import Context, Operator, Text

from .. import compat
from ..backend import log
from ..film import delivery
from ..scene import stops, variations
from ..tour import Tour
from ..viewport import views
from .operators import FILM, HOME, button, tour_of


def _show_film(operator: Operator, context: Context, tour: Tour) -> None:
    area = context.area
    compat.show_strips_of(context, tour.film)
    area.type = "SEQUENCE_EDITOR"
    space = area.spaces.active
    space.view_type = "SEQUENCER_PREVIEW"
    views.show_sidebars("SEQUENCE_EDITOR")
    space.timeline_overlay.show_strip_source = False
    # The editor has no size until it has been drawn.
    bpy.app.timers.register(_fit_sequencers, first_interval=0.1)


def _fit_sequencers() -> None:
    for window, area in views.areas("SEQUENCE_EDITOR"):
        for kind, fit in (("WINDOW", bpy.ops.sequencer.view_all), ("PREVIEW", bpy.ops.sequencer.view_all_preview)):
            with bpy.context.temp_override(window=window, area=area, region=views.region_of(area, kind)):
                if fit.poll():
                    fit()


def _show_home(operator: Operator, context: Context, tour: Tour) -> None:
    context.window.scene, context.area.type = tour.scene, "VIEW_3D"
    # Blender left the camera's view when it showed the film's scene, which has no camera.
    if tour.has(tour.settings.root) and variations.current(tour):
        context.area.spaces.active.region_3d.view_perspective = "CAMERA"


def _look_through(operator: Operator, context: Context, tour: Tour) -> None:
    space = context.space_data
    if operator.stop:
        space.use_local_camera, space.camera = True, stops.entry(tour, tour.settings.stop_index).camera
    else:
        variations.activate(tour)
        space.use_local_camera, space.camera = False, tour.scene.camera
    views.look_through_camera(tour, context.area)


def _look_from_above(operator: Operator, context: Context, tour: Tour) -> None:
    views.look_from_above(tour, context.area)


def _show_summary(operator: Operator, context: Context, tour: Tour) -> None:
    _open_text(context, tour.settings.summary)


def _open_text(context: Context, text: Text) -> None:
    bpy.ops.wm.window_new()
    area = context.window_manager.windows[-1].screen.areas[0]
    area.type = "TEXT_EDITOR"
    space = area.spaces.active
    space.text, space.show_word_wrap, space.show_line_numbers, space.show_syntax_highlight = text, True, False, False


def _open_log(operator: Operator, context: Context, tour: Tour) -> None:
    log.file().touch()
    bpy.ops.wm.path_open(filepath=str(log.file()))


def _open_delivery(operator: Operator, context: Context, tour: Tour) -> None:
    bpy.ops.wm.path_open(filepath=str(delivery.folder(tour)))


_STOP = bpy.props.BoolProperty(name="Stop", description="Use the active stop", options={"SKIP_SAVE"})
_DELIVERED = (lambda context: _is_delivered(tour_of(context)), "Nothing was delivered yet")
_SUMMARY = (lambda context: tour_of(context).settings.summary, "Narrate the film first")


def _is_delivered(tour: Tour) -> bool:
    return bool(tour.settings.project) and delivery.folder(tour).is_dir()


CLASSES = (
    button("show_film", "Show the film in a sequencer, in place of this editor", _show_film, FILM),
    button("show_home", "Show the home in a 3D viewport, in place of this editor", _show_home),
    button("look_through", "See the home as it will be in the film", _look_through, HOME, undo=False, stop=_STOP),
    button("look_from_above", "See the whole home, with its stops and paths", _look_from_above, HOME, undo=False),
    button("show_summary", "Edit the listing's text, in a window of its own", _show_summary, _SUMMARY, undo=False),
    button("open_log", "Open the log of the add-on and its backend", _open_log, undo=False),
    button("open_delivery", "Open the folder of the delivered films", _open_delivery, _DELIVERED, undo=False),
)
