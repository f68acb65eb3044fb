"""Showing the running task's progress, or how the last one ended."""

import textwrap

from bpy.types import Context, Header, UILayout

from .. import tasks
from ..errors import EXPECTED, Cancelled

_NOTES_SHOWN = 2


def draw(context: Context, layout: UILayout) -> None:
    if (task := tasks.latest) is None:
        return
    box = layout.box()
    if not task.done:
        paragraph(context, box, f"Step {task.step}\n{task.doing}" if task.step else task.doing)
        row = box.row(align=True)
        row.progress(text=progress_text(task), factor=task.fraction or 0)
        row.operator("roomreel.cancel", text="", icon="X")
    elif task.error is None:
        box.label(text=f"{task.title}: done", icon="CHECKMARK")
    elif isinstance(task.error, Cancelled):
        paragraph(context, box, str(task.error))
    else:
        row = box.row()
        row.alert = True
        row.label(text=f"{task.title} failed", icon="ERROR")
        expected = isinstance(task.error, EXPECTED)
        paragraph(context, box, str(task.error) if expected else f"This is a fault in Roomreel: {task.error!r}")
        box.operator("roomreel.open_log", icon="TEXT")
    for text in task.notes[-_NOTES_SHOWN:] if task.done and not task.error else ():
        paragraph(context, box, text).active = False


def progress_text(task: tasks.Task) -> str:
    if task.fraction is None:
        return "Working…"
    if (left := task.seconds_left) is None:
        return f"{task.fraction:.0%}"
    return f"{task.fraction:.0%}, {f'{left:.0f} s' if left < 90 else f'{left / 60:.0f} min'} left"


def paragraph(context: Context, layout: UILayout, text: str) -> UILayout:
    """Labels do not wrap, so this breaks the text at about 6 points a letter."""
    points = context.region.width / context.preferences.system.ui_scale - 70
    column = layout.column(align=True)
    column.scale_y = 0.8
    for given in text.splitlines():
        for line in textwrap.wrap(given, max(16, int(points / 6))):
            column.label(text=line, translate=False)
    return column


def draw_in_status_bar(header: Header, context: Context) -> None:
    """Where Blender shows its own jobs, so that progress is in sight with the sidebar closed or scrolled."""
    if (task := tasks.latest) and not task.done:
        row = header.layout.row(align=True)
        row.label(text=task.doing, translate=False)
        bar = row.row(align=True)
        bar.ui_units_x = 8
        bar.progress(text=progress_text(task), factor=task.fraction or 0)
        row.operator("roomreel.cancel", text="", icon="X")
    elif task and task.error and not isinstance(task.error, Cancelled):
        row = header.layout.row()
        row.alert = True
        row.label(text=f"{task.title} failed: {textwrap.shorten(str(task.error), 110)}", icon="ERROR", translate=False)
