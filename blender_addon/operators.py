"""`bpy.ops.roomreel`: a button for each function of the API, and for moving between the home and its film."""

from typing import ClassVar

import bpy
from bpy.types import Context, Operator

from . import api, backend, compat, home, tasks
from .errors import EXPECTED
from .tour import Tour


class _Operator(Operator):
    """Turns an expected error into a report, which a script gets as a RuntimeError."""

    def run(self, context: Context) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            self.run(context)
        except EXPECTED as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def _tooltip(function: object) -> str:
    return str(function.__doc__).removesuffix(".")


def _step_operator(step: api.Step) -> type[Operator]:
    class StepOperator(_Operator):
        bl_idname = f"roomreel.{step.work.__name__}"
        bl_label = step.title
        bl_description = _tooltip(step)

        @classmethod
        def poll(cls, context: Context) -> bool:
            if tasks.busy():
                cls.poll_message_set("Wait for the running step, or cancel it")
            return not tasks.busy()

        def run(self, context: Context) -> None:
            step(context.scene)

    return StepOperator


class Cancel(_Operator):
    bl_idname = "roomreel.cancel"
    bl_label = "Cancel"
    bl_description = _tooltip(api.cancel)

    @classmethod
    def poll(cls, context: Context) -> bool:
        # Python cannot stop Blender's own render.
        return tasks.busy() and not bpy.app.is_job_running("RENDER")

    def run(self, context: Context) -> None:
        api.cancel()


class StopBackend(_Operator):
    bl_idname = "roomreel.stop_backend"
    bl_label = "Stop Backend"
    bl_description = _tooltip(api.stop_backend)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return backend.connected()

    def run(self, context: Context) -> None:
        api.stop_backend()


class MatchPhoto(_Operator):
    bl_idname = "roomreel.match_photo"
    bl_label = "Match Photo"
    bl_description = _tooltip(api.match_photo)
    bl_options: ClassVar[set[str]] = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select the camera of one of the photos")
        return home.is_photo(context.object)

    def run(self, context: Context) -> None:
        api.match_photo(context.object, context.scene)


class ShowFilm(_Operator):
    bl_idname = "roomreel.show_film"
    bl_label = "Edit Film"
    bl_description = "Show the film in a sequencer, in place of this editor"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def run(self, context: Context) -> None:
        area = context.area
        compat.show_strips_of(context, Tour.from_scene(context.scene).film)
        area.type = "SEQUENCE_EDITOR"
        area.spaces.active.view_type = "SEQUENCER_PREVIEW"
        area.spaces.active.show_region_ui = True


class ShowHome(_Operator):
    bl_idname = "roomreel.show_home"
    bl_label = "Back to the Home"
    bl_description = "Show the home in a 3D viewport, in place of this editor"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def run(self, context: Context) -> None:
        context.window.scene = Tour.from_scene(context.scene).scene
        context.area.type = "VIEW_3D"


CLASSES = (
    *(_step_operator(step) for step in vars(api).values() if isinstance(step, api.Step)),
    Cancel,
    StopBackend,
    MatchPhoto,
    ShowFilm,
    ShowHome,
)
