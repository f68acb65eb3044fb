"""The Roomreel extension for Blender. Scripts use its `api` module."""

import bpy

from . import backend, filepaths, operators, panels, properties, tasks

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (properties.Preferences, properties.Settings, *operators.CLASSES, *panels.CLASSES)
)
_HANDLERS = (
    (bpy.app.handlers.load_pre, tasks.cancel_before_load),
    (bpy.app.handlers.save_pre, filepaths.before_save),
    (bpy.app.handlers.save_post, filepaths.after_save),
    (bpy.app.handlers.save_post_fail, filepaths.after_save),
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.roomreel = bpy.props.PointerProperty(type=properties.Settings)
    for handlers, handler in _HANDLERS:
        handlers.append(bpy.app.handlers.persistent(handler))


def unregister() -> None:
    tasks.cancel()
    backend.stop()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
    del bpy.types.Scene.roomreel
    _unregister_classes()
