"""The frames of the user's own clip, upright and in sRGB, at the film's rate and shape."""

from collections.abc import Generator
from functools import partial

import av
import numpy as np

from roomreel.capture import video
from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.core.images import filling, fit_within, resize
from roomreel.edit.material import Material
from roomreel.edit.photos import framing
from roomreel.edit.privacy.blur import blur
from roomreel.edit.privacy.carry import followed
from roomreel.edit.privacy.veils import MATCH_SIZE, Veils, features_of, matches_of
from roomreel.edit.sources.source import Source
from roomreel.edit.timeline import Move, Shot, frame_rate

_FAR_AHEAD = 4.0
"""Seconds, beyond which seeking is quicker than decoding."""


class FootageSource(Source):
    def __init__(self, material: Material, veils: Veils, shot: Shot, size: Size, fps: float) -> None:
        self._veils, self._size, self._rate = veils, size, float(frame_rate(fps))
        self._clip = material.clip(str(shot.clip), material.project.timeline)
        self._file = material.project.root / self._clip.file
        self._around = partial(material.keyframes_around, self._clip)
        self._focus = (shot.move or Move()).focus
        keyframes = [veils.version(keyframe.name) for keyframe in material.keyframes(self._clip)]
        self._version = value_hash([self._file.stat().st_size, keyframes, self._focus, size, fps])
        self._frames: Generator[tuple[float, av.VideoFrame], None, None] | None = None
        self._now: tuple[float, av.VideoFrame] | None = None
        self._next: tuple[float, av.VideoFrame] | None = None

    def version(self, frame: int) -> str:
        return f"{self._version}:{frame}"

    def picture(self, frame: int) -> Pixels:
        time, decoded = self._at(max(frame, 0) / self._rate)
        own = np.array([decoded.width, decoded.height])[:: -1 if round(decoded.rotation / 90) % 2 else 1]
        inner = framing.inner_size(own.astype(float), self._size)
        pixels = video.picture(decoded, round(own.max() * (inner / own).max()))
        pixels = blur(pixels, self._outlines(time, pixels))
        shown = filling(pixels, inner, self._focus)
        return shown if inner == self._size else framing.set_before(shown, framing.backdrop(pixels, self._size))

    def rest(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = self._now = self._next = None

    def _at(self, time: float) -> tuple[float, av.VideoFrame]:
        """The nearest frame, or the earlier of two that are about as near."""
        try:
            if not (self._frames and self._now and self._now[0] - 0.6 / self._rate <= time < self._now[0] + _FAR_AHEAD):
                self.rest()
                self._frames = video.decode(self._file, time, 0)
                self._now, self._next = next(self._frames), next(self._frames, None)
            while self._next and self._next[0] - time < 0.9 * (time - self._now[0]):
                self._now, self._next = self._next, next(self._frames, None)
        except (*video.UNREADABLE, StopIteration):
            raise RoomreelError(
                f"{self._file} cannot be read at {time:.1f} s. Trim that shot in the storyboard."
            ) from None
        return self._now

    def _outlines(self, time: float, pixels: Pixels) -> list[Floats]:
        """Carried over from the keyframes on both sides."""
        around = [key.name for key in self._around(time) if self._veils.outlines(key.name)]
        if not around:
            return []
        own, outlines = features_of(resize(pixels, fit_within((pixels.shape[1], len(pixels)), MATCH_SIZE))), []
        for name in around:
            matches = matches_of(self._veils.features(name), own)
            outlines += [followed(outline, matches, 0.1) for outline in self._veils.outlines(name)]
        return outlines
