"""The videographer's walk through a plan, and the poses at which it takes photos."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from sample_home.boxes import Array, Frame
from sample_home.plan import Plan, Room, Stairs

MAX_STEP, MAX_TURN = 0.3, math.radians(12)  # between neighbouring photos
_SPACING, _SMOOTHING = 0.04, 0.2  # metres along the walk

_Mark = tuple[Frame, float]
"""A place to stand, and the degrees to look left of where that frame faces."""


@dataclass(frozen=True)
class Walk:
    """A dense track from the first room to the last."""

    feet: Array
    """(N, 3) points on the floor, or on the stairs' slope."""
    yaw: Array
    """(N,) radians anticlockwise from +x in which the camera looks, unwrapped."""
    height: float
    """The camera's mean height above the feet."""

    def poses(self, count: int | None = None) -> Array:
        """(count, 4, 4) `world_from_camera` with OpenCV axes, closer together in the pans.

        The default count is the least that keeps within MAX_STEP and MAX_TURN.
        """
        steps = np.linalg.norm(np.diff(self.feet, axis=0), axis=1)
        effort = np.r_[0, np.hypot(steps / MAX_STEP, np.diff(self.yaw) / MAX_TURN).cumsum()]
        at = np.linspace(0, effort[-1], count or math.ceil(effort[-1]) + 1)
        track = np.c_[self.feet, self.yaw, np.r_[0, steps.cumsum()]]
        x, y, z, yaw, travelled = (np.interp(at, effort, column) for column in track.T)
        # A hand drifts a little, and motion in one exact plane is degenerate for calibration.
        z += self.height + 0.02 * np.sin(1.3 * travelled)
        down = np.radians(6 + 10 * (self.height - 1.2) + 1.5 * np.sin(0.9 * travelled))
        poses = np.tile(np.eye(4), (len(at), 1, 1))
        angles = np.c_[yaw - np.pi / 2, -np.pi / 2 - down]
        poses[:, :3, :3] = Rotation.from_euler("ZX", angles).as_matrix()
        poses[:, :3, 3] = np.c_[x, y, z]
        return poses


def plan_walk(plan: Plan, height: float) -> Walk:
    """Arc through each room while panning across it, and face forwards in doorways."""
    gates = {door.rooms: [door.frame] for door in plan.doorways}
    gates |= {stairs.rooms: _climb(stairs) for stairs in plan.stairs}
    links = [gates[a.name, b.name] for a, b in pairwise(plan.rooms)]
    marks = _opening(plan.rooms[0], links[0][0])
    for room, (way_in, way_out) in zip(plan.rooms[1:-1], pairwise(links), strict=True):
        marks += [(frame, 0) for frame in way_in[1:]]
        marks += _crossing(room, way_in[-1], way_out[0])
    marks += _ending(plan.rooms[-1], links[-1][-1])

    points = np.array([frame.origin for frame, _ in marks])
    yaw = np.unwrap(np.radians([90 * (frame.turns + 1) + left for frame, left in marks]))
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    dense = PchipInterpolator(along, np.c_[points, yaw])(np.arange(0, along[-1], _SPACING))
    smooth = gaussian_filter1d(dense, _SMOOTHING / _SPACING, axis=0, mode="nearest")
    return Walk(smooth[:, :3], smooth[:, 3], height)


def _climb(stairs: Stairs) -> list[Frame]:
    """The foot of a flight, the middle of every third tread, and its head."""
    treads = [stairs.frame.local(step) for step in stairs.steps[1::3]]
    return [stairs.frame, *(stairs.frame.moved(y=sum(y) / 2, z=z[1]) for _, y, z in treads), stairs.head]


def _open_side(room: Room, gate: Frame) -> tuple[int, float]:
    """The side of a gate with more of the room (1 for left), and the metres to that wall."""
    left, right = gate.local(room.box).x
    return (1, -left) if -left > right else (-1, right)


def _opening(room: Room, way_out: Frame) -> list[_Mark]:
    """Start with the door behind, and orbit the room in one long pan that ends facing it."""
    side, across = _open_side(room, way_out)
    # A kitchen's table takes the middle of the floor, so the orbit there stays near the wall.
    length = -way_out.local(room.box).y[0] * (0.6 if room.name == "kitchen" else 1)
    hook = [(0.68, 0.24, 200), (0.48, 0.36, 172), (0.17, 0.39, 122), (0.0, 0.22, 50), (0, 0, 10)]
    return [(way_out.moved(-side * across * x, -length * y), side * look) for x, y, look in hook]


def _crossing(room: Room, entry: Frame, way_out: Frame) -> list[_Mark]:
    """Pan towards the room's open side, as far as it is deep, then round to the way out."""
    inside, leaving = entry.moved(y=0.65), way_out.moved(y=-0.9)
    x, y, _ = (np.subtract(leaving.origin, entry.origin) @ entry.rotation).tolist()
    bend = (way_out.turns - entry.turns + 1) % 4 - 1  # 1 for a way out to the left
    side = -bend or _open_side(room, entry)[0]
    depth = abs(entry.local(room.box).x[side < 0])
    swing = side * float(np.clip(40 * (depth - 0.9), 0, 95))
    between = entry.moved(0.15 * x - 0.003 * swing, 0.65 + 0.4 * (y - 0.65))
    if bend:
        return [(inside, 0.85 * swing), (between, 0.8 * swing), (leaving, -28 * bend), (way_out, 0)]
    return [(inside, 0.55 * swing), (between, swing), (leaving, 0.2 * swing), (way_out, 0)]


def _ending(room: Room, entry: Frame) -> list[_Mark]:
    """Step in and come to rest looking down the room's length."""
    side, _ = _open_side(room, entry)
    return [(entry.moved(y=0.55), side * 38), (entry.moved(-side * 0.25, 1.25), side * 82)]
