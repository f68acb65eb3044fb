"""The rows of the sidebar's lists."""

from typing import Any

from bpy.types import Context, UILayout, UIList

from ..tour import Tour

_ICONS = {"PHOTO": "IMAGE_DATA", "CLIP": "FILE_MOVIE", "PATH": "CON_FOLLOWPATH", "BETWEEN": "IPO_EASE_IN_OUT"}


class _List(UIList):
    def draw_item(
        self, context: Context, layout: UILayout, data: Any, item: Any, icon: int, active: Any, name: str
    ) -> None:
        layout.use_property_split = False
        if "camera" in item.bl_rna.properties and not Tour(data.id_data.session_uid).has(item.camera):
            layout.label(text="Deleted", icon="ERROR")
        else:
            self.row(layout, item)

    def row(self, layout: UILayout, item: Any) -> None:
        raise NotImplementedError


class ROOMREEL_UL_stops(_List):
    def row(self, layout: UILayout, item: Any) -> None:
        split = layout.split(factor=0.68)
        split.prop(item.camera, "name", text="", emboss=False, icon="PAUSE" if item.hold else "DOT")
        split.prop(item, "hold", text="", emboss=False)


class ROOMREEL_UL_variations(_List):
    def row(self, layout: UILayout, item: Any) -> None:
        layout.prop(item.camera, "name", text="", emboss=False, icon="OUTLINER_OB_CAMERA")
        if item.curve:
            layout.prop(item.curve, "hide_viewport", text="", emboss=False)


class ROOMREEL_UL_lines(_List):
    def row(self, layout: UILayout, item: Any) -> None:
        layout.prop(item, "use", text="")
        row = layout.row()
        row.active = item.use
        row.label(
            text=f"{item.title} ({item.name})" if item.title else item.name, icon=_ICONS[item.kind], translate=False
        )
        layout.prop(item, "lock", text="", emboss=False, icon="LOCKED" if item.lock else "UNLOCKED")


CLASSES = (ROOMREEL_UL_stops, ROOMREEL_UL_variations, ROOMREEL_UL_lines)
