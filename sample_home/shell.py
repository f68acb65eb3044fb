"""The building's walls, floors, ceilings, glazing and stairs, as solid boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

from sample_home.boxes import Box, around
from sample_home.plan import CEILING, GOING, STAIR_WIDTH, STEPS, STOREY, Plan, Room, Stairs

SLAB = (STOREY - CEILING) / 2  # a floor and the ceiling below it share the gap between storeys
RAIL_HEIGHT, RAIL_WIDTH = 0.95, 0.05


@dataclass(frozen=True)
class Solid:
    """Something that a camera cannot pass through."""

    kind: str
    room: str
    box: Box


def build_shell(plan: Plan) -> list[Solid]:
    solids = [solid for room in plan.rooms for solid in _enclosure(plan, room)]
    solids += [Solid("window", window.room, window.box) for window in plan.windows]
    return solids + [solid for stairs in plan.stairs for solid in _staircase(stairs)]


def openings(plan: Plan) -> list[Box]:
    """The holes in the walls."""
    return [door.box for door in plan.doorways] + [window.box for window in plan.windows]


def _enclosure(plan: Plan, room: Room) -> Iterator[Solid]:
    walls, holes = plan.walls(room), openings(plan)
    for i, wall in enumerate(walls):
        # Each wall also fills the corner at one of its ends, so no light leaks in.
        along = (-wall.length / 2, wall.length / 2 + walls[(i + 1) % 4].thickness)
        whole = wall.frame.box(along, (-wall.thickness, 0), (-SLAB, CEILING + SLAB))
        yield from (Solid("wall", room.name, part) for part in whole.without(holes))
    floor, ceiling = room.box.z
    wells = [stairs.well for stairs in plan.stairs]
    for kind, z in (("floor", (floor - SLAB, floor)), ("ceiling", (ceiling, ceiling + SLAB))):
        yield from (Solid(kind, room.name, part) for part in room.box._replace(z=z).without(wells))


def _staircase(stairs: Stairs) -> Iterator[Solid]:
    below, above = stairs.rooms
    frame, side = stairs.frame, stairs.open_side
    for step in stairs.steps:
        yield Solid("step", below, step)
        _, y, (_, tread) = frame.local(step)
        x = around(side * (STAIR_WIDTH - RAIL_WIDTH) / 2, RAIL_WIDTH)
        yield Solid("banister", below, frame.box(x, y, (tread, tread + RAIL_HEIGHT)))
    z = (STOREY, STOREY + RAIL_HEIGHT)
    beside = around(side * (STAIR_WIDTH + RAIL_WIDTH) / 2, RAIL_WIDTH)
    yield Solid("railing", above, frame.box(beside, (-RAIL_WIDTH, STEPS * GOING), z))
    yield Solid("railing", above, frame.box(around(0, STAIR_WIDTH), (-RAIL_WIDTH, 0), z))
