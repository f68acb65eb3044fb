"""The geometry of the photographer's walk: its doorways, storeys and turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from scipy.spatial import KDTree

from roomreel.core.arrays import Bools, Floats, Ints, unit
from roomreel.narration.home import Side
from roomreel.scene.model import View
from roomreel.scene.space import FREE, SOLID, FreeSpace

_REACH = np.arange(0.1, 2.5, 0.05)
_JAMB, _DOORWAY = 1.0, 1.5
"""Metres from the walk to a door's jamb, and from jamb to jamb, at the most."""
_LOOK_AHEAD, _USUAL_LOOK_AHEAD = 3.0, 1.5
"""Metres before its door at which a room starts to fill the picture."""
_STOREY = 1.8
_LONGEST_STEP = 1.5


@dataclass(frozen=True, eq=False)
class Walk:
    """The photos of one part of a scene, in capture order."""

    positions: Floats
    headings: Floats
    """(N, 2), of unit length: where the camera looks, seen from above."""
    along: Floats
    """Metres walked."""
    sides: Floats
    """(N, 2): metres to the nearest thing at head height, to the walker's left and right."""
    space: FreeSpace

    @classmethod
    def from_views(cls, views: Sequence[View], space: FreeSpace) -> Self:
        poses = np.array([view.camera.world_from_camera for view in views])
        positions = poses[:, :3, 3]
        along = np.append(0, np.linalg.norm(np.diff(positions, axis=0), axis=1).cumsum())
        ahead = unit((_at(positions, along, along + 0.3) - _at(positions, along, along - 0.3)) * [1, 1, 0])
        left = np.cross([0, 0, 1], ahead)
        rays = np.stack([left, -left], axis=1)[:, :, None] * _REACH[:, None]
        starts = (positions + step * ahead + [0, 0, up] for step in (-0.1, 0, 0.1) for up in (-0.2, 0, 0.2, 0.4))
        hit = np.any([space.state(start[:, None, None] + rays) == SOLID for start in starts], axis=0)
        sides = np.where(hit.any(axis=2), _REACH[hit.argmax(axis=2)], _REACH[-1])
        return cls(positions, unit(poses[:, :2, 2]), along, sides, space)

    @property
    def novelty(self) -> Floats:
        """How much each photo adds to the one before: about 1 for a quarter of a metre or ten degrees."""
        turned = np.linalg.norm(np.diff(self.headings, axis=0), axis=1)
        return np.append(1, np.hypot(np.diff(self.along) / 0.25, turned / 0.17).clip(0, 3))

    @property
    def in_doorway(self) -> Bools:
        return np.asarray(self.sides.sum(axis=1) < _DOORWAY)

    @property
    def storeys(self) -> Ints:
        """Each photo's, among the heights at which the walk runs level, starts or ends. A stair's scale may be off."""
        heights = self.positions[:, 2]
        below, above = (np.interp(self.along + step, self.along, heights) for step in (-0.5, 0.5))
        floors = np.sort([*heights[np.abs(above - below) < 0.15], heights[0], heights[-1]])
        levels = [floors[0]]
        for height in floors:  # A half-landing is too near to the storey below to count.
            levels += [height] * bool(height - levels[-1] > _STOREY)
        return np.asarray(np.abs(heights[:, None] - levels).argmin(axis=1))

    def doorways(self) -> list[int]:
        """The photos at which the way narrows to a door's width, and widens again."""
        from scipy.signal import find_peaks  # It takes 0.3 s to load.

        return list(find_peaks(-self.sides.sum(axis=1), height=-_DOORWAY, prominence=1.0)[0])

    def threshold(self, seen: int, end: int) -> int:
        """The first photo inside the room that fills the pictures from `seen` up to `end`."""
        if self.along[seen] - self.along[seen - 1] > _LONGEST_STEP:
            return seen
        walked = self.along[seen:end] - self.along[seen]
        near = self.sides[seen:end][: max(1, np.searchsorted(walked, min(_LOOK_AHEAD, 0.75 * walked[-1])))]
        narrowness = near.min(axis=1) + 0.2 * near.max(axis=1)
        if near[narrowness.argmin()].min() < _JAMB:
            return seen + int(np.flatnonzero(narrowness < narrowness.min() + 0.03)[-1])
        return seen + int(np.searchsorted(walked, min(_USUAL_LOOK_AHEAD, walked[-1] / 3)))

    def shared(self, own: Ints, other: Ints) -> float:
        """The share of the photos `own` that were taken within a step of one of `other`, with nothing between."""
        gaps, nearest = KDTree(self.positions[other]).query(self.positions[own])
        clear = self.space.trace(self.positions[own], self.positions[other[nearest]]) == FREE
        return float(np.mean((gaps < 0.8) & clear))

    def unbroken(self, start: int, end: int) -> bool:
        return bool((np.diff(self.along[start : end + 1]) < _LONGEST_STEP).all())

    def climb(self, before: Ints, after: Ints) -> Literal["upstairs", "downstairs"] | None:
        rise = np.median(self.storeys[after]) - np.median(self.storeys[before])
        return "upstairs" if rise > 0 else "downstairs" if rise < 0 else None

    def side(self, entered: int, door: int, end: int) -> Side | None:
        """Where the room of the photos `door` to `end` lies, for one who has come into the last one at `entered`.

        It is said only if the door, the room and the camera's own turn all agree.
        """
        here, walked = self.positions[entered], self.along[entered]
        ends = _at(self.positions, self.along, walked + np.array([-0.5, 0.5]))
        facing = (ends[1] - ends[0])[:2] if entered else self.headings[0]
        inside = self.positions[door:end][self.along[door:end] < self.along[door] + 3].mean(axis=0)
        to_door, to_room = (_bearing(facing, (place - here)[:2]) for place in (self.positions[door], inside))
        turn = sum(_bearing(*pair) for pair in pairwise(self.headings[entered : door + 1]))
        if np.linalg.norm(self.positions[door] - here) < 1 or not self.unbroken(entered, door):
            return None
        if max(abs(to_door), abs(to_room), abs(turn) / 2) < 20:
            return "ahead"
        sides: tuple[tuple[Side, int], ...] = ("left", 1), ("right", -1)
        for side, sign in sides:
            if sign * turn > 0 and 15 < sign * to_door < 150 and 25 < sign * to_room < 150:
                return side
        return None


def _at(positions: Floats, along: Floats, metres: Floats) -> Floats:
    return np.column_stack([np.interp(metres, along, axis) for axis in positions.T])


def _bearing(facing: Floats, towards: Floats) -> float:
    """Degrees, positive to the left."""
    return float(np.angle(complex(*towards) * complex(*facing).conjugate(), deg=True))
