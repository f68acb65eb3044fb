"""What a project has to make a film from. Each part is read when it is first needed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath

import numpy as np
from scipy.ndimage import binary_dilation

from roomreel.capture import photos
from roomreel.capture.album import Album, Clip, Picture, is_alike
from roomreel.core.arrays import Bools, Floats, Ints, Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.files import Document, content_hash, read_document, value_hash, write_document
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.photos.copies import THUMBNAIL, Copies, find_copies
from roomreel.edit.privacy.wishes import Privacy, privacy_file
from roomreel.narration import rooms
from roomreel.narration.home import Home, Room
from roomreel.narration.models import Models
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.pace import calm_seconds
from roomreel.scene.model import Scene, View

LEAST_PHOTOS = 10
"""Fewer make no splats worth showing, and may have been joined by no more than a watermark."""
_CLEARANCE, _APPROACH = 0.7, 2.2
"""Seconds that are cut on either side of a picture that is left out, and of a room on a path."""


class Material:
    def __init__(self, project: Project, progress: Progress, models: Models | None = None) -> None:
        """`models` tell the rooms apart, and stay loaded for the caller."""
        self.project, self.progress, self._models = project, progress, models
        self.quiet = replace(progress, on_note=lambda _: None, on_routine=None)
        self.path = cache(partial(CameraPath.from_project, project))
        self.hash = cache(content_hash)
        self.rooms_along = cache(self._rooms_along)
        self.allowed_along = cache(self._allowed_along)

    @cached_property
    def album(self) -> Album:
        return Album.from_project(self.project)

    @cached_property
    def privacy(self) -> Privacy:
        return Privacy.from_project(self.project)

    @cached_property
    def home(self) -> Home:
        files = self.album.files(self.project)
        return rooms.find_rooms(self.project, files, self.progress, self._models) if files else Home(rooms=[])

    @cached_property
    def room_of(self) -> dict[str, Room]:
        return self.home.room_of()

    @cached_property
    def scene(self) -> Scene | None:
        return Scene.from_project(self.project) if self.project.sparse.exists() else None

    @cached_property
    def views(self) -> dict[str, View]:
        return {view.name: view for view in self.scene.views} if self.scene else {}

    @cached_property
    def well_placed(self) -> set[str]:
        sizes = Counter(view.part for view in self.views.values())
        return {name for name, view in self.views.items() if sizes[view.part] >= LEAST_PHOTOS}

    @cached_property
    def scene_version(self) -> str:
        return self.hash(self.project.sparse) if self.project.sparse.exists() else ""

    def picture(self, name: str, named_in: Path) -> Picture:
        if found := self.album.find(name):
            return found
        raise self._unknown(name, named_in, "a photo", [p.origin for p in self.album.pictures if not p.video])

    def clip(self, name: str, named_in: Path) -> Clip:
        if found := self.album.clip(name):
            return found
        raise self._unknown(name, named_in, "a clip", [clip.name for clip in self.album.clips])

    def pictures_called(self, name: str, named_in: Path) -> list[str]:
        """A photo, or a clip's keyframes."""
        clip = self.album.clip(name)
        return [p.name for p in (self.keyframes(clip) if clip else [self.picture(name, named_in)])]

    def file(self, name: str) -> Path:
        return self.project.root / self.picture(name, self.project.timeline).file

    def version(self, name: str) -> str:
        return self.hash(self.file(name))

    def pixels(self, name: str, longest: int) -> Pixels:
        """As it was taken, with nothing hidden."""
        try:
            return photos.read_photo(self.file(name), longest)
        except photos.UNREADABLE as error:
            raise RoomreelError(f"{self.file(name)} cannot be read ({error}). Restore it, or delete it.") from None

    def cached(self, kind: str, key: object, suffix: str) -> Path:
        return self.project.folder(self.project.cache / kind) / f"{value_hash(key)}{suffix}"

    def remembered(self, kind: type[Document], key: object, work: Callable[[], Document]) -> Document:
        if not (file := self.cached("studies", [kind.__name__, key], ".json")).exists():
            write_document(file, work())
        return read_document(file, kind)

    @cached_property
    def left_out(self) -> set[str]:
        """Pictures. A name that matches nothing is refused, or a slip of the pen would show what should be hidden."""
        hidden: set[str] = set()
        file = privacy_file(self.project)
        for name in self.privacy.leave_out:
            found = {photo for room in self._rooms_named(name) for photo in room.photos}
            found |= {
                picture.name
                for picture in self.album.pictures
                if any(is_alike(name, str(folder)) for folder in PurePosixPath(picture.name).parents)
            }
            if self.album.clip(name) or self.album.find(name):
                found.update(self.pictures_called(name, file))
            if not found:
                known = [picture.video or picture.origin for picture in self.album.pictures]
                rooms = [room.name or room.id for room in self.home.rooms]
                raise self._unknown(name, file, "a photo, clip, folder or room", [*rooms, *known])
            hidden |= found
        firsts = {self.copies.get(name, name) for name in hidden}
        return hidden | firsts | {copy for copy, first in self.copies.items() if first in firsts}

    @cached_property
    def copies(self) -> dict[str, str]:
        """Each photo that is another at a smaller size or in another format, with that other."""
        stills = [picture.name for picture in self.album.pictures if not picture.video]
        names = [name for name in stills if name not in self.well_placed]

        def work() -> Copies:
            largest = sorted(names, key=lambda name: -self.file(name).stat().st_size)
            return find_copies({name: self.pixels(name, THUMBNAIL) for name in largest})

        return self.remembered(Copies, [(name, self.version(name)) for name in names], work).of

    @cached_property
    def in_closed_rooms(self) -> set[str]:
        """The pictures of the rooms that are left out whole."""
        return {photo for room in self.home.rooms if self.left_out.issuperset(room.photos) for photo in room.photos}

    def has_passers(self, photo: str) -> bool:
        return bool((view := self.views.get(photo)) and view.mask)

    def keyframes(self, clip: Clip) -> list[Picture]:
        return [picture for picture in self.album.pictures if picture.video == clip.name]

    def keyframes_around(self, clip: Clip, time: float) -> list[Picture]:
        keyframes = self.keyframes(clip)
        after = int(np.searchsorted([keyframe.time for keyframe in keyframes], time))
        return keyframes[max(after - 1, 0) : after + 1]

    def keyframes_at(self, clip: Clip, times: Floats) -> tuple[list[Picture], Ints]:
        """The clip's keyframes, and which is nearest to each time."""
        keyframes = self.keyframes(clip)
        own = np.array([keyframe.time for keyframe in keyframes])
        return keyframes, np.searchsorted((own[1:] + own[:-1]) / 2, times)

    def allowed_in(self, clip: Clip, fps: float) -> Bools:
        """For each of the clip's frames at the rate `fps`."""
        keyframes, nearest = self.keyframes_at(clip, np.arange(int(clip.seconds * fps) + 1) / fps)
        return _cleared(np.array([keyframe.name in self.left_out for keyframe in keyframes])[nearest], _CLEARANCE * fps)

    def nearest_views(self, poses: Floats) -> list[View]:
        views = list(self.views.values())
        theirs = np.array([view.camera.world_from_camera for view in views])
        return [views[int(calm_seconds(theirs, pose[None]).argmin())] for pose in poses]

    def _allowed_along(self, name: str) -> Bools:
        path = self.path(name)
        if not (self.left_out and self.views):
            return np.ones(len(path), bool)
        closed = [self.room_of[photo].id for photo in self.in_closed_rooms]
        near = [view.name in self.left_out for view in self.nearest_views(path.world_from_camera[::5])]
        # The camera looks into a room for a while before it gets there.
        apart = _cleared(np.isin(self.rooms_along(name), closed), _APPROACH * path.fps)
        return apart & _cleared(np.repeat(near, 5)[: len(path)], _CLEARANCE * path.fps)

    def _rooms_along(self, name: str) -> list[str]:
        path = self.path(name)
        return rooms.rooms_along(self.project, self.home, path) if self.views else [""] * len(path)

    def _rooms_named(self, name: str) -> list[Room]:
        return [room for room in self.home.rooms if is_alike(name, room.id) or is_alike(name, room.name)]

    def _unknown(self, name: str, named_in: Path, kind: str, known: list[str]) -> RoomreelError:
        known = list(dict.fromkeys(known))
        if len(alike := [one for one in known if is_alike(name, one)]) > 1:
            return RoomreelError(f"{named_in} names '{name}', which could be {' or '.join(alike)}. Add its folder.")
        likely = ", ".join(f"'{one}'" for one in get_close_matches(name, known, cutoff=0.6) or known[:8])
        way_out = f"Name one such as {likely}" if likely else "It has none"
        way_out += ". If you have just added it to your folder, run 'roomreel tour' again to take it in"
        return RoomreelError(f"{named_in} names '{name}', which is not {kind} of this project. {way_out}.")


def _cleared(hidden: Bools, frames: float) -> Bools:
    return np.asarray(~binary_dilation(hidden, iterations=max(round(frames), 1)))


def runs(flags: Bools) -> list[tuple[int, int]]:
    """The first index of each run of true values, and the one after its last."""
    return [(start, end) for start, end in np.flatnonzero(np.diff(flags, prepend=0, append=0)).reshape(-1, 2).tolist()]
