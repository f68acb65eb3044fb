"""What furniture each kind of room gets, and how the pieces are grouped."""

from collections.abc import Callable
from random import Random

from sample_home.placement import NoSpaceError, Piece, Placer
from sample_home.plan import CEILING, Plan
from sample_home.walk import Walk

WALL_DECOR = frozenset({"picture", "jar shelves", "coat rail", "towel rail"})


def furnish(rng: Random, plan: Plan, walk: Walk) -> list[Piece]:
    """Furnish every room. Raises NoSpaceError if a room cannot take what defines it."""
    pieces = []
    for room in plan.rooms:
        placer = Placer(rng, plan, room, walk)
        _RECIPES[room.name](placer)
        _decorate(placer)
        pieces += placer.pieces
    return pieces


def _need(piece: Piece | None) -> Piece:
    if piece is None:
        raise NoSpaceError
    return piece


def _curtains(room: Placer) -> None:
    for window in room.windows:
        for side in (-1, 1):
            frame = window.frame.moved(x=side * (window.width / 2 + 0.2), z=0.02)
            room.put("curtain", frame, (0.38, 0.15, 2.5))
        room.put("curtain pole", window.frame.moved(z=2.52), (window.width + 0.86, 0.1, 0.05))


def _pendant(room: Placer, over: Piece, drop: float) -> None:
    frame = over.frame.moved(y=over.size[1] / 2 - 0.25, z=CEILING - drop)
    room.put("pendant", frame, (0.5, 0.5, drop))


def _living_room(room: Placer) -> None:
    _curtains(room)
    sofa = _need(room.against_wall("sofa", (2.4, 0.98, 0.88), front=1.2, beside=0.55))
    at = sofa.frame
    room.put("picture", at.moved(z=1.12), (1.6, 0.04, 1.05))
    room.put("rug", at.moved(y=0.6), (2.9, 2.2, 0.012))
    if table := room.put("coffee table", at.moved(y=1.4), (1.15, 0.62, 0.72)):
        _pendant(room, table, drop=0.6)
    side = room.rng.choice((-1, 1))
    room.put("floor lamp", at.moved(x=side * 1.5, y=0.15), (0.46, 0.46, 1.62))
    room.put("side table", at.moved(x=-side * 1.5, y=0.1), (0.46, 0.42, 1.05))
    for end in (-1, 1):
        room.put("armchair", at.moved(x=end * 1.85, y=1.85, turns=end), (0.8, 0.82, 0.84))
    room.against_wall("bookcase", (1.7, 0.33, 2.1))
    room.against_wall("sideboard", (1.5, 0.42, 1.2))
    room.in_corner("plant", (0.8, 0.8, 1.75))
    room.in_corner("plant", (0.6, 0.6, 1.2))


def _kitchen(room: Placer) -> None:
    _need(
        room.against_wall("kitchen units", (4.2, 0.64, 2.25), front=0.7)
        or room.against_wall("kitchen units", (3.0, 0.64, 2.25), front=0.7)
    )
    _curtains(room)
    area = _need(room.free_area((1.6, 1.75, 1.1)))
    table = _need(room.put("dining table", area.frame.moved(y=0.45), (1.5, 0.85, 1.1)))
    for x in (-0.36, 0.36):
        room.put("chair", area.frame.moved(x=x), (0.44, 0.45, 0.82))
        room.put("chair", area.frame.moved(x=x, y=1.75, turns=2), (0.44, 0.45, 0.82))
    _pendant(room, table, drop=1.0)
    room.against_wall("sideboard", (1.2, 0.42, 1.2))
    room.in_corner("plant", (0.6, 0.6, 1.4))
    room.hang("jar shelves", (0.9, 0.24, 0.72), heights=(1.75,))


def _hall(room: Placer) -> None:
    _need(room.against_wall("front door", (1.1, 0.08, 2.2), front=0.9, outer=True))
    room.against_wall("bookcase", (1.15, 0.33, 2.1))
    room.against_wall("bench", (1.1, 0.38, 0.8))
    room.hang("coat rail", (1.0, 0.14, 0.85), heights=(1.4,))
    _landing(room)


def _landing(room: Placer) -> None:
    room.against_wall("sideboard", (1.1, 0.36, 1.2))
    room.in_corner("plant", (0.6, 0.6, 1.4))
    room.middle_rug(1.2, 2.9)


def _study(room: Placer) -> None:
    desk = _need(room.against_wall("desk", (1.3, 0.62, 1.2), front=0.5))
    room.put("chair", desk.frame.moved(y=1.08, turns=2), (0.44, 0.45, 0.82))
    _curtains(room)
    room.against_wall("bookcase", (1.15, 0.33, 2.1))
    room.in_corner("plant", (0.6, 0.6, 1.4))
    room.middle_rug(1.6, 2.4)


def _bedroom(room: Placer) -> None:
    _curtains(room)
    bed = _need(
        room.against_wall("bed", (1.76, 2.15, 1.15), front=0.35, beside=0.5)
        or room.against_wall("bed", (1.56, 2.1, 1.15), front=0.35, beside=0.3)
    )
    for side in (-1, 1):
        room.put("side table", bed.frame.moved(x=side * (bed.size[0] / 2 + 0.26)), (0.46, 0.42, 1.05))
    room.put("picture", bed.frame.moved(z=1.33), (1.3, 0.04, 0.8))
    room.put("rug", bed.frame.moved(y=0.9), (2.6, 2.0, 0.012))
    _pendant(room, bed, drop=0.55)
    room.against_wall("wardrobe", (1.1, 0.58, 2.0))
    room.against_wall("sideboard", (1.1, 0.42, 1.2))
    room.in_corner("plant", (0.6, 0.6, 1.4))
    room.against_wall("armchair", (0.8, 0.82, 0.84))


def _bathroom(room: Placer) -> None:
    bath = _need(room.against_wall("bath", (1.75, 0.85, 0.85), front=0.5))
    room.put("rug", bath.frame.moved(y=0.92), (1.15, 0.65, 0.012))
    _need(room.against_wall("washstand", (1.0, 0.5, 1.12)))
    _need(room.against_wall("toilet", (0.4, 0.66, 0.82), beside=0.15))
    room.in_corner("plant", (0.5, 0.5, 1.3))
    room.hang("towel rail", (0.75, 0.12, 0.7), heights=(1.0,))
    room.hang("jar shelves", (0.9, 0.24, 0.72), heights=(1.75,))


def _decorate(room: Placer) -> None:
    """Hang pictures, large ones first, until no long stretch of wall in view is bare."""
    heights: tuple[float, ...] = (1.5, 1.7, 1.9)
    sizes = [(1.0, 0.72, 1), (0.6, 0.8, 4), (0.4, 0.52, 8)]
    if room.room.name == "bathroom":
        heights, sizes = (1.65,), [(0.5, 0.62, 4)]
    for width, height, most in sizes:
        for _ in range(most):
            if not room.hang("picture", (width, 0.04, height), heights):
                break


_RECIPES: dict[str, Callable[[Placer], None]] = {
    "living room": _living_room,
    "kitchen": _kitchen,
    "hall": _hall,
    "landing": _landing,
    "study": _study,
    "bedroom": _bedroom,
    "bathroom": _bathroom,
}
