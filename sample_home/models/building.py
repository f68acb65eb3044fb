"""Dress the shell: paint, floors, skirting, door and window frames, and stairs."""

from functools import partial

import numpy as np

from sample_home.boxes import Box, Span, around
from sample_home.models import textures
from sample_home.models.cabinets import framed
from sample_home.models.finishes import BRASS, MATTE, OAK, TRIM, Finish, Painter
from sample_home.models.shapes import Sketch
from sample_home.plan import CEILING, DOOR_HEIGHT, GOING, LINING, Doorway, Plan, Room, Wall, Window
from sample_home.shell import RAIL_HEIGHT, Solid, build_shell, openings

_PAINTS = {
    "living room": ("#ebe6dc", "#e6e3dc"),
    "kitchen": ("#ece8df", "#ebe6d9"),
    "bedroom": ("#b9c4b6", "#b5c2c8", "#e0d0c2"),
    "study": ("#c3ccd0", "#cfd0ba"),
    "hall": ("#e8dcc8", "#dfdccf"),
}


def model_building(s: Sketch, plan: Plan) -> None:
    paints = {room.name: MATTE.tinted(s.pick(_PAINTS.get(room.name, ("#f0e8da",)))) for room in plan.rooms}
    shell = build_shell(plan)
    for solid in shell:
        if solid.kind == "wall":
            s.box(*solid.box, paints[solid.room], bevel=0)
        elif solid.kind == "ceiling":
            s.box(*solid.box, TRIM, bevel=0)
        elif solid.kind == "floor":
            s.box(*solid.box, _flooring(s, solid), bevel=0)
        elif solid.kind == "step":
            x, y, (floor, tread) = solid.box
            s.box(x, y, (floor, tread - 0.03), TRIM, bevel=0)
            s.box(*Box(x, y, (tread - 0.03, tread)).grown(0.012, 0.005, 0), OAK, bevel=0.008)
        elif solid.kind in ("banister", "railing"):
            _balusters(s, solid)
    for room in plan.rooms:
        for wall in plan.walls(room):
            _trim(s.within(wall.frame), plan, room, wall)
    for door in plan.doorways:
        _door_frame(s.within(door.frame), door)
    for window in plan.windows:
        _window_frame(s.within(window.frame), window)
    if rails := [solid.box for solid in shell if solid.kind == "banister"]:
        s.tube([(*box.centre[:2], box.z[1] - 0.1) for box in (rails[0], rails[-1])], 0.024, OAK)


def _flooring(s: Sketch, floor: Solid) -> Finish:
    width, depth, _ = floor.box.size
    painters: dict[str, Painter] = {
        "bathroom": textures.terrazzo,
        "hall": partial(textures.tiles, colour="#bd8c70", tile=(72, 72)),
    }
    return s.unique(painters.get(floor.room, textures.planks), width, depth, roughness=0.42)


def _trim(s: Sketch, plan: Plan, room: Room, wall: Wall) -> None:
    """Skirting and a cornice, or in the bathroom tiles to chest height."""
    holes = [box.grown(0.03, 0.03, 0) for box in openings(plan)] + [stairs.well for stairs in plan.stairs]
    holes = [wall.frame.local(hole) for hole in holes]

    def band(depth: float, z: Span) -> list[Box]:
        return Box(around(0, wall.length), (0, depth), z).without(holes)

    if room.name == "bathroom":
        glazed = partial(textures.tiles, colour="#7fa39c", tile=(39, 39))
        for part in band(0.008, (0, 1.17)):
            s.panel(part.x, 0.008, part.z, s.unique(glazed, part.size[0], part.size[2], roughness=0.25))
    skirting = (1.17, 1.19) if room.name == "bathroom" else (0, 0.12)
    cornice = band(0.018, (CEILING - 0.1, CEILING - 0.04)) + band(0.04, (CEILING - 0.04, CEILING))
    for part in band(0.016, skirting) + cornice:
        s.box(*part, TRIM, bevel=0.007)


def _door_frame(s: Sketch, door: Doorway) -> None:
    through, head = around(0, 2 * LINING + 0.044), DOOR_HEIGHT - 0.012
    for side in (-1, 1):
        s.box(around(side * (door.width / 2 + 0.033), 0.09), through, (0, head), TRIM, 0.006)
    s.box(around(0, door.width + 0.156), through, (head, head + 0.09), TRIM, 0.006)
    s.box(around(0, door.width), around(0, 2 * LINING + 0.02), (-0.01, 0.006), OAK)


def _window_frame(s: Sketch, window: Window) -> None:
    """Casements with glazing bars, and no glass, which would only add noise."""
    x, (sill, head) = around(0, window.width), window.heights
    framed(s, x, (-0.17, -0.1), window.heights, 0.055, TRIM)
    framed(s, around(0, window.width + 0.13), (-0.1, 0.016), (sill - 0.065, head + 0.065), 0.07, TRIM)
    s.box(around(0, window.width + 0.02), (-0.1, 0.04), (sill - 0.015, sill + 0.015), TRIM, 0.008)
    for mullion in np.linspace(*x, 4 if window.width > 1.6 else 3)[1:-1]:
        s.box(around(mullion, 0.06), (-0.165, -0.105), (sill, head), TRIM)
        s.box(around(mullion, 0.014), (-0.105, -0.08), around(sill + 0.65, 0.11), BRASS)
    for bar in np.linspace(sill, head, round((head - sill) / 0.55) + 1)[1:-1]:
        s.box(x, (-0.15, -0.12), around(bar, 0.024), TRIM)


def _balusters(s: Sketch, solid: Solid) -> None:
    """Uprights along a box. A level railing has its own handrail; a flight's is one piece."""
    box, level = solid.box, solid.kind == "railing"
    along = box.size * (np.arange(3) == box.size[:2].argmax())
    count = 2 * round(along.max() / GOING) if level else 1
    foot = box.centre - (0, 0, RAIL_HEIGHT / 2)
    for share in (np.arange(count) + 0.5) / count - 0.5:
        height = RAIL_HEIGHT - (0.03 if level else 0.1)
        s.at(*(foot + share * along)).box(around(0, 0.026), around(0, 0.026), (0, height), TRIM)
    if level:
        s.box(box.x, box.y, (box.z[1] - 0.04, box.z[1]), OAK, bevel=0.012)
