"""A film as pieces that are encoded apart and kept, so that a change costs only the pieces that it touches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, repeat
from pathlib import Path

import cv2
import numpy as np

from roomreel.core.arrays import Pixels, Size
from roomreel.core.files import remove, value_hash
from roomreel.core.progress import Progress
from roomreel.edit.delivery.video import Format, write_video
from roomreel.edit.graphics.schedule import Graphic
from roomreel.edit.sources.source import Source
from roomreel.edit.timeline import Layer, Timeline

_LONGEST = 450
"""Frames. A stopped job loses no more than this."""


@dataclass(frozen=True)
class Frame:
    """What one frame of the film is made of."""

    layers: list[tuple[Source, int, float]]
    graphics: list[tuple[Graphic, float]]

    @classmethod
    def of(
        cls, number: int, layers: list[Layer], sources: Mapping[str, Source], graphics: Sequence[Graphic]
    ) -> "Frame":
        return cls(
            [(sources[shot.id], shot.held(frame), weight) for shot, frame, weight in layers],
            [(graphic, graphic.opacity(number)) for graphic in graphics if graphic.start <= number < graphic.end],
        )

    @property
    def version(self) -> list[object]:
        layers = [(source.version(frame), weight) for source, frame, weight in self.layers]
        return [layers, [(graphic.version, opacity) for graphic, opacity in self.graphics]]

    def picture(self, size: Size) -> Pixels:
        layers = [(source.picture(frame), weight) for source, frame, weight in self.layers]
        pixels = layers[0][0] if layers else np.zeros((size[1], size[0], 3), np.uint8)
        if layers and layers[0][1] < 1:
            other, share = layers[1] if len(layers) > 1 else (pixels, 0)
            pixels = np.asarray(cv2.addWeighted(pixels, layers[0][1], other, share, 0), np.uint8)
        pixels = pixels.copy() if self.graphics else pixels
        for graphic, opacity in self.graphics:
            graphic.lay_on(pixels, opacity)
        return pixels


@dataclass(frozen=True)
class Piece:
    frames: list[Frame]
    file: Path


def piece_of(frames: list[Frame], folder: Path, size: Size, fps: float, form: Format, name: str = "") -> Piece:
    version = value_hash([[frame.version for frame in frames], size, fps, repr(form)])
    return Piece(frames, folder / f"{name}{version[: 12 if name else None]}{form.suffix}")


def split(timeline: Timeline, sources: Mapping[str, Source], graphics: Sequence[Graphic]) -> Iterator[list[Frame]]:
    """At each cut and at both ends of each dissolve. A graphic may run on past the last shot."""
    beyond = max([timeline.frames, *(graphic.end for graphic in graphics)]) - timeline.frames
    numbered = enumerate(chain(timeline.layers(), repeat([], beyond)))
    for _, group in groupby(numbered, key=lambda one: [layer[0].id for layer in one[1]]):
        frames = [Frame.of(number, layers, sources, graphics) for number, layers in group]
        yield from (frames[start : start + _LONGEST] for start in range(0, len(frames), _LONGEST))


def encode_missing(pieces: Iterable[Piece], size: Size, fps: float, form: Format, task: str, progress: Progress) -> int:
    """Returns the number of frames that it rendered."""
    missing = list({piece.file: piece for piece in pieces if not piece.file.exists()}.values())
    total, loaded = sum(len(piece.frames) for piece in missing), set[Source | Graphic]()
    ticks = progress.track(task, range(total), total)
    for piece in missing:
        needed = set[Source | Graphic](layer[0] for frame in piece.frames for layer in frame.layers)
        needed.update(graphic for frame in piece.frames for graphic, _ in frame.graphics)
        for done in loaded - needed:
            done.rest()
        loaded = needed
        pictures = (frame.picture(size) for frame, _ in zip(piece.frames, ticks, strict=False))
        write_video(piece.file, pictures, size, fps, form)
    if missing:
        next(ticks, None)
    return total


def keep_only(folder: Path, files: Iterable[Path]) -> None:
    for stale in set(folder.iterdir()) - set(files):
        remove(stale)
