"""A solved capture: which frames hold together as rigid parts, and whether the result can be believed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from roomreel.capture.frames import MIN_FRAMES
from roomreel.core.arrays import Floats, Ints
from roomreel.scene.poses import Poses
from roomreel.scene.tracks import MIN_PARALLAX, Tracks

MIN_SIGHTINGS = 12
_MIN_THROUGH = 4
"""Points that must pass through three frames to carry the scale from one step to the next."""


@dataclass(frozen=True, eq=False)
class Solution:
    poses: Poses
    xy: list[Floats]
    tracks: Tracks
    """Only points with a known distance, each within one part."""
    part: Ints
    """(N,) each frame's part, largest first, or -1."""

    @classmethod
    def from_tracks(cls, poses: Poses, xy: list[Floats], tracks: Tracks) -> Self:
        part = _rigid_parts(tracks, len(xy))
        own = part[tracks.frame]
        lead = np.full(len(tracks.points), len(xy))
        np.minimum.at(lead, tracks.point[own >= 0], own[own >= 0])
        tracks = tracks.keeping((own == lead[tracks.point]) & (tracks.parallax > MIN_PARALLAX)[tracks.point])
        # A part whose photos were all taken from one spot has no depth.
        inside = part >= 0
        depth = np.bincount(part[tracks.frame], minlength=part.max() + 1)
        sound = np.append(depth >= 2 * MIN_SIGHTINGS * np.bincount(part[inside]), False)
        part = np.where(sound[part], np.cumsum(sound)[part] - 1, -1)
        return cls(poses, xy, tracks.keeping(part[tracks.frame] >= 0), part)

    @property
    def is_whole(self) -> bool:
        return not self.part.any()

    @property
    def merit(self) -> int:
        """Higher for more frames in fewer parts."""
        return int((np.bincount(self.part[self.part >= 0]) ** 2).sum())


def _rigid_parts(tracks: Tracks, count: int) -> Ints:
    """Steps between frames are rigid together if enough points pass through both. A frame goes with its steps."""
    part = np.full(count, -1)
    rows, joint = tracks.steps()
    if not len(rows):
        return part
    chained = np.flatnonzero(np.diff(rows) == 1)
    through = sparse.csr_array((np.ones(len(chained)), (joint[chained], joint[chained + 1])), (joint.max() + 1,) * 2)
    group = csgraph.connected_components(through >= _MIN_THROUGH, directed=False)[1][joint]
    ends = np.concatenate([tracks.frame[rows], tracks.frame[rows + 1]])
    members = sparse.csr_array((np.ones(len(ends)), (np.tile(group, 2), ends))) >= MIN_SIGHTINGS
    parts = []
    for index in np.argsort(-members.sum(axis=1), kind="stable"):
        frames = members.indices[members.indptr[index] : members.indptr[index + 1]]
        if len(free := frames[part[frames] < 0]) >= MIN_FRAMES:
            part[free] = 0
            parts.append(free)
    for number, frames in enumerate(sorted(parts, key=len, reverse=True)):
        part[frames] = number
    return part
