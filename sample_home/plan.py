"""Draw a floor plan: two rows of rooms, chained so that one walk passes through them all."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from random import Random

from sample_home.boxes import Box, Frame, Span, around

CEILING = 2.7  # metres above the floor
STOREY = 2.9  # metres from floor to floor
LINING = 0.06  # each room's half of a partition
OUTER_WALL = 0.24
DOOR_HEIGHT = 2.15
STEPS, GOING, STAIR_WIDTH = 15, 0.25, 1.1


@dataclass(frozen=True)
class Wall:
    """One side of a room. Its frame is at floor level, mid-wall, facing into the room."""

    frame: Frame
    length: float
    outer: bool

    @property
    def thickness(self) -> float:
        return OUTER_WALL if self.outer else LINING


@dataclass(frozen=True)
class Room:
    name: str
    storey: int
    box: Box
    """The air between its walls, floor and ceiling."""


@dataclass(frozen=True)
class Doorway:
    rooms: tuple[str, str]
    frame: Frame
    """In the middle of the threshold, facing from the first room into the second."""
    width: float

    @property
    def box(self) -> Box:
        return self.frame.box(around(0, self.width), (-LINING, LINING), (0, DOOR_HEIGHT))


@dataclass(frozen=True)
class Window:
    room: str
    frame: Frame
    """On the wall's inner face at floor level, below the window's middle, facing the room."""
    width: float
    heights: Span

    @property
    def box(self) -> Box:
        return self.frame.box(around(0, self.width), (-OUTER_WALL, 0), self.heights)


@dataclass(frozen=True)
class Stairs:
    """One straight flight along an outer wall."""

    rooms: tuple[str, str]
    frame: Frame
    """At the foot of the first riser, facing up the flight."""
    open_side: int
    """The sign of x, in its frame, on which there is no wall."""

    @property
    def head(self) -> Frame:
        return self.frame.moved(y=STEPS * GOING, z=STOREY)

    @property
    def well(self) -> Box:
        """The flight and the hole that it needs in the floor above."""
        return self.frame.box(around(0, STAIR_WIDTH), (0, STEPS * GOING), (0, STOREY))

    @property
    def steps(self) -> list[Box]:
        across, rise = around(0, STAIR_WIDTH), STOREY / STEPS
        return [self.frame.box(across, (i * GOING, (i + 1) * GOING), (0, (i + 1) * rise)) for i in range(STEPS)]


@dataclass(frozen=True)
class Plan:
    rooms: tuple[Room, ...]
    """In the order of the walk. Names are unique."""
    doorways: tuple[Doorway, ...]
    windows: tuple[Window, ...]
    stairs: tuple[Stairs, ...]

    @property
    def storeys(self) -> int:
        return self.rooms[-1].storey + 1

    @property
    def bounds(self) -> Box:
        """The box around all the rooms' air."""
        return Box.around([corner for room in self.rooms for corner in room.box.corners])

    def walls(self, room: Room) -> list[Wall]:
        """The south, east, north and west walls."""
        (x, y, _), (width, depth, _) = room.box.centre.tolist(), room.box.size.tolist()
        bounds, walls = self.bounds, []
        for turns, (length, across) in enumerate(2 * [(width, depth), (depth, width)]):
            frame = Frame((x, y, room.box.z[0]), turns).moved(y=-across / 2)
            walls.append(Wall(frame, length, outer=frame.local(bounds).y[0] > -LINING))
        return walls


def draw_plan(rng: Random, storeys: int) -> Plan:
    """A plan whose walk goes east through the day rooms, or its mirror image."""
    day_rooms = [("living room", rng.uniform(5.4, 6.3)), ("kitchen", rng.uniform(4.5, 5.1))]
    if rng.random() < 0.3:
        day_rooms.reverse()
    south = (0.0, rng.uniform(4.5, 5.0))
    first, second = _row(day_rooms, south, storey=0)
    opening = _door_across(first, second, south[1] - rng.uniform(1.25, 1.45), rng.uniform(1.4, 1.7))
    rest = (_night_rooms if storeys == 1 else _hall_and_upstairs)(rng, first, second)
    plan = replace(rest, rooms=(first, second, *rest.rooms), doorways=(opening, *rest.doorways))
    windows = [window for room in plan.rooms for window in _windows(rng, plan, room)]
    plan = replace(plan, windows=tuple(windows))
    return _mirrored(plan) if rng.random() < 0.5 else plan


def _night_rooms(rng: Random, first: Room, second: Room) -> Plan:
    """The north row of a flat, walked from east to west."""
    width, spine = second.box.x[1] + LINING, second.box.y[1] + LINING
    north = (spine, spine + rng.uniform(4.3, 4.7))
    bath, lobby = rng.uniform(2.7, 3.0), rng.uniform(2.9, 3.2)
    widths = [("bathroom", bath), ("bedroom", width - bath - lobby), ("hall", lobby)]
    bathroom, bedroom, hall = _row(widths, north, storey=0)
    inset = rng.uniform(1.0, 1.15)
    lane = north[1] - inset if rng.random() < 0.6 else north[0] + inset
    doorways = (
        _door_along(second, hall, width - rng.uniform(1.4, 1.55), rng.uniform(1.05, 1.2)),
        _door_across(hall, bedroom, lane, rng.uniform(1.0, 1.15)),
        _door_across(bedroom, bathroom, lane + rng.uniform(-0.1, 0.1), 1.0),
    )
    return Plan((hall, bedroom, bathroom), doorways, (), ())


def _hall_and_upstairs(rng: Random, first: Room, second: Room) -> Plan:
    """A long hall whose stairs climb westwards, and three rooms over the day rooms."""
    width, spine = second.box.x[1] + LINING, second.box.y[1] + LINING
    north = (spine, spine + rng.uniform(2.9, 3.3))
    (hall,), (landing,) = _row([("hall", width)], north, 0), _row([("landing", width)], north, 1)
    small, bath = rng.uniform(3.1, 3.4), rng.uniform(2.6, 2.9)
    widths = [("study", small), ("bedroom", width - small - bath), ("bathroom", bath)]
    study, bedroom, bathroom = _row(widths, (0, spine), storey=1)
    foot = Frame((width - rng.uniform(2.7, 3.1), hall.box.y[1] - STAIR_WIDTH / 2, 0), turns=1)
    lane = rng.uniform(1.0, 1.15)
    doorways = [
        _door_along(second, hall, width - rng.uniform(1.4, 1.55), rng.uniform(1.05, 1.2)),
        _door_along(landing, study, rng.uniform(1.5, 1.9), 1.05),
        _door_across(study, bedroom, lane, rng.uniform(1.0, 1.15)),
        _door_across(bedroom, bathroom, lane + rng.uniform(-0.1, 0.1), 1.0),
    ]
    if rng.random() < 0.6:
        doorways.append(_door_along(first, hall, rng.uniform(2.4, 3.2), 1.0))
    stairs = Stairs((hall.name, landing.name), foot, open_side=-1)
    return Plan((hall, landing, study, bedroom, bathroom), tuple(doorways), (), (stairs,))


def _row(widths: list[tuple[str, float]], y: Span, storey: int) -> list[Room]:
    edges = pairwise(accumulate((width for _, width in widths), initial=0.0))
    z = (storey * STOREY, storey * STOREY + CEILING)
    return [
        Room(name, storey, Box(x, y, z).grown(-LINING, -LINING, 0)) for (name, _), x in zip(widths, edges, strict=True)
    ]


def _door_across(a: Room, b: Room, y: float, width: float) -> Doorway:
    """A doorway between neighbours in one row."""
    eastwards = a.box.x < b.box.x
    x = min(a.box.x, b.box.x)[1] + LINING
    return Doorway((a.name, b.name), Frame((x, y, a.box.z[0]), 3 if eastwards else 1), width)


def _door_along(a: Room, b: Room, x: float, width: float) -> Doorway:
    """A doorway in the wall between the rows."""
    northwards = a.box.y < b.box.y
    y = min(a.box.y, b.box.y)[1] + LINING
    return Doorway((a.name, b.name), Frame((x, y, a.box.z[0]), 0 if northwards else 2), width)


def _windows(rng: Random, plan: Plan, room: Room) -> list[Window]:
    """Windows in the long front, or in the gables where stairs take that wall."""
    south, east, north, west = plan.walls(room)
    has_stairs = any(room.name in stairs.rooms for stairs in plan.stairs)
    sill = {"living room": 0.5, "bathroom": 1.25}.get(room.name, 0.85)
    windows = []
    for wall in (east, west) if has_stairs else (south, north):
        if wall.outer:
            count = 2 if wall.length > 5.1 else 1
            width = min(rng.uniform(0.42, 0.5) * wall.length / count, 2.1)
            for i in range(count):
                frame = wall.frame.moved(x=(i - (count - 1) / 2) * 0.42 * wall.length)
                windows.append(Window(room.name, frame, width, (sill, 2.35)))
    return windows


def _mirrored(plan: Plan) -> Plan:
    width = sum(plan.bounds.x)

    def flip(frame: Frame) -> Frame:
        x, y, z = frame.origin
        return Frame((width - x, y, z), -frame.turns % 4)

    return Plan(
        tuple(replace(r, box=r.box._replace(x=(width - r.box.x[1], width - r.box.x[0]))) for r in plan.rooms),
        tuple(replace(d, frame=flip(d.frame)) for d in plan.doorways),
        tuple(replace(w, frame=flip(w.frame)) for w in plan.windows),
        tuple(replace(s, frame=flip(s.frame), open_side=-s.open_side) for s in plan.stairs),
    )
