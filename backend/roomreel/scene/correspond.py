"""Finding a capture's matches: a cheap pass over all of it, and a thorough one where that is not enough."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.spatial import KDTree

from roomreel.capture.frames import Frame
from roomreel.capture.masks import mask_file, usable_at
from roomreel.capture.workers import map_threads, within
from roomreel.core.arrays import Floats, Ints
from roomreel.core.files import atomic
from roomreel.core.images import read_image
from roomreel.core.progress import Progress
from roomreel.scene.features import Features, find_features
from roomreel.scene.guided import follow
from roomreel.scene.matching import match_features
from roomreel.scene.pairs import Pair, likeness, pairs_alike, pairs_in_order

_NEAR = 8
_FEW_PHOTOS = 16
_UNORDERED_PAIRS = 10
_STRONG = 50
"""Matches between neighbours, and half as many through three photos, that need no second look."""
_THOROUGH_COUNT = 3000
_BATCH = 64
_SAME_PX = 0.7


@dataclass(eq=False)
class Matches:
    xy: list[Floats]
    """Each frame's feature positions, (N, 2)."""
    pairs: dict[Pair, Ints]
    """(M, 2) feature indices for every pair that was tried."""
    likeness: Floats
    clips: Ints
    thorough: set[Pair]
    """The pairs on which nothing more can be tried."""

    @classmethod
    def read(cls, file: Path) -> Self:
        arrays = load_file(file)
        keys = [(first, second) for first, second in arrays["pairs"].tolist()]
        pairs = {key: arrays[str(key)] for key in keys}
        thorough = {key for key, flag in zip(keys, arrays["thorough"], strict=True) if flag}
        return cls(
            [arrays[str(index)] for index in range(len(arrays["likeness"]))],
            pairs,
            arrays["likeness"],
            arrays["clips"],
            thorough,
        )

    def write(self, file: Path) -> None:
        arrays = {str(key): array for key, array in [*enumerate(self.xy), *self.pairs.items()]}
        thorough = np.array([pair in self.thorough for pair in self.pairs])
        with atomic(file) as draft:
            save_file(
                {
                    **arrays,
                    "pairs": np.array(list(self.pairs)),
                    "likeness": self.likeness,
                    "clips": self.clips,
                    "thorough": thorough,
                },
                draft,
            )

    def add(self, frame: int, xy: Floats) -> Ints:
        """Feature indices for points in `frame`: those of the features already there, or new ones."""
        distance, index = KDTree(self.xy[frame]).query(xy)
        new = distance > _SAME_PX
        index[new] = len(self.xy[frame]) + np.arange(new.sum())
        self.xy[frame] = np.concatenate([self.xy[frame], xy[new]])
        return np.asarray(index)

    def are_near(self, pair: Pair) -> bool:
        """Whether the order of capture says that two frames that match show the same place."""
        return bool(pair[1] - pair[0] <= _NEAR and self.clips[pair[0]] == self.clips[pair[1]])

    def count(self, pair: Pair) -> int:
        return len(self.pairs.get(pair, ()))


@dataclass(frozen=True)
class Matcher:
    frames: list[Frame]
    folder: Path
    """The working copies."""
    masks: Path
    progress: Progress

    def first_pass(self) -> Matches:
        """Match neighbours in order and look-alikes, then look again wherever the chain of neighbours is thin."""
        total = len(self.frames)
        features = map_threads("Finding features", self._features, range(total), self.progress)
        matches = Matches(
            [found.xy for found in features], {}, likeness(features), np.array([f.clip for f in self.frames]), set()
        )

        def match(pairs: Iterable[Pair], task: str) -> None:
            todo = sorted(set(pairs) - matches.pairs.keys())
            found = map_threads(task, lambda p: match_features(features[p[0]], features[p[1]]), todo, self.progress)
            matches.pairs.update(zip(todo, found, strict=True))

        match(pairs_in_order(total, range(1, total) if total <= _FEW_PHOTOS else (1, 2)), "Matching neighbours")
        for step in (2, 4):
            # Reach twice as far only where both halves of the way overlap well.
            wider = pairs_in_order(total, [2 * step])
            halves = {(a, b): min(matches.count((a, a + step)), matches.count((a + step, b))) for a, b in wider}
            match((pair for pair, count in halves.items() if count >= 2 * _STRONG), "Matching wider steps")
        alike = pairs_alike(matches.likeness, range(total), 2, _NEAR) | pairs_alike(
            matches.likeness, range(total), 2, 2
        )
        match(alike, "Closing loops")
        if total > _FEW_PHOTOS and not _follows_order(matches):
            matches.clips = np.arange(total)
            match(pairs_alike(matches.likeness, range(total), _UNORDERED_PAIRS, 0), "Matching look-alikes")
        thin = [index for index in range(total - 1) if _is_thin(matches, index)]
        around = {(index + a, index + b) for index in thin for a, b in ((-1, 0), (0, 1), (1, 2), (-1, 1), (0, 2))}
        self.try_harder(matches, {(a, b) for a, b in around if a >= 0 and b < total})
        return matches

    def try_harder(self, matches: Matches, pairs: set[Pair]) -> None:
        """Match `pairs` again, with more features, both upright and turned to their own direction."""
        todo, task = sorted(pairs), "Looking again at hard photos"
        matches.thorough |= pairs
        for start in range(0, len(todo), _BATCH):
            batch = todo[start : start + _BATCH]
            progress = within(self.progress, start / len(todo), (start + len(batch)) / len(todo))
            indices = sorted({index for pair in batch for index in pair})
            rich = dict(
                zip(indices, map_threads(task, self._both_kinds, indices, within(progress, 0, 0.2)), strict=True)
            )
            for index, (upright, _) in rich.items():
                matches.xy[index] = max(matches.xy[index], upright.xy, key=len)
            results = map_threads(task, partial(self._rematch, rich), batch, within(progress, 0.2, 1))
            for pair, (described, followed) in zip(batch, results, strict=True):
                found = [
                    np.column_stack([rows, matches.add(pair[1 - side], xy)])[:, :: 1 - 2 * side]
                    for side, (rows, xy) in enumerate(followed)
                ]
                matches.pairs[pair] = _one_to_one(np.concatenate([*found, described]))

    def drop_masked(self, matches: Matches) -> None:
        usable = [usable_at(mask_file(self.masks, f.name), xy) for f, xy in zip(self.frames, matches.xy, strict=True)]
        for (first, second), found in matches.pairs.items():
            matches.pairs[first, second] = found[usable[first][found[:, 0]] & usable[second][found[:, 1]]]

    def _rematch(
        self, rich: dict[int, tuple[Features, Features]], pair: Pair
    ) -> tuple[Ints, list[tuple[Ints, Floats]]]:
        """Matches by descriptor and, for neighbours, each side's features followed into the other."""
        found = _one_to_one(np.concatenate(list(map(match_features, rich[pair[0]], rich[pair[1]]))))
        if pair[1] - pair[0] > 1:
            return found, []
        one, other = (read_image(self.folder / self.frames[index].name) for index in pair)
        first, second = (rich[index][0].xy for index in pair)
        here, there = first[found[:, 0]], second[found[:, 1]]
        return found, [follow(one, other, first, (here, there)), follow(other, one, second, (there, here))]

    def _features(self, index: int, count: int | None = None, *, upright: bool = True) -> Features:
        frame = self.frames[index]
        count = count or int(np.clip(2.2 * math.sqrt(math.prod(frame.size)), 900, 2000))
        pixels = read_image(self.folder / frame.name)
        return find_features(pixels, count, upright=upright)

    def _both_kinds(self, index: int) -> tuple[Features, Features]:
        return self._features(index, _THOROUGH_COUNT), self._features(index, _THOROUGH_COUNT // 2, upright=False)


def _follows_order(matches: Matches) -> bool:
    """Whether most frames match best with one that was taken just before or after."""
    partner = {index: pair for pair in sorted(matches.pairs, key=matches.count) for index in pair}
    return bool(np.mean([second - first <= 2 for first, second in partner.values()]) > 0.4)


def _is_thin(matches: Matches, index: int) -> bool:
    """Whether too little ties this frame to the next, or carries the scale through it."""
    after = matches.pairs[index, index + 1]
    before = matches.pairs.get((index - 1, index), after[:, ::-1])
    thin = len(after) < _STRONG or len(np.intersect1d(before[:, 1], after[:, 0])) < _STRONG // 2
    return thin and matches.are_near((index, index + 1))


def _one_to_one(found: Ints) -> Ints:
    """Each feature's first match only."""
    for side in (0, 1):
        found = found[np.sort(np.unique(found[:, side], return_index=True)[1])]
    return found.astype(np.uint32)
