"""The views that a path goes through: those that the user asks for, and those worth showing."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator
from scipy.sparse import csr_array

from roomreel.capture.album import is_alike
from roomreel.core.arrays import Bools, Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.poses import is_rigid
from roomreel.paths.angles import pitch_of
from roomreel.scene.model import Scene, View

_ODD_PITCH = np.radians(20)
"""A photo tilted this far from the usual is of the ceiling or the floor."""
_CELL = 0.3
"""Metres. Points count by the cells that they fill, so that a patterned rug does not outweigh a room."""
_NEWS = 0.15
"""A view is worth showing if the cells that it adds are this share of those in a typical photo."""
_CLOSE, _ROOMY = (0.6, 0.9), 1.8
"""Closeness falls from 1 to 0 between these shares of the usual distance, which counts as at most these metres."""

_Row = tuple[float, float, float, float]


class Stop(BaseModel, extra="forbid", allow_inf_nan=False, frozen=True):
    """A view that the user pins: a photo's, or any pose."""

    photo: str | None = None
    """Its name in `photos/`. The suffix may differ or be left out, since the copies are JPEGs."""
    world_from_camera: tuple[_Row, _Row, _Row, _Row] | None = None
    hold: float = Field(default=0, ge=0, le=3600)
    """Seconds to rest there."""
    exact: bool = True
    """If not, the path treats the photo as one that it chose itself, and may frame it better or pass close by."""

    @model_validator(mode="after")
    def _one_view(self) -> Self:
        if (self.photo is None) == (self.world_from_camera is None):
            raise ValueError("a stop has either a photo or a world_from_camera")
        if self.world_from_camera and not is_rigid(np.array([self.world_from_camera]))[0]:
            raise ValueError("a stop's pose can have no scale, shear or mirroring")
        return self


@dataclass(frozen=True, eq=False)
class Waypoint:
    """A stop in a scene."""

    pose: Floats
    view: View
    """Its photo, or else the nearest one, which lends its lens and part."""
    is_photo: bool = True
    pinned: bool = False
    hold: float = 0.0

    @classmethod
    def from_stop(cls, stop: Stop, views: Sequence[View]) -> Self:
        if stop.photo is None:
            pose = np.array(stop.world_from_camera)
            nearest = min(views, key=lambda view: float(np.linalg.norm(view.camera.position - pose[:3, 3])))
            return cls(pose, nearest, is_photo=False, pinned=True, hold=stop.hold)
        view = find_view(views, stop.photo)
        return cls(view.camera.world_from_camera, view, pinned=stop.exact or stop.hold > 0, hold=stop.hold)


def find_view(views: Sequence[View], name: str) -> View:
    """By its name, its name without the suffix, or with another suffix; failing those, by what `is_alike`."""
    names, stems = [view.name for view in views], [view.name.rpartition(".")[0] for view in views]
    for same in (operator.eq, is_alike):
        for wanted, known in ((name, names), (name, stems), (name.rpartition(".")[0], stems)):
            if len(found := [view for view, own in zip(views, known, strict=True) if same(wanted, own)]) == 1:
                return found[0]
    raise RoomreelError(f"No placed photo is named '{name}'. Use whole names from photos/, such as {views[0].name}.")


def oddly_tilted(views: Sequence[View]) -> Bools:
    pitch = pitch_of(np.array([view.camera.world_from_camera for view in views]))
    odd: Bools = np.abs(pitch - np.sort(pitch)[len(pitch) // 2]) > _ODD_PITCH
    return odd


def _closeness(views: Sequence[View], points: Floats) -> Floats:
    """From 0 for a view of a room to 1 for a close-up, by how far away the nearest fifth of its points are."""
    depths = [view.camera.project(points[view.seen])[1] for view in views]
    nearest = np.array([np.quantile(own, 0.2) if len(own) else np.inf for own in depths])
    usual = np.sort(nearest)[len(nearest) // 2]
    return np.asarray(np.interp(nearest, np.multiply(_CLOSE, min(usual, _ROOMY)), (1, 0)))


def worth_showing(scene: Scene) -> list[View]:
    """Where each part's walk begins and ends, and then, greedily, whichever view shows most that is new."""
    views = [view for view, odd in zip(scene.views, oddly_tilted(scene.views), strict=True) if not odd]
    cells = np.unique(np.floor(scene.points / _CELL).astype(np.int64) @ [1, 1 << 20, 1 << 40], return_inverse=True)[1]
    seen = [np.unique(cells[view.seen]) for view in views]
    sizes = [len(own) for own in seen]
    sees = csr_array((np.ones(sum(sizes)), np.concatenate(seen), np.cumsum([0, *sizes])), (len(views), len(cells) + 1))
    walks = [list(walk) for _, walk in groupby(range(len(views)), key=lambda index: views[index].part)]
    chosen, unseen = {walk[end] for walk in walks for end in (0, -1)}, np.ones(sees.shape[1])
    unseen[np.concatenate([seen[index] for index in chosen])] = 0
    appeal = 1 - 0.6 * _closeness(views, scene.points)  # Never 0, as a small room has only close views.
    while (news := appeal * (sees @ unseen)).max() > _NEWS * np.median(sizes):
        chosen.add(best := int(news.argmax()))
        unseen[seen[best]] = 0
    return [views[index] for index in sorted(chosen)]


def with_pins(shown: Sequence[View], pinned: set[View], views: Sequence[View]) -> list[Waypoint]:
    """The views to show and the user's pins together, in capture order, one part after another."""
    wanted = pinned.union(shown)
    every = [Waypoint(view.camera.world_from_camera, view, pinned=view in pinned) for view in views if view in wanted]
    parts = list(dict.fromkeys(waypoint.view.part for waypoint in every))
    return sorted(every, key=lambda waypoint: parts.index(waypoint.view.part))
