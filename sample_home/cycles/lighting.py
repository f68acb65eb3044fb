"""Light a home with a low sun, daylight at each window, and its lamps."""

from collections.abc import Sequence

import bpy
from mathutils import Vector

from sample_home.boxes import Array
from sample_home.cycles.materials import linear, shader_tree
from sample_home.cycles.meshes import add_object
from sample_home.plan import Plan

_SUN_DIRECTION = (0.5, 0.75, -0.47)
_WATTS, _WATTS_PER_SQUARE_METRE = 26, 1.5  # of daylight in each room


def add_lights(plan: Plan, bulbs: Sequence[Array]) -> None:
    _add_sky()
    # The sun slants towards the far end of the first room, which the first photos face.
    x, y, z = _SUN_DIRECTION
    x *= 1 if plan.rooms[0].box.x > plan.rooms[1].box.x else -1
    _light("SUN", 5.0, "#ffeed8", (0, 0, 0), (x, y, z)).angle = 0.02
    for room in plan.rooms:
        windows = [window for window in plan.windows if window.room == room.name]
        watts = (_WATTS + _WATTS_PER_SQUARE_METRE * room.box.size[:2].prod()) / len(windows)
        for window in windows:
            # A lamp in the opening converges far sooner than sky light that must find it.
            position = window.frame.to_world((0, 0.05, sum(window.heights) / 2))
            lamp = _light("AREA", watts, "#f8f9fc", position.tolist(), window.frame.rotation[:, 1].tolist())
            lamp.shape, lamp.size, lamp.size_y = "RECTANGLE", window.width, window.box.size[2]
    for bulb in bulbs:
        _light("POINT", 3.5, "#ffd9a8", bulb.tolist(), (0, 0, -1)).shadow_soft_size = 0.03


def _light(
    kind: str, energy: float, colour: str, position: Sequence[float], direction: Sequence[float]
) -> bpy.types.Light:
    light = bpy.data.lights.new("light", kind)
    light.energy, light.color = energy, linear(colour)[:3]
    holder = add_object("light", light)
    holder.location = position
    holder.rotation_euler = Vector(direction).to_track_quat("-Z", "Y").to_euler()
    holder.visible_camera = False
    return light


def _add_sky() -> None:
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    world.cycles.sampling_method = "NONE"
    background = shader_tree(world).nodes["Background"]
    background.inputs["Color"].default_value = linear("#d5e9f8")
    background.inputs["Strength"].default_value = 1.25
