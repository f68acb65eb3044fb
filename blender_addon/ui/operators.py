"""`bpy.ops.roomreel`: a button for each function of the API."""

# mypy: disable-error-code="valid-type"

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Context, Event, Operator
from mathutils import Matrix

from .. import api, compat, tasks
from ..backend import installer, link
from ..errors import EXPECTED, TourError
from ..film import storyboard, strips
from ..scene import axes, home, variations
from ..tour import Tour

Need = tuple[Callable[[Context], object], str]
"""A test that an operator needs to pass, and what to tell the user if it does not."""

IDLE: Need = (lambda context: not tasks.busy(), "Wait for the running step, or cancel it")
HOME: Need = (lambda context: (tour := tour_of(context)).has(tour.settings.root), "Build the home first")
FILM: Need = (lambda context: tour_of(context).settings.film, "Build the film first")
_STOP: Need = (lambda context: tour_of(context).settings.stops, "There are no stops yet")
_PATH: Need = (lambda context: HOME[0](context) and variations.current(tour_of(context)), "Plan a path first")
_PHOTO: Need = (lambda context: selected_photos(context), "Select the camera of one of the photos")
_RUNNING: Need = (lambda context: link.connected(), "The backend is not running")


def tour_of(context: Context) -> Tour:
    return Tour.from_scene(compat.scene_of(context))


def tooltip(function: object) -> str:
    return str(function.__doc__).removesuffix(".")


def selected_photos(context: Context) -> list[Any]:
    """In the order in which they were taken."""
    return sorted(filter(home.photo_name, context.selected_objects), key=lambda camera: camera[home.ORDER])


def selected_strips(context: Context) -> list[Any]:
    film = tour_of(context).settings.film
    chosen = [strip for strip in (compat.all_strips(film) if film else ()) if strip.select]
    return sorted(chosen, key=lambda strip: strips.frames(strip).start)


class Base(Operator):
    """Turns an expected error into a report, which a script gets as a RuntimeError."""

    needs: ClassVar[tuple[Need, ...]] = ()

    @classmethod
    def poll(cls, context: Context) -> bool:
        for test, message in cls.needs:
            if not test(context):
                cls.poll_message_set(message)
                return False
        return True

    def run(self, context: Context, tour: Tour) -> object:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            self.run(context, tour_of(context))
        except EXPECTED as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def button(
    name: str, description: str, run: Callable[..., object], *needs: Need, undo: bool = True, **properties: Any
) -> type[Operator]:
    """An operator whose `run` takes it, the context and the tour."""
    label, options = name.replace("_", " ").title(), {"UNDO"} if undo else set()
    members: dict[str, object] = {
        "bl_idname": f"roomreel.{name}",
        "bl_label": label,
        "bl_description": description,
        "bl_options": options,
    }
    members |= {"needs": needs, "run": run, "__annotations__": properties}
    return type(f"ROOMREEL_OT_{name}", (Base,), members)


def _step(step: api.Step, *needs: Need) -> type[Operator]:
    def run(operator: Operator, context: Context, tour: Tour) -> None:
        step(scene=tour.scene)

    return button(step.work.__name__, tooltip(step), run, IDLE, *needs, undo=False)


def _edit(function: Callable[..., object], arguments: Callable[..., Any], *needs: Need, **more: Any) -> type[Operator]:
    """`arguments` gives the function's own from the operator, the context and the scene's settings."""

    def run(operator: Operator, context: Context, tour: Tour) -> None:
        function(*arguments(operator, context, tour.settings), scene=tour.scene)

    return button(function.__name__, tooltip(function), run, *needs, **more)


def _add_photo_stops(operator: Operator, context: Context, tour: Tour) -> None:
    for photo in selected_photos(context):
        api.add_stop(photo, scene=tour.scene)


def _add_photo_shots(operator: Operator, context: Context, tour: Tour) -> None:
    for photo in selected_photos(context):
        api.add_photo_shot(photo, scene=tour.scene)


def _add_view_stop(operator: Operator, context: Context, tour: Tour) -> None:
    view = context.space_data.region_3d
    matrix = view.view_matrix.inverted()
    if view.view_perspective == "CAMERA" and context.space_data.camera.type == "CAMERA":
        matrix = Matrix(axes.tilted(np.array(matrix), axes.Lens.of(context.space_data.camera.data)).tolist())
    api.add_stop(matrix, scene=tour.scene)


def _add_blur_box(operator: Operator, context: Context, tour: Tour) -> None:
    box = api.add_blur_box(context.scene.cursor.location, scene=tour.scene)
    for member in context.selected_objects:
        member.select_set(False)
    box.select_set(True)
    context.view_layer.objects.active = box


class InstallBackend(Base):
    bl_idname = "roomreel.install_backend"
    bl_label = "Install Backend"
    bl_description = tooltip(api.install_backend)
    needs = (IDLE,)

    def invoke(self, context: Context, event: Event) -> set[str]:
        return set(context.window_manager.invoke_props_dialog(self, width=420, confirm_text="Install"))

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        column.label(text="This downloads PyTorch and other libraries from pypi.org and pytorch.org.")
        column.label(text="They take about 2.5 GB of disk, and several more with an NVIDIA card.")
        column.label(text="Models come from huggingface.co when they are first needed.")
        column.label(text="Your photos never leave this computer.")
        self.layout.label(text=str(installer.environment()), icon="FILE_FOLDER")

    def run(self, context: Context, tour: Tour) -> None:
        api.install_backend()


_lights: list[tuple[str, str, str]] = []
"""Blender does not keep the strings of a dynamic enum alive."""


class AddInbetween(Base):
    bl_idname = "roomreel.add_inbetween"
    bl_label = "Add In-between"
    bl_description = tooltip(api.add_inbetween)
    needs = (
        IDLE,
        (lambda context: 2 <= len(AddInbetween.chosen(context)) <= 5, "Select 2 to 5 photos, or their strips"),
    )

    light: EnumProperty(
        name="Light Of", description="The photo whose light the whole shot has", items=lambda self, context: _lights
    )
    reverse: BoolProperty(name="Backwards", description="Go from the last photo to the first")

    @staticmethod
    def chosen(context: Context) -> list[Any]:
        in_sequencer = context.area and context.area.type == "SEQUENCE_EDITOR"
        return selected_strips(context) if in_sequencer else selected_photos(context)

    def invoke(self, context: Context, event: Event) -> set[str]:
        try:
            names = [Path(storyboard.photo_of(source)).name for source in self.chosen(context)]
        except TourError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        _lights[:] = [(str(index), name, "") for index, name in enumerate(names)]
        return set(context.window_manager.invoke_props_dialog(self))

    def run(self, context: Context, tour: Tour) -> None:
        names, light = list(map(storyboard.photo_of, self.chosen(context))), int(self.light or 0)
        if self.reverse:
            names, light = names[::-1], len(names) - 1 - light
        api.add_inbetween(names, light, scene=tour.scene)


_BY = IntProperty(name="By", description="Places down the list, or up it if negative", default=1)
_IN_VIEWPORT: Need = (lambda context: context.area and context.area.type == "VIEW_3D", "Use this in a 3D viewport")

CLASSES = (
    InstallBackend,
    AddInbetween,
    *map(_step, (api.make_tour, api.check_backend, api.build_home, api.import_project, api.build_film, api.narrate)),
    _step(api.deliver),
    _step(api.free_memory, _RUNNING),
    _step(api.plan_path, HOME),
    _step(api.plan_variation, _PATH),
    _step(api.plan_stretch, _PATH, _STOP),
    _step(api.reset_film, FILM),
    _step(api.speak_again, FILM),
    button(
        "cancel", tooltip(api.cancel), lambda *_: api.cancel(), (lambda c: tasks.busy(), "Nothing runs"), undo=False
    ),
    button("stop_backend", tooltip(api.stop_backend), lambda *_: api.stop_backend(), _RUNNING, undo=False),
    button("add_photo_stops", "Add a stop at each selected photo, after the active stop", _add_photo_stops, _PHOTO),
    button("add_view_stop", "Add a stop that sees what this viewport sees", _add_view_stop, HOME, _IN_VIEWPORT),
    button("add_photo_shots", tooltip(api.add_photo_shot), _add_photo_shots, _PHOTO),
    button("add_blur_box", f"{tooltip(api.add_blur_box)}, at the 3D cursor", _add_blur_box, HOME),
    button(
        "set_branded",
        tooltip(api.set_branded),
        lambda operator, context, tour: api.set_branded(selected_strips(context), operator.branded),
        (selected_strips, "Select strips first"),
        branded=BoolProperty(name="Branded", description="Whether only the branded cut has them", default=True),
    ),
    _edit(api.load_splats, lambda *_: (), IDLE, HOME),
    _edit(api.match_photo, lambda operator, context, settings: selected_photos(context)[:1], _PHOTO),
    _edit(api.add_objects, lambda operator, context, settings: [context.selected_objects], HOME),
    _edit(api.remove_stop, lambda operator, context, settings: [settings.stop_index], _STOP),
    _edit(
        api.move_stop, lambda op, context, settings: (settings.stop_index, settings.stop_index + op.by), _STOP, by=_BY
    ),
    _edit(api.move_line, lambda op, context, settings: (settings.line_index, settings.line_index + op.by), by=_BY),
    _edit(api.remove_variation, lambda operator, context, settings: [settings.variation_index]),
)
