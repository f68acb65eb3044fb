"""Write a home's true geometry and poses as home.json and poses.txt."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sample_home.album import photo_name
from sample_home.boxes import Array, Box, distances
from sample_home.home import Home
from sample_home.lens import FOCAL_35MM, Lens
from sample_home.plan import STAIR_WIDTH, STEPS, STOREY, Room

SECONDS_PER_PHOTO = 0.6


def poses_text(world_from_camera: Array) -> str:
    """One `t x y z qx qy qz qw` per pose."""
    xyzw = Rotation.from_matrix(world_from_camera[:, :3, :3]).as_quat(canonical=True)
    rows = np.c_[np.arange(len(xyzw)) * SECONDS_PER_PHOTO, world_from_camera[:, :3, 3], xyzw]
    return "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)


def home_json(home: Home, lens: Lens, world_from_camera: Array) -> str:
    """The description, with one line for each room, opening, photo and solid."""
    fields = []
    for key, value in _describe(home, lens, world_from_camera).items():
        if isinstance(value, list) and value:
            text = "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        else:
            text = json.dumps(value)
        fields.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def write_truth(folder: Path, home: Home, lens: Lens, world_from_camera: Array) -> None:
    (folder / "home.json").write_text(home_json(home, lens, world_from_camera), newline="\n")
    (folder / "poses.txt").write_text(poses_text(world_from_camera), newline="\n")


def _describe(home: Home, lens: Lens, world_from_camera: Array) -> dict[str, object]:
    plan = home.plan
    nearest = distances(world_from_camera[:, :3, 3], [room.box for room in plan.rooms]).argmin(1)
    return {
        "synthetic": True,
        "seed": home.seed,
        "blank_walls": home.blank_walls,
        "camera": {
            "width": lens.width,
            "height": lens.height,
            "fx": round(lens.focal, 4),
            "fy": round(lens.focal, 4),
            "cx": lens.width / 2,
            "cy": lens.height / 2,
            "focal_length_35mm": FOCAL_35MM,
            "height_above_floor": home.walk.height,
        },
        "storeys": [{"floor_z": storey * STOREY} for storey in range(plan.storeys)],
        "rooms": [_room(room) for room in plan.rooms],
        "doorways": [{"rooms": door.rooms, **_box(door.box)} for door in plan.doorways],
        "windows": [{"room": window.room, **_box(window.box)} for window in plan.windows],
        "stairs": [
            {
                "rooms": stairs.rooms,
                "foot": _metres(stairs.frame.origin),
                "head": _metres(stairs.head.origin),
                "width": STAIR_WIDTH,
                "steps": STEPS,
            }
            for stairs in plan.stairs
        ],
        "photos": [{"name": photo_name(i), "room": plan.rooms[r].name} for i, r in enumerate(nearest)],
        "solids": [{"kind": s.kind, "room": s.room, **_box(s.box)} for s in home.solids],
    }


def _room(room: Room) -> dict[str, object]:
    (west, east), (south, north), (floor, ceiling) = room.box
    return {
        "name": room.name,
        "storey": room.storey,
        "outline": _metres([(west, south), (east, south), (east, north), (west, north)]),
        "floor_z": _metres(floor),
        "ceiling_z": _metres(ceiling),
    }


def _box(box: Box) -> dict[str, object]:
    low, high = box.corners
    return {"min": _metres(low), "max": _metres(high)}


def _metres(values: ArrayLike) -> object:
    return (np.round(np.asarray(values), 4) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
