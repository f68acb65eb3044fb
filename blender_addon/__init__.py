"""The Roomreel extension for Blender. Scripts use its `api` module."""

import bpy

from . import api, filepaths, properties, tasks
from .ui import imports, lists, navigation, operators, panels, status
from .viewport import drawing

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    [one for module in (properties, operators, navigation, imports, lists, panels) for one in module.CLASSES]
)
_HANDLERS = (
    (bpy.app.handlers.load_pre, tasks.cancel_before_load),
    (bpy.app.handlers.load_pre, drawing.forget),
    (bpy.app.handlers.depsgraph_update_post, drawing.after_change),
    (bpy.app.handlers.save_pre, filepaths.before_save),
    (bpy.app.handlers.save_post, filepaths.after_save),
    (bpy.app.handlers.save_post_fail, filepaths.after_save),
)
_MENUS = (
    (bpy.types.TOPBAR_MT_file_import, imports.draw_menu),
    (bpy.types.STATUSBAR_HT_header, status.draw_in_status_bar),
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.roomreel = bpy.props.PointerProperty(type=properties.Settings)
    for handlers, handler in _HANDLERS:
        handlers.append(bpy.app.handlers.persistent(handler))
    for menu, draw in _MENUS:
        menu.append(draw)
    drawing.register()


def unregister() -> None:
    api.stop_backend()
    drawing.unregister()
    for menu, draw in _MENUS:
        menu.remove(draw)
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
    del bpy.types.Scene.roomreel
    _unregister_classes()
