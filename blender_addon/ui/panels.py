"""The Roomreel tab of the sidebar, which reads from top to bottom in the order of the work."""

from collections.abc import Callable, Iterator
from typing import Any

from bpy.types import Context, Panel, UILayout

from .. import compat, tasks
from ..backend import link
from ..film import delivery, narration, shots, strips
from ..scene import home, privacy, splats, staging, variations
from ..tour import Tour
from ..viewport import preview
from . import setup, status
from .operators import selected_strips, tour_of

Contents = Callable[[Context, UILayout, Tour], None]

_VIEWPORT, _SEQUENCER = "VIEW_3D", "SEQUENCE_EDITOR"


def _tour(context: Context, layout: UILayout, tour: Tour) -> None:
    if not link.available():
        box = layout.box()
        box.use_property_split = False
        status.paragraph(context, box, "Roomreel does its heavy work in a backend, which is installed once.")
        setup.draw_install(context, box)
    else:
        _props(layout, tour, "source", "project", "preset")
        _big(layout).operator("roomreel.make_tour", icon="PLAY")
    status.draw(context, layout)


def _film(context: Context, layout: UILayout, tour: Tour) -> None:
    layout.operator("roomreel.show_home", text="Back to the Home", icon="VIEW3D")
    branded = all(strip.get(strips.BRANDED) for strip in selected_strips(context) or [{}])
    icon = "CHECKBOX_HLT" if branded else "CHECKBOX_DEHLT"
    layout.operator("roomreel.set_branded", text="Only in the Branded Cut", icon=icon).branded = not branded
    status.draw(context, layout)


def _capture(context: Context, layout: UILayout, tour: Tour) -> None:
    row = layout.row(align=True)
    row.operator("roomreel.build_home", icon="HOME")
    row.operator("roomreel.open_project", text="", icon="FILE_FOLDER")
    if tour.has(tour.settings.root):
        row = layout.row(align=True)
        row.operator("roomreel.look_from_above", text="Overview", icon="VIEW_PERSPECTIVE")
        row.operator("roomreel.look_through", text="Tour Camera", icon="VIEW_CAMERA")
        layout.prop(tour.settings, "preview")
        row = layout.row(align=True)
        row.use_property_split = False
        for name in ("Photos", "Stops"):
            if shown := home.find_layer(context.view_layer.layer_collection, name):
                row.prop(shown, "hide_viewport", text=name, emboss=False)
        if preview.problem and tour.settings.preview != "OFF":
            status.paragraph(context, layout, preview.problem)


def _capture_options(context: Context, layout: UILayout, tour: Tour) -> None:
    _props(layout, tour, "training_seconds", "splat_file")
    layout.operator("roomreel.match_photo", icon="IMAGE_DATA")
    if compat.NATIVE_SPLATS:
        words = "Reload Splats" if home.part(tour, splats.SPLATS) else "Load Splats"
        layout.operator("roomreel.load_splats", text=words, icon="OUTLINER_OB_POINTCLOUD")


def _path(context: Context, layout: UILayout, tour: Tour) -> None:
    settings = tour.settings
    if not tour.has(settings.root):
        layout.label(text="Needs a 3D home", icon="INFO")
        return
    if not settings.stops:
        status.paragraph(context, layout, "Add stops, or let Plan Path choose them.").active = False
    side = _list(layout, settings, "stops", "stop_index", rows=6)
    side.operator("roomreel.add_view_stop", text="", icon="ADD")
    side.operator("roomreel.add_photo_stops", text="", icon="IMAGE_DATA")
    side.operator("roomreel.remove_stop", text="", icon="REMOVE")
    _arrows(side, "roomreel.move_stop")
    side.separator()
    side.operator("roomreel.look_through", text="", icon="VIEW_CAMERA").stop = True
    layout.prop(settings, "tour_seconds")
    column = layout.column(align=True)
    column.operator("roomreel.plan_path", icon="CON_FOLLOWPATH")
    row = column.row(align=True)
    row.operator("roomreel.plan_stretch", text="This Stretch")
    row.operator("roomreel.plan_variation", text="Variation")
    if settings.variations:
        _list(layout, settings, "variations", "variation_index", rows=2).operator(
            "roomreel.remove_variation", text="", icon="REMOVE"
        )


def _storyboard(context: Context, layout: UILayout, tour: Tour) -> None:
    settings, camera = tour.settings, tour.scene.camera
    if tour.trained and tour.has(settings.root) and not variations.is_overruled(tour):
        if not variations.current(tour):
            layout.label(text="No path is planned yet", icon="ERROR")
        elif camera != settings.camera:
            layout.label(text=f"The film will look through {camera.name if camera else 'no camera'}", icon="ERROR")
    if settings.film and not tasks.busy() and shots.is_outdated(settings.film):
        status.paragraph(
            context, layout, "The project has newer shots than these strips. Press Build Film."
        ).alert = True
    if settings.lines:
        side = _list(layout, settings, "lines", "line_index", rows=4)
        side.operator("roomreel.add_photo_shots", text="", icon="ADD")
        _arrows(side, "roomreel.move_line")
        if 0 <= settings.line_index < len(settings.lines):
            line, column = settings.lines[settings.line_index], layout.column()
            for name in ("title", "seconds", "move") if line.kind == "PHOTO" else ("title", "seconds"):
                column.prop(line, name)
    layout.operator("roomreel.add_inbetween", text="Add In-between…", icon="IPO_EASE_IN_OUT")
    row = layout.row(align=True)
    row.operator("roomreel.build_film", icon="RENDERLAYERS")
    if context.area.type == _VIEWPORT:
        row.operator("roomreel.show_film", text="Edit Film", icon="SEQUENCE")


def _storyboard_options(context: Context, layout: UILayout, tour: Tour) -> None:
    _props(layout, tour, "film_seconds", "titles", "inbetweens", "parallax", "straighten", "match_colour")
    layout.operator("roomreel.reset_film", icon="LOOP_BACK")


def _objects(context: Context, layout: UILayout, tour: Tour) -> None:
    layout.operator("roomreel.add_objects", text="Show Selected in the Film", icon="OBJECT_DATA")
    layout.operator("roomreel.add_blur_box", icon="MOD_MASK")
    counts = f"Objects in the film: {len(staging.members(tour))}\nBlur boxes: {len(home.parts(tour, privacy.BOX))}"
    status.paragraph(context, layout, counts).active = False


def _narrate(context: Context, layout: UILayout, tour: Tour) -> None:
    _props(layout, tour, "facts", "music", "recording", "voice", "narrate")
    row = layout.row(align=True)
    row.operator("roomreel.narrate", icon="SPEAKER")
    row.operator("roomreel.show_summary", text="Summary", icon="TEXT")


def _captions(context: Context, layout: UILayout, tour: Tour) -> None:
    column = layout.column(align=True)
    for strip in narration.captions(tour):
        column.prop(strip, "text", text="")
    layout.operator("roomreel.speak_again", icon="PLAY_SOUND")


def _deliver(context: Context, layout: UILayout, tour: Tour) -> None:
    column = layout.column()
    column.use_property_split = False
    for name in ("shapes", "cuts"):
        column.row(align=True).prop(tour.settings, name)
    _props(layout, tour, "resolution", "codec", "output", "burn_captions", "timeline", "originals_url")
    sizes = ", ".join(f"{width} x {height}" for width, height in delivery.sizes(tour))
    status.paragraph(context, layout, f"{sizes} at {tour.fps:.4g} fps").active = False
    row = _big(layout)
    row.operator("roomreel.deliver", icon="RENDER_ANIMATION")
    row.operator("roomreel.open_delivery", text="", icon="FILE_FOLDER")


def _brand(context: Context, layout: UILayout, tour: Tour) -> None:
    _props(layout, tour, *(name for name in tour.settings.bl_rna.properties.keys() if name.startswith("brand_")))  # noqa: SIM118
    layout.operator("roomreel.load_brand_kit", icon="IMPORT")


def _props(layout: UILayout, tour: Tour, *names: str) -> None:
    column = layout.column()
    for name in names:
        row = column.row()
        # A tick box beside an empty label column leaves its own text no room.
        row.use_property_split = tour.settings.bl_rna.properties[name].type != "BOOLEAN"
        row.prop(tour.settings, name)


def _big(layout: UILayout) -> UILayout:
    row = layout.row(align=True)
    row.scale_y = 1.5
    return row


def _list(layout: UILayout, settings: Any, name: str, index: str, rows: int) -> UILayout:
    """Return the column beside it."""
    row = layout.row()
    row.template_list(f"ROOMREEL_UL_{name}", "", settings, name, settings, index, rows=rows)
    return row.column(align=True)


def _arrows(layout: UILayout, operator: str) -> None:
    layout.separator()
    layout.operator(operator, text="", icon="TRIA_UP").by = -1
    layout.operator(operator, text="", icon="TRIA_DOWN").by = 1


def _panel(space: str, label: str, contents: Contents, parent: Contents | None = None) -> type[Panel]:
    def name(of: Contents) -> str:
        return f"ROOMREEL_PT_{'view' if space == _VIEWPORT else 'film'}{of.__name__}"

    def poll(cls: type, context: Context) -> bool:
        if space == _SEQUENCER:
            return tour_of(context).settings.film is not None
        return contents is _tour or link.available()

    def draw(self: Panel, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        contents(context, self.layout, tour_of(context))

    members = {"bl_space_type": space, "bl_region_type": "UI", "bl_category": "Roomreel", "bl_label": label}
    nested = {"bl_parent_id": name(parent), "bl_options": {"DEFAULT_CLOSED"}} if parent else {}
    return type(name(contents), (Panel,), {**members, **nested, "poll": classmethod(poll), "draw": draw})


def _panels() -> Iterator[type[Panel]]:
    yield _panel(_VIEWPORT, "Tour", _tour)
    yield _panel(_VIEWPORT, "Capture", _capture)
    yield _panel(_VIEWPORT, "Options", _capture_options, _capture)
    yield _panel(_VIEWPORT, "Path", _path)
    yield _panel(_SEQUENCER, "Film", _film)
    for space in (_VIEWPORT, _SEQUENCER):
        yield _panel(space, "Storyboard", _storyboard)
        if space == _VIEWPORT:
            yield _panel(space, "Objects and Blur", _objects, _storyboard)
        yield _panel(space, "Options", _storyboard_options, _storyboard)
        yield _panel(space, "Narrate", _narrate)
        yield _panel(space, "Captions", _captions, _narrate)
        yield _panel(space, "Deliver", _deliver)
        yield _panel(space, "Brand Kit", _brand, _deliver)


CLASSES = tuple(_panels())
