"""Find places in one room for furniture: in view of the walk, and out of its way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

import numpy as np

from sample_home.boxes import Array, Box, Frame, Point, around, distances
from sample_home.plan import DOOR_HEIGHT, Plan, Room
from sample_home.shell import RAIL_HEIGHT
from sample_home.walk import Walk

ELBOW_ROOM = 0.42  # metres kept free around the walker
_STRIDE = 0.1  # metres between the places tried


class NoSpaceError(Exception):
    """A room is too tight for a piece that it must have."""


@dataclass(frozen=True)
class Piece:
    kind: str
    room: str
    frame: Frame
    """At the middle of its bottom back edge."""
    size: Point
    """Width, depth and height, including whatever stands on it."""

    @property
    def box(self) -> Box:
        return self.with_space(0, 0)

    def with_space(self, beside: float, front: float) -> Box:
        width, depth, height = self.size
        return self.frame.box(around(0, width + 2 * beside), (0, depth + front), (0, height))


class Placer:
    """Collects a room's pieces. Each method returns None when there is no place for one."""

    def __init__(self, rng: Random, plan: Plan, room: Room, walk: Walk) -> None:
        self.rng, self.room = rng, room
        self.windows = [window for window in plan.windows if window.room == room.name]
        self.pieces: list[Piece] = []
        self._walls = plan.walls(room)
        self._taken = _circulation(plan, room) + [w.box.grown(0.005, 0.005, 0) for w in self.windows]
        self._wells = [stairs.well.grown(0.05, 0.05, 0.1) for stairs in plan.stairs]
        # Soft claims: a search avoids them, but a piece's companions may be put there.
        self._claimed = [
            window.frame.box(around(0, window.width + 0.16), (0, 0.4), window.heights) for window in self.windows
        ]
        near = distances(walk.feet, [room.box])[:, 0] < ELBOW_ROOM
        feet, yaw = walk.feet[near], walk.yaw[near]
        self._body = np.concatenate([feet + np.array([0, 0, z]) for z in (0.1, 0.9, walk.height)])
        self._eyes, self._gaze = feet[::4, :2], np.c_[np.cos(yaw), np.sin(yaw)][::4]

    def put(self, kind: str, frame: Frame, size: Point) -> Piece | None:
        """Place a piece exactly here. A rug may lie under furniture and underfoot."""
        piece = Piece(kind, self.room.name, frame, size)
        if kind == "rug":
            if not self._is_free(piece.box, self._wells):
                return None
        elif self._fits(piece.box):
            self._taken.append(piece.box)
        else:
            return None
        if kind == "picture":
            self._claimed.append(piece.with_space(0.5, 0))
        self.pieces.append(piece)
        return piece

    def against_wall(
        self, kind: str, size: Point, *, front: float = 0.4, beside: float = 0.05, outer: bool = False
    ) -> Piece | None:
        """Stand a piece with its back to a wall, and keep space in front and beside it."""
        frames, off_centre = self._along_walls(size[0], outer)
        scores = self._visibility(frames) - 0.15 * off_centre
        return self._settle(self._best(kind, size, frames, scores, beside, front), beside, front)

    def in_corner(self, kind: str, size: Point) -> Piece | None:
        """Stand a piece as near a corner as can be, clear of any curtains."""
        frames, off_centre = self._along_walls(size[0] + 0.1)
        frames = [frame.moved(y=gap) for gap in (0.05, 0.18) for frame in frames]
        scores = 0.5 * self._visibility(frames) + np.tile(off_centre, 2)
        return self._settle(self._best(kind, size, frames, scores, 0, 0), 0, 0)

    def hang(self, kind: str, size: Point, heights: Sequence[float] = (1.6,)) -> Piece | None:
        """Hang a piece with its middle at one of the heights, the first for choice."""
        frames, off_centre = self._along_walls(size[0])
        scores = self._visibility(frames) - 0.2 * off_centre
        raised = [frame.moved(z=z - size[2] / 2) for z in heights for frame in frames]
        scores = np.concatenate([scores - 0.1 * i for i in range(len(heights))])
        return self._settle(self._best(kind, size, raised, scores, 0.16, 0.25), 0.2, 0.1)

    def free_area(self, size: Point) -> Piece | None:
        """Find, without taking it, floor for a group that stands away from the walls."""
        x, y, (floor, _) = self.room.box.grown(-0.25, -0.25, 0)
        middles = [
            Frame((float(a), float(b), floor), turns)
            for a, b, turns in product(np.arange(*x, 0.2), np.arange(*y, 0.2), (0, 1))
        ]
        offsets = np.array([frame.origin for frame in middles]) - self.room.box.centre
        scores = -np.linalg.norm(offsets[:, :2], axis=1)
        frames = [frame.moved(y=-size[1] / 2) for frame in middles]
        return self._best("area", size, frames, scores, 0.2, 0.1)

    def middle_rug(self, width: float, length: float) -> Piece | None:
        """Lay a rug along the room, in its middle or else nearer a side."""
        x, y, _ = self.room.box.centre.tolist()
        across, along, _ = self.room.box.size
        middle = Frame((x, y, self.room.box.z[0]), turns=int(across > along)).moved(y=-length / 2)
        tries = (self.put("rug", middle.moved(x=dx), (width, length, 0.012)) for dx in (0, -0.6, 0.6))
        return next(filter(None, tries), None)

    def _along_walls(self, width: float, outer: bool = False) -> tuple[list[Frame], Array]:
        """Places along the walls, and how far each is from mid-wall (0) to a corner (1)."""
        frames, off_centre = [], []
        for wall in self._walls:
            reach = int((wall.length - width) / 2 / _STRIDE)
            if wall.outer or not outer:
                for i in range(-reach, reach + 1):
                    frames.append(wall.frame.moved(x=i * _STRIDE))
                    off_centre.append(abs(i) / max(reach, 1))
        return frames, np.array(off_centre)

    def _visibility(self, frames: Sequence[Frame]) -> Array:
        """The share of the walk through this room that has each place well in view."""
        towards = np.array([f.origin[:2] for f in frames]).reshape(-1, 1, 2) - self._eyes
        distance = np.linalg.norm(towards, axis=-1)
        ahead = (towards * self._gaze).sum(-1) > 0.75 * distance
        return np.asarray((ahead * np.minimum(distance / 2.5, 1)).mean(axis=1))

    def _best(
        self, kind: str, size: Point, frames: list[Frame], scores: Array, beside: float, front: float
    ) -> Piece | None:
        whim = [self.rng.uniform(0, 0.15) for _ in range(4)]  # a liking for each direction
        scores = (scores + [whim[frame.turns] for frame in frames]).round(6)
        for i in np.argsort(-scores, kind="stable"):
            piece = Piece(kind, self.room.name, frames[i], size)
            if (
                self._is_free(piece.with_space(beside, front), (p.box for p in self._standing()))
                and self._is_free(piece.with_space(beside, 0), self._taken)
                and self._is_free(piece.box, self._claimed)
                and self._fits(piece.box)
            ):
                return piece
        return None

    def _standing(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind != "rug"]

    def _settle(self, piece: Piece | None, beside: float, front: float) -> Piece | None:
        if piece is None:
            return None
        self._claimed.append(piece.with_space(beside, front))
        return self.put(piece.kind, piece.frame, piece.size)

    def _is_free(self, box: Box, obstacles: Iterable[Box]) -> bool:
        return self.room.box.contains(box) and not any(map(box.overlaps, obstacles))

    def _fits(self, box: Box) -> bool:
        # Tall furniture close to the lens would fill the frame.
        looms = box.z[1] - box.z[0] > 1.7 and min(box.size[:2]) > 0.3
        gap = 2 * ELBOW_ROOM if looms else ELBOW_ROOM
        return self._is_free(box, self._taken) and bool(distances(self._body, [box]).min() >= gap)


def _circulation(plan: Plan, room: Room) -> list[Box]:
    """The space that doorways, their frames and stairs need."""
    boxes = [
        door.frame.box(around(0, door.width + 0.2), (-0.7, 0.7), (0, DOOR_HEIGHT + 0.1))
        for door in plan.doorways
        if room.name in door.rooms
    ]
    for stairs in plan.stairs:
        if room.name == stairs.rooms[0]:
            boxes += [step.grown(0.06, 0.06, 0.6) for step in stairs.steps]
        elif room.name == stairs.rooms[1]:
            boxes.append(stairs.well.grown(0.06, 0.06, RAIL_HEIGHT))
    return boxes
