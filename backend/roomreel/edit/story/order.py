"""The order in which an agent shows a home's rooms."""

import re
from collections import Counter
from collections.abc import Collection

from roomreel.narration.home import Home, Kind, Room

_TOUR: tuple[Kind, ...] = (
    *("front", "entrance", "living", "dining", "kitchen", "study", "unknown", "hall", "stairs", "bedroom"),
    *("closet", "gym", "laundry", "garage", "balcony", "garden", "pool"),
)
_WORTH: dict[Kind, float] = {
    **{"front": 1.0, "living": 0.95, "kitchen": 0.9, "bedroom": 0.8, "pool": 0.75, "garden": 0.7, "dining": 0.65},
    **{"bathroom": 0.6, "balcony": 0.55, "unknown": 0.5, "study": 0.45, "entrance": 0.4, "gym": 0.4},
}
_MINOR = 0.2
_MAIN = re.compile(r"\b(master|main|primary|principal|en.?suite)\b", re.IGNORECASE)


def worth(room: Room | None) -> float:
    """How much a film would miss it, from 0 to 1."""
    return _WORTH.get(room.kind, _MINOR) if room else _WORTH["unknown"]


def is_main(room: Room | None) -> bool:
    """Fit to open a film."""
    return worth(room) >= _WORTH["unknown"] and not (room and room.kind == "bathroom")


def place(room: Room) -> int:
    return _TOUR.index("bedroom" if room.kind == "bathroom" else room.kind)


def appeal(home: Home, room: Room) -> float:
    return max(home.appeal.get(photo, 0.5) for photo in room.photos)


def opening(home: Home, rooms: list[Room]) -> Room:
    """The front of the house, if a photo shows it whole, or else the best wide view of a room that matters."""

    def merit(room: Room) -> tuple[bool, bool, float]:
        look = appeal(home, room)
        return room.kind == "front" and look >= 0.5, is_main(room), look + worth(room) / 4

    return max(rooms, key=merit)


def in_order(home: Home, rooms: list[Room], poorer: Collection[str] = ()) -> list[Room]:
    """The main or else the best bedroom is followed by such a bathroom, and those by the next best of each.

    The rooms with the ids `poorer` come after the others of their kind.
    """
    seen, keys = Counter[Kind](), {}
    for room in sorted(rooms, key=lambda room: (not _MAIN.search(room.name), room.id in poorer, -appeal(home, room))):
        seen[room.kind] += 1
        keys[room.id] = room is not opening(home, rooms), place(room), seen[room.kind], room.kind == "bathroom"
    return sorted(rooms, key=lambda room: keys[room.id])
