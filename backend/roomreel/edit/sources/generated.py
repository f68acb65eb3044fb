"""The frames of an in-between: one that `bridge` has made, or a move between photos that is made for the film."""

from itertools import pairwise
from pathlib import Path

from roomreel.core.arrays import Pixels, Size
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, content_hash, value_hash
from roomreel.core.images import filling, fit_within, read_image, write_image
from roomreel.edit.material import Material
from roomreel.edit.photos.framing import levelled
from roomreel.edit.photos.pairs import joined
from roomreel.edit.photos.study import balanced
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sources.source import Source
from roomreel.edit.timeline import Shot
from roomreel.inbetween.chain import Run
from roomreel.inbetween.generators import Recipe, evenly
from roomreel.inbetween.join import Join
from roomreel.inbetween.move import Move
from roomreel.inbetween.photo import Photo
from roomreel.splats.device import Device, choose_rasteriser

_LONGEST = 960
"""Or half of the film's, if that is more. They cost many times what any other frame does, and move quickly."""


class BridgeSource(Source):
    def __init__(self, material: Material, shot: Shot, size: Size) -> None:
        self._project, self._folder, self._size = material.project, material.project.shot(str(shot.path)), size

    def version(self, frame: int) -> str:
        return content_hash(self._file(frame))

    def picture(self, frame: int) -> Pixels:
        return filling(read_image(self._file(frame)), self._size)

    def _file(self, frame: int) -> Path:
        if not (file := self._folder / f"{frame:05d}.png").exists():
            raise RoomreelError(
                f"{self._project.timeline} plays {file}, which does not exist. "
                "Delete that folder and run 'roomreel bridge'."
            )
        return file


class BetweenSource(Source):
    def __init__(self, material: Material, veils: Veils, shot: Shot, size: Size, device: Device) -> None:
        self._material, self._veils, self._shot, self._size = material, veils, shot, size
        self._names = [material.picture(name, material.project.timeline).name for name in shot.photos]
        self._recipe, self._longest = Recipe(shot.generator or "guide", device=device), max(_LONGEST, max(size) // 2)
        self._small = fit_within(size, self._longest)
        look = shot.model_dump(mode="json", include={"gains", "leans", "generator", "light"})
        self._version = value_hash([list(map(veils.version, self._names)), look, shot.limits, self._small])

    def version(self, frame: int) -> str:
        return f"{self._version}:{frame}"

    def picture(self, frame: int) -> Pixels:
        if not (folder := self._material.cached("between", self._version, "")).exists():
            with atomic(folder) as draft:
                self._make(draft)
        first, last = self._shot.limits
        count = -(-(last - first) // (len(self._names) - 1)) * (len(self._names) - 1)
        return read_image(folder / f"{(frame - first) * count // (last - first):05d}.png", self._size)

    def _make(self, folder: Path) -> None:
        material, shot, names = self._material, self._shot, self._names
        self._recipe.check()
        pixels = [
            balanced(self._veils.pixels(name, 4 * self._longest // 3), shot.gains_of(k)) for k, name in enumerate(names)
        ]
        light = names.index(shot.light) if shot.light in names else 0
        joins = [self._join(*pair) for pair in pairwise(names)]
        photos = Run(0, list(map(Photo, names, pixels)), joins, light).prepared(relit=bool(shot.light))
        rasteriser, moves = choose_rasteriser(self._recipe.device, material.quiet), []
        for k, (pair, join) in enumerate(zip(pairwise(photos), joins, strict=True)):
            first, second = (self._framed(surface.camera, k + end) for end, surface in enumerate(join.surfaces))
            moves.append(Move.of(pair, join, (first, second)).tightened(rasteriser))
        time = evenly(-(-(shot.limits[1] - shot.limits[0]) // len(moves)))
        frames = self._recipe.frames(moves, light, time**2 * (3 - 2 * time), rasteriser, material.progress)
        for number, frame in enumerate(frames):
            write_image(folder / f"{number:05d}.png", frame)

    def _framed(self, camera: Camera, photo: int) -> Camera:
        """As a shot that settles on that photo ends."""
        lean = self._shot.leans[photo] if photo < len(self._shot.leans) else None
        fine = camera.resized((10 * camera.size[0], 10 * camera.size[1]))
        return (levelled(fine, lean) if lean else fine).reframed(self._small)

    def _join(self, first: str, second: str) -> Join:
        if isinstance(join := joined(self._material, first, second), str):
            raise RoomreelError(f"{first} and {second} cannot be joined, as {join}. Drop the shot '{self._shot.id}'.")
        return join
