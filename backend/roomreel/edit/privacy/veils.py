"""Where each marked region and box lies in every picture of the album, and in the scene."""

from contextlib import closing
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from pydantic import BaseModel
from scipy.interpolate import RBFInterpolator

from roomreel.capture import video
from roomreel.capture.album import WARP_GRID
from roomreel.core.arrays import Floats, Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.edit.material import Material
from roomreel.edit.photos.depth import cloud_depth
from roomreel.edit.privacy import solids
from roomreel.edit.privacy.blur import blur, grown, shows
from roomreel.edit.privacy.carry import carry, followed
from roomreel.edit.privacy.glimpses import ROOM, Glimpses
from roomreel.edit.privacy.wishes import Region, privacy_file
from roomreel.inbetween.wide import match_widely, matched
from roomreel.scene.features import Features, find_features
from roomreel.splats.gaussians import MEAN, Gaussians

_TASK = "Finding what to blur"
MATCH_SIZE, _FEATURES = 960, 2000
_MOST_WIDE = 12
"""Photos of a region's own room that get the slow search across wide angles."""
_BEYOND = 0.5
"""An outline is followed this far out of a picture, since the frames between two keyframes may still show it."""


class Placed(BaseModel):
    outlines: dict[str, list[list[list[float]]]] = {}
    """By picture, in shares."""
    solids: list[list[list[float]]] = []

    def add(self, name: str, outline: Floats) -> None:
        self.outlines.setdefault(name, []).append(outline.round(4).tolist())


class Veils:
    def __init__(self, material: Material) -> None:
        self._material = material
        self.features = lru_cache(16)(self._features)

    @cached_property
    def glimpses(self) -> Glimpses | None:
        return Glimpses.of(self._material)

    @property
    def scene_version(self) -> str:
        return value_hash([self._material.scene_version, self.glimpses and self.glimpses.version])

    @cached_property
    def _placed(self) -> Placed:
        material, privacy = self._material, self._material.privacy
        if not (privacy.regions or privacy.boxes or self.glimpses):
            return Placed()
        pictures = [(picture.name, material.version(picture.name)) for picture in material.album.pictures]
        key = [privacy.model_dump(mode="json", exclude={"leave_out"}), pictures, self.scene_version]
        return material.remembered(Placed, key, self._place)

    @property
    def solids(self) -> list[Floats]:
        return [np.array(solid) for solid in self._placed.solids]

    def hide_in(self, splats: Gaussians) -> Gaussians:
        """Without what is left out, and with no pattern in what is blurred."""
        kept = Gaussians(splats.rows[~self.glimpses.holds(splats.rows[:, MEAN])]) if self.glimpses else splats
        for solid in self.solids:
            solids.flatten(kept, solid)
        return kept

    def outlines(self, name: str) -> list[Floats]:
        """Some may lie just outside the picture."""
        return [np.array(outline) for outline in self._placed.outlines.get(name, [])]

    def touches(self, name: str) -> bool:
        return any(map(shows, self.outlines(name)))

    def version(self, name: str) -> str:
        return value_hash([self._material.version(name), self._placed.outlines.get(name)])

    def pixels(self, name: str, longest: int) -> Pixels:
        """A picture as it may be shown."""
        return blur(self._material.pixels(name, longest), self.outlines(name))

    def _features(self, name: str) -> tuple[Features, Floats]:
        return features_of(self._material.pixels(name, MATCH_SIZE))

    def _place(self) -> Placed:
        material, placed = self._material, Placed()
        file = privacy_file(material.project)
        marks = list(map(self._marked, material.privacy.regions))
        if material.privacy.boxes and not (material.views or material.project.splats.exists()):
            raise RoomreelError(f"{file} has a box, but the project has no 3D scene. Mark a region of a photo instead.")
        shapes = [*(None for _ in marks), *(box.corners for box in material.privacy.boxes)]
        marks += [{} for _ in material.privacy.boxes]
        for found, solid in material.progress.track(_TASK, zip(marks, shapes, strict=True), len(marks)):
            if searched := bool(found and not found.keys() & material.well_placed):
                self._search(found, list(material.album.by_name))
            solid = self._lift(found) if solid is None else solid
            if solid is not None:
                placed.solids.append(solid.round(4).tolist())
                found |= {name: outline for name, outline in self._project(solid).items() if name not in found}
            if found and not searched:
                self._search(found, [p.name for p in material.album.pictures if p.name not in material.well_placed])
            for name, outline in found.items():
                placed.add(name, outline)
        if self.glimpses and material.scene and material.in_closed_rooms:
            shown = sorted(material.well_placed - material.left_out)
            for name in material.progress.track(_TASK, shown, len(shown)):
                camera = solids.small(material.views[name].camera)
                for outline in self.glimpses.outlines(camera, cloud_depth(material.scene, camera), ROOM):
                    placed.add(name, self._warped(name, outline, back=True))
        return placed

    def _marked(self, region: Region) -> dict[str, Floats]:
        """In its photo, or in the keyframes on both sides of its moment."""
        material, file = self._material, privacy_file(self._material.project)
        if region.photo:
            return {material.picture(region.photo, file).name: region.outline}
        clip, time = material.clip(str(region.clip), file), region.at or 0
        with closing(video.decode(material.project.root / clip.file, time, 0)) as frames:
            frame = next((frame for at, frame in frames if at >= time - 0.5 / clip.fps), None)
        if frame is None:
            raise RoomreelError(f"{file} marks {clip.name} at {time:g} s, after its {clip.seconds:.1f} s. Lower that.")
        own = features_of(video.picture(frame, MATCH_SIZE))
        return {
            key.name: followed(region.outline, matches_of(own, self.features(key.name)), 0.05)
            for key in material.keyframes_around(clip, time)
        }

    def _search(self, found: dict[str, Floats], names: list[str]) -> None:
        """Add the pictures that match the one with the best view, and then their neighbours in a video, one by one."""
        material, pictures = self._material, self._material.album.by_name
        source = max(found, key=lambda name: (_whole(found[name]), -list(found).index(name)))
        room = material.room_of.get(source)
        near = [name for name in (room.photos if room else []) if not pictures[name].video][:_MOST_WIDE]
        for name in (name for name in names if name not in found):
            material.progress.update(_TASK)
            outline = carry(found[source], matches_of(self.features(source), self.features(name)))
            if outline is None and name in near:
                both = [material.pixels(one, MATCH_SIZE) for one in (source, name)]
                outline = carry(found[source], match_widely(*both) / [one.shape[1::-1] for one in both])
            if outline is not None and shows(outline, _BEYOND):
                found[name] = outline
        order = list(pictures)
        for way in (order, order[::-1]):
            for before, name in pairwise(way):
                joined = pictures[name].video and pictures[name].video == pictures[before].video
                if joined and before in found and name in names and name not in found:
                    outline = carry(found[before], matches_of(self.features(before), self.features(name)), 0.05)
                    if outline is not None and shows(outline, _BEYOND):
                        found[name] = outline

    def _lift(self, found: dict[str, Floats]) -> Floats | None:
        material = self._material
        usable = material.views.keys() if material.project.splats.exists() else material.well_placed
        for name in sorted((n for n in found if n in usable), key=lambda n: not _whole(found[n])):
            assert material.scene
            camera = solids.small(material.views[name].camera)
            solid = solids.lift(self._warped(name, found[name]), camera, cloud_depth(material.scene, camera))
            if solid is not None:
                return solid
        return None

    def _project(self, solid: Floats) -> dict[str, Floats]:
        found, scene = {}, self._material.scene
        for name, view in self._material.views.items():
            self._material.progress.update(_TASK)
            camera = solids.small(view.camera)
            if not scene or (outline := solids.outline_in(solid, camera)) is None or not shows(outline, _BEYOND):
                continue
            if solids.is_seen(outline, solids.exposed(solid, camera, cloud_depth(scene, camera))):
                found[name] = grown(self._warped(name, outline, back=True), 0.05)
        return found

    def _warped(self, name: str, outline: Floats, *, back: bool = False) -> Floats:
        """From a picture as it was taken to its undistorted copy, or back."""
        if not (picture := self._material.album.by_name.get(name)) or picture.warp is None:
            return outline
        return np.asarray(RBFInterpolator(*(WARP_GRID, np.array(picture.warp))[:: 1 - 2 * back])(outline))


def features_of(pixels: Pixels) -> tuple[Features, Floats]:
    """With the picture's size."""
    return find_features(pixels, _FEATURES), np.array(pixels.shape[1::-1], float)


def matches_of(first: tuple[Features, Floats], second: tuple[Features, Floats]) -> Floats:
    """(N, 2, 2) in shares."""
    return np.asarray(matched(first[0], second[0]) / [first[1], second[1]])


def _whole(outline: Floats) -> bool:
    return bool((outline >= 0).all() and (outline <= 1).all())
