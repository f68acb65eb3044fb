"""Judges the rooms, the directions and the cues' times in layouts of the sample home by their true geometry.

python -m benchmarks.narration_layouts HOME [HOME ...]

Each HOME is a folder from `python -m sample_home`. Its photos are reconstructed, and a path is planned, as in a tour.
"""

import argparse
import json
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from roomreel import pipeline
from roomreel.capture.album import Album
from roomreel.core.arrays import Floats
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.narration.drafts import way_to
from roomreel.narration.home import Span
from roomreel.narration.rooms import find_rooms, rooms_along
from roomreel.narration.timing import speaking_times
from roomreel.paths.pose_text import read_poses
from sample_home.boxes import distances
from sample_home.home import Home


def true_way(truth: dict[str, Any], first: Floats, index: int) -> tuple[float, bool, bool]:
    """Degrees to the left at which room `index` opens off the one before, as one comes into that; door; stairs."""
    names = [room["name"] for room in truth["rooms"]]

    def opening(into: int) -> tuple[Floats, Floats, Floats]:
        """Where it is met and where it is left, and the way that one then faces."""
        pair = set(names[into - 1 : into + 1])
        if stairs := next((one for one in truth["stairs"] if set(one["rooms"]) == pair), None):
            return np.array(stairs["foot"]), np.array(stairs["head"]), np.subtract(stairs["head"], stairs["foot"])
        door = next(one for one in truth["doorways"] if set(one["rooms"]) == pair)
        middle, across = np.add(door["min"], door["max"]) / 2, int(np.argmin(np.subtract(door["max"], door["min"])))
        inward = np.sign(np.mean(truth["rooms"][into]["outline"], axis=0)[across] - middle[across])
        return middle, middle, np.eye(3)[across] * inward

    here, facing = opening(index - 1)[1:] if index > 1 else (first[:3, 3], first[:3, 2])
    towards = opening(index)[0] - here
    climbs = truth["rooms"][index]["storey"] > truth["rooms"][index - 1]["storey"]
    return float(np.angle(complex(*towards[:2]) / complex(*facing[:2]), deg=True)), not climbs, climbs


def judge(folder: Path, root: Path) -> Counter[str]:
    truth, poses = json.loads((folder / "home.json").read_text()), read_poses(folder / "poses.txt")[1]
    pipeline.reconstruct(folder / "photos", root, masks="off")
    pipeline.path(root)
    project, path, views = Project.open(root), pipeline.read_path(root), pipeline.read_scene(root).views
    home = find_rooms(project, Album.from_project(project).files(project), SILENT)
    spans, frame = [], 0
    for name, frames in groupby(rooms_along(project, home, path)):
        spans.append(Span(room=name, start=frame / path.fps, end=(frame := frame + len(list(frames))) / path.fps))

    # Each frame's true place, by the affine map that lays its part's cameras on the true ones.
    def rows(own: Floats) -> Floats:
        points = np.concatenate([own[:, :3, 3], own[:, :3, 3] - 0.1 * own[:, :3, 1]])
        return np.column_stack([points, np.ones(len(points))])

    numbers, placed = {photo["name"]: n for n, photo in enumerate(truth["photos"])}, np.zeros((len(path), 3))
    for first, last in path.shots:
        part = min(
            views, key=lambda v: float(np.linalg.norm(v.camera.position - path.world_from_camera[first, :3, 3]))
        ).part
        own = [view for view in views if view.part == part]
        ours, theirs = np.array([v.camera.world_from_camera for v in own]), poses[[numbers[v.name] for v in own]]
        fit = np.linalg.lstsq(rows(ours), rows(theirs)[:, :3])[0]
        placed[first:last] = rows(path.world_from_camera[first:last])[: last - first] @ fit
    inside = Home.from_seed(truth["seed"]).plan.rooms
    names = [room.name for room in inside]
    where = distances(placed, [room.box for room in inside]).argmin(axis=1)

    times = list(speaking_times(home, spans))
    said = [room.name.casefold() for room, *_ in times]
    score = Counter({"homes": 1, "homes in order": int(said == names)})
    for room, _, start, end in times:
        index = int(np.bincount(where[round(start * path.fps) : round(end * path.fps)]).argmax())
        own_frames = where[round(start * path.fps) : round(end * path.fps)] == index
        named = names[index] == room.name.casefold()
        score.update({"cues": 1, "cues named truly": int(named), "cues wholly inside": int(named and own_frames.all())})
        score.update({"frames": len(own_frames), "frames inside": int(own_frames.sum()) * named})
        way = way_to(room.entry)
        bearing, door, stairs = true_way(truth, poses[0], index) if index else (np.nan, False, False)
        checks = {"left": bearing > 0, "right": bearing < 0, "ahead": abs(bearing) < 30, "doorway": door}
        for word, right in (checks | {"upstairs": stairs}).items():
            if word in way:
                kind = "left or right" if word in ("left", "right") else "other directions"
                score.update({kind: 1, f"{kind} correct": int(right)})
    print(folder.name, " > ".join(f"{way_to(room.entry)} {room.name}".strip() for room, *_ in times), flush=True)
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", nargs="+", type=Path, metavar="HOME")
    total: Counter[str] = Counter()
    for folder in parser.parse_args().homes:
        with tempfile.TemporaryDirectory() as scratch:
            total.update(judge(folder, Path(scratch) / "project"))
    print(json.dumps(total, indent=1))


if __name__ == "__main__":
    main()
