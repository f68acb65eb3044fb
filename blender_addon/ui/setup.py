"""The backend's state and its buttons, in the preferences and wherever a backend is missing."""

import bpy
from bpy.types import Context, UILayout

from ..backend import installer, link, log
from ..tour import preferences
from . import status

_LOG_LINES = 6


def draw_install(context: Context, layout: UILayout) -> None:
    if not bpy.app.online_access:
        status.paragraph(context, layout, "Installing needs the internet, and Blender's online access is off.")
        layout.prop(context.preferences.system, "use_online_access", text="Allow Online Access")
    words = {"missing": "Install Backend", "outdated": "Update Backend", "ready": "Install Again"}
    row = layout.row()
    row.enabled = bpy.app.online_access
    row.operator("roomreel.install_backend", text=words[installer.state()], icon="IMPORT")


def draw_preferences(context: Context, layout: UILayout) -> None:
    settings, box = preferences(), layout.box()
    box.label(text=_state(), icon="CHECKMARK" if link.available() else "ERROR")
    if found := link.checkup:
        device = (
            ", ".join(found["gpu"]["cards"]) if found["device"] == "cuda" else f"the CPU, {found['threads']} threads"
        )
        box.label(text=f"Roomreel {found['roomreel']} runs on {device}, with {found['memory_gb']} GB of memory")
        if found["gpu"]["cards"] and found["next_step"]:
            status.paragraph(context, box, found["next_step"])
    draw_install(context, box)
    row = box.row(align=True)
    for name in ("check_backend", "free_memory", "stop_backend"):
        row.operator(f"roomreel.{name}")
    status.draw(context, layout)

    column = layout.column()
    column.use_property_split = True
    for name in ("device", "command", "connection_file", "torch_index"):
        column.prop(settings, name)
    box = layout.box()
    lines = box.column(align=True)
    lines.active, lines.scale_y = False, 0.8
    for line in log.last_lines(log.file())[-_LOG_LINES:] or ["The log is empty"]:
        lines.label(text=line, translate=False)
    box.operator("roomreel.open_log", icon="TEXT")


def _state() -> str:
    if link.connected():
        return "The backend is running" + (", and ends with Blender" if link.is_own() else ", apart from Blender")
    if link.available():
        return "The backend starts when it is needed"
    return "The backend needs an update" if installer.state() == "outdated" else "The backend is not installed"
