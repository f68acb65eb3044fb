"""The stretches of the user's clips that are fit to show, room by room."""

from dataclasses import dataclass

import numpy as np

from roomreel.capture.steadiness import STEP, UNUSABLE
from roomreel.edit.material import Material, runs

STEADY, _PASSABLE = 1.0, 2.0
_SHORTEST, _USUAL, _LONGEST = 2.5, 8.0, 20.0
_ENOUGH = 4.0
"""Seconds of a room, to take the place of the splats."""
_MOST_OF_A_ROOM = 3


@dataclass(frozen=True)
class Take:
    clip: str
    start: float
    seconds: float
    roughness: float
    usual: float
    """How much of it to show. A walk that goes on into other rooms is not broken up."""


def find_takes(material: Material, fps: float) -> dict[str, list[Take]]:
    """By room, best first. A take that is not steady is given only if the room has no other."""
    found: dict[str, list[Take]] = {}
    for clip in material.album.clips:
        rough, allowed = np.array(clip.roughness), material.allowed_in(clip, fps)
        times = (np.arange(len(rough)) + 0.5) * STEP
        keyframes, nearest = material.keyframes_at(clip, times)
        rooms = np.array([room.id if (room := material.room_of.get(key.name)) else "" for key in keyframes])[nearest]
        usable = (rough < UNUSABLE) & allowed[np.minimum((times * fps).astype(int), len(allowed) - 1)]
        for room_id in dict.fromkeys(rooms.tolist()):
            for limit in (1.3 * STEADY, 1.3 * _PASSABLE):
                for first, last in (own := _long(runs(usable & (rooms == room_id) & (rough <= limit)), clip.seconds)):
                    steps = min(last - first, round(_LONGEST / STEP))
                    means = np.convolve(rough[first:last], np.ones(steps) / steps, "valid")
                    start = (first + int(means.argmin())) * STEP
                    seconds = min(steps * STEP, clip.seconds - start)
                    usual = seconds if len(set(rooms)) > 1 else min(seconds, _USUAL)
                    take = Take(clip.name, start, seconds, float(means.min()), usual)
                    found.setdefault(room_id, []).append(take)
                if own:
                    break
    for takes in found.values():
        takes.sort(key=lambda take: (take.roughness > STEADY, -take.seconds, take.roughness))
        takes[1:] = [take for take in takes[1:_MOST_OF_A_ROOM] if take.roughness <= STEADY]
    return found


def filmed_rooms(material: Material, takes: dict[str, list[Take]]) -> set[str]:
    """Those whose footage is better than splats would be. The splats are free of passers-by, and footage is not."""
    steady = {room for room, (best, *_) in takes.items() if best.roughness <= STEADY and best.seconds >= _ENOUGH}
    shown = (photo for photo in material.room_of if photo not in material.left_out)
    return steady - {material.room_of[photo].id for photo in shown if material.has_passers(photo)}


def _long(spans: list[tuple[int, int]], whole: float) -> list[tuple[int, int]]:
    """Those that are long enough to show, which a short clip is if it is shown whole."""
    return [(a, b) for a, b in spans if whole >= 1 and (b - a) * STEP >= min(_SHORTEST, whole - STEP)]
