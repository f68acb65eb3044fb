"""Chooses the photos that a path goes through, and where it cuts."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.paths.pace import calm_seconds
from roomreel.scene.model import View

_SPACING = 1.4
"""Seconds of calm motion between keys: near enough to follow the walk through a doorway, not every wobble."""
_ODD_PITCH = np.radians(20)
"""A photo tilted this far from the usual is of the ceiling or the floor."""
_JUMP, _FEW_POINTS = 1.0, 8
"""Neighbours over this many metres apart that share fewer points than this may have a wall between them."""


def follow_capture(views: Sequence[View]) -> list[list[View]]:
    """Shots that retrace the photographer's steps."""
    shots = [[views[0]]]
    for before, view in pairwise(views):
        apart = np.linalg.norm(view.camera.position - before.camera.position) > _JUMP
        if apart and len(np.intersect1d(before.seen, view.seen)) < _FEW_POINTS:
            shots.append([])
        shots[-1].append(view)
    return [_thin(shot) for shot in shots]


def find_views(views: Sequence[View], names: Sequence[str]) -> list[View]:
    """Views by their names in `photos/`. The suffix may differ or be left out, since the copies are JPEGs."""
    by_stem = {PurePosixPath(view.name).with_suffix("").as_posix(): view for view in views}
    found = []
    for name in (name.replace("\\", "/") for name in names):
        if not (view := by_stem.get(name.rpartition(".")[0]) or by_stem.get(name)):
            raise RoomreelError(f"No placed photo is named '{name}'. Use names from photos/, such as {views[0].name}.")
        found.append(view)
    return found


def without_roll(poses: Floats) -> Floats:
    """The same positions and lines of sight, with a level horizon. A view straight up or down stays as it is."""
    forward = poses[:, :3, 2]
    right = np.cross(forward, [0.0, 0.0, 1.0])
    length = np.linalg.norm(right, axis=1, keepdims=True)
    right = np.where(length > 0.2, right / np.maximum(length, 0.2), poses[:, :3, 0])
    level = poses.copy()
    level[:, :3, 0], level[:, :3, 1] = right, np.cross(forward, right)
    return level


def _thin(shot: list[View]) -> list[View]:
    poses = np.array([view.camera.world_from_camera for view in shot])
    pitch = np.arcsin(np.clip(poses[:, 2, 2], -1, 1))
    odd = np.abs(pitch - np.sort(pitch)[len(pitch) // 2]) > _ODD_PITCH
    level, kept = without_roll(poses), [int(odd.argmin())]
    for index in range(kept[0] + 1, len(shot)):
        last = kept[-1]
        if odd[index]:
            due = np.linalg.norm(poses[index, :3, 3] - poses[last, :3, 3]) > _JUMP
        else:
            due = calm_seconds(level[[last]], level[[index]])[0] > _SPACING
        if due:
            kept.append(index)
    end = int(np.flatnonzero(~odd)[-1])
    if end > kept[-1]:
        crowded = len(kept) > 1 and calm_seconds(level[[kept[-1]]], level[[end]])[0] < _SPACING / 2
        kept = [*kept[: -1 if crowded else None], end]
    return [shot[index] for index in kept]
