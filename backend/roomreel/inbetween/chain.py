"""From photos in order to runs of moves, which share one light, one frame size and one framing of each photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import TypeVar

import numpy as np

from roomreel.core.arrays import Floats, Size
from roomreel.core.cameras import Camera
from roomreel.core.progress import Progress
from roomreel.inbetween.join import Join, NotJoined, join
from roomreel.inbetween.light import relight
from roomreel.inbetween.move import Move
from roomreel.inbetween.passers import erase_people
from roomreel.inbetween.photo import Photo
from roomreel.splats.rasteriser import Rasteriser

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Run:
    """Photos of which each is joined to the next."""

    first: int
    """The place of its first photo among all."""
    photos: Sequence[Photo]
    joins: Sequence[Join]
    light: int
    """Which of its own photos lends the light."""

    def moves(self, size: Size, rasteriser: Rasteriser, *, relit: bool = True) -> list[Move]:
        """With each photo cropped to `size` about what it shares with its neighbours."""
        centres = [
            np.mean(self._of(k, [list(one.middles) for one in self.joins]), axis=0) for k in range(len(self.photos))
        ]
        moves = []
        for k, (pair, one) in enumerate(zip(pairwise(self.prepared(relit=relit)), self.joins, strict=True)):
            first, second = (_framed(one.surfaces[end].camera, size, centres[k + end]) for end in (0, 1))
            moves.append(Move.of(pair, one, (first, second)).tightened(rasteriser))
        return moves

    def prepared(self, *, relit: bool = True) -> list[Photo]:
        """The photos without passers-by, and with the light handed on from each to the next."""
        photos = []
        for k, photo in enumerate(self.photos):
            passing = replace(
                photo, people=photo.people[np.all(self._of(k, [one.moved for one in self.joins]), axis=0)]
            )
            photos.append(replace(passing, pixels=erase_people(passing)))
        for k in (*range(self.light + 1, len(photos)), *reversed(range(self.light))) if relit else ():
            source = k - 1 if k > self.light else k + 1
            own, theirs = self.joins[min(k, source)].surfaces[:: source - k]
            photos[k] = replace(photos[k], pixels=relight(photos[k], own, photos[source], theirs))
        return photos

    def _of(self, photo: int, by_join: Sequence[Sequence[T]]) -> list[T]:
        """What the one or two joins of a photo say of it."""
        return [by_join[gap][photo - gap] for gap in (photo - 1, photo) if 0 <= gap < len(self.joins)]


def join_all(photos: Sequence[Photo], progress: Progress, *, spare_still: bool = True) -> list[Join | NotJoined]:
    results: list[Join | NotJoined] = []
    for first, second in pairwise(photos):
        try:
            results.append(join(first, second, progress, spare_still=spare_still))
        except NotJoined as refusal:
            results.append(refusal)
    return results


def runs_of(photos: Sequence[Photo], joins: Sequence[Join | NotJoined], light: int) -> list[Run]:
    """A run that is cut off from the photo `light` takes the light of its own photo nearest to that."""
    runs = []
    for joined, group in groupby(range(len(joins)), key=lambda gap: isinstance(joins[gap], Join)):
        first, *rest = group
        if joined:
            own = [one for one in joins[first : first + len(rest) + 1] if isinstance(one, Join)]
            runs.append(Run(first, photos[first : first + len(own) + 1], own, min(max(light - first, 0), len(own))))
    return runs


def _framed(camera: Camera, size: Size, centre: Floats) -> Camera:
    """The largest crop of that shape, as nearly centred on `centre`, a share of the picture, as the picture allows."""
    framed = camera.reframed(size)
    whole = np.multiply(camera.size, framed.lens[0] / camera.lens[0])
    slack = np.maximum(whole - size, 0) / 2
    return replace(framed, lens=framed.lens - np.r_[0, 0, np.clip((centre - 0.5) * whole, -slack, slack)])
