"""The stage from photos to `narration/rooms.json`, and which room a camera is in."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import JsonValue
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree
from scipy.special import expit, softmax

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import numbered, value_hash
from roomreel.core.images import read_image
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.narration.grouping import Group, Looks, add_unposed, along_walk
from roomreel.narration.home import OUTDOORS, Entry, Home, NarrationFiles, Room
from roomreel.narration.kinds import KINDS, SEEN_KINDS
from roomreel.narration.models import Models
from roomreel.narration.naming import clip_of, labels_of
from roomreel.narration.steps import run_with_models
from roomreel.narration.walk import Walk
from roomreel.paths.camera_path import CameraPath
from roomreel.scene.model import Scene, SceneFiles, View
from roomreel.scene.space import FreeSpace

_GOOD = "a wide view of a whole room", "a wide view of a whole house"
_POOR = (
    "a close-up of an object", "an architectural detail", "a blank wall", "a door", "the floor", "the ceiling",
    "a blurry room",
)  # fmt: skip
_SURE, _LIKELY = 0.8, 0.5
_USUAL = {"bathroom": 7, "bedroom": 7, "kitchen": 7, "living": 4, "dining": 3} | dict.fromkeys(OUTDOORS, 2)
"""About how many times as often as other kinds these are the subject of a photo taken on its own."""
_RANKED, _BATCH = 6, 8


def find_rooms(project: Project, photos: Mapping[str, Path], progress: Progress, models: Models | None = None) -> Home:
    """The rooms of `photos`, with any edits of the user's. With no model, names and doorways still tell them apart."""
    file, scene_files = NarrationFiles.of(project).rooms, [project.sparse, SceneFiles(project.scene).space]
    scene_files = scene_files if all(map(Path.exists, scene_files)) else []

    def make(models: Models | None) -> Home:
        names, files = list(photos), list(photos.values())
        looks = _look(files, models, progress) if models and files else _blind(len(names))
        number = {name: index for index, name in enumerate(names)}
        labels = {number[name]: label for name, label in labels_of(names).items()}
        groups: list[Group] = []
        if scene_files:
            space = FreeSpace.from_project(project)
            views = [view for view in Scene.from_project(project).views if view.name in number]
            for part in dict.fromkeys(view.part for view in views):
                walk = [view for view in views if view.part == part]
                indices = np.array([number[view.name] for view in walk])
                groups += along_walk(Walk.from_views(walk, space), indices, looks, labels, groups)
        if models:
            posed = {photo for group in groups for photo in group.photos}
            unsure = [n for n in range(len(names)) if n not in posed and n not in labels and not clip_of(names[n])]
            _second_opinion(looks, unsure, files, models, progress)
        add_unposed(groups, names, looks, labels)
        return _home(groups, names, looks)

    settings: dict[str, JsonValue] = {"names": value_hash(list(photos))}
    inputs = [*photos.values(), *scene_files]
    home, _ = run_with_models(
        project, "rooms", file, Home, make, models or Models(), ["room"], settings, inputs, progress, corrected_rooms
    )
    if stray := next((photo for photo in home.room_of() if photo not in photos), None):
        raise RoomreelError(f"{file} names {stray}, which is not one of the project's photos. Mend it, or delete it.")
    return home


def corrected_rooms(base: Home, theirs: Home, fresh: Home) -> Home:
    """A room that the user changed stays as it is, with those of its photos that are left and any new ones of it."""
    before, own, present = base.room_of(), theirs.room_of(), fresh.room_of()
    kept = {
        room.id: room.model_copy(update={"photos": photos})
        for room in theirs.rooms
        if room not in base.rooms and (photos := [photo for photo in room.photos if photo in present])
    }
    settled = {photo for room in kept.values() for photo in room.photos} | (before.keys() - own.keys())
    rooms: dict[str, Room] = {}
    for room in fresh.rooms:
        heirs = [kept[own[photo].id] for photo in room.photos if photo in own and own[photo].id in kept]
        rooms |= {heir.id: heir for heir in heirs}
        rest = [photo for photo in room.photos if photo not in settled]
        if before.keys().isdisjoint(rest) and (heir := next((one for one in heirs if one.kind == room.kind), None)):
            heir.photos += rest
        elif rest:
            name = next(name for name in numbered(room.id) if name not in kept and name not in rooms)
            rooms[name] = room.model_copy(update={"id": name, "photos": rest})
    return Home(rooms=list(rooms.values()), appeal=fresh.appeal)


def rooms_along(project: Project, home: Home, camera_path: CameraPath) -> list[str]:
    """The id of the room at each frame, which is that of the most alike photo. Empty if no photo was placed."""
    room_of = home.room_of()
    views: list[View] = Scene.from_project(project).views if project.sparse.exists() else []
    if not (views := [view for view in views if view.name in room_of]):
        return [""] * len(camera_path)

    def outlook(poses: Floats) -> Floats:
        return np.column_stack([poses[:, :3, 3], 0.4 * poses[:, :3, 2]])

    tree = KDTree(outlook(np.array([view.camera.world_from_camera for view in views])))
    ids, rooms = np.unique([room_of[view.name].id for view in views], return_inverse=True)
    votes = np.eye(len(ids))[rooms[tree.query(outlook(camera_path.world_from_camera))[1]]]
    steady = [uniform_filter1d(votes[a:b], round(2 * camera_path.fps) | 1, axis=0) for a, b in camera_path.shots]
    return list(ids[np.concatenate(steady).argmax(axis=1)].tolist())


def _look(files: Sequence[Path], models: Models, progress: Progress) -> Looks:
    progress.update("Telling the rooms apart")
    likeness = models.likeness
    batches = [files[first : first + _BATCH] for first in range(0, len(files), _BATCH)]
    tracked = progress.track("Telling the rooms apart", batches, len(batches))
    embedded = np.concatenate([likeness.embed([read_image(file, (448, 448)) for file in some]) for some in tracked])
    kinds = likeness.kinds(embedded)
    good = np.maximum(likeness.fit(embedded, _GOOD).max(axis=1), kinds[:, :-1].max(axis=1))
    return Looks(embedded, softmax(kinds, axis=1), expit((good - likeness.fit(embedded, _POOR).max(axis=1) - 2) / 2))


def _blind(photos: int) -> Looks:
    kinds = np.tile([float(kind == "unknown") for kind in SEEN_KINDS], (photos, 1))
    return Looks(np.zeros((photos, 1)), kinds, np.full(photos, 0.5))


def _second_opinion(
    looks: Looks, photos: Sequence[int], files: Sequence[Path], models: Models, progress: Progress
) -> None:
    """Favour the usual kinds, and have the image-text model vote where doubt remains. If it stays, it is unknown."""
    weighed = looks.kinds[list(photos)] * [_USUAL.get(kind, 1) for kind in SEEN_KINDS]
    looks.kinds[list(photos)] = weighed / weighed.sum(axis=1, keepdims=True)
    for photo in (photo for photo in photos if looks.kinds[photo].max() < _SURE):
        progress.update("Telling the rooms apart")
        chances = looks.kinds[photo]
        try:
            rivals = [index for index in np.argsort(-chances)[:3] if SEEN_KINDS[index] != "unknown"]
            questions = [f"Does this picture show {KINDS[SEEN_KINDS[index]].captions[0]}?" for index in rivals]
            votes = models.witness.confirm(read_image(files[photo]), questions)
        except ModelUnavailable:
            return
        both = np.zeros_like(chances)
        both[rivals], both[-1] = chances[rivals] * np.exp(votes), max(chances[-1], 0.2)
        chances[:] = both / both.sum()
        chances[-1] += chances.max() < _LIKELY


def _home(groups: Sequence[Group], names: Sequence[str], looks: Looks) -> Home:
    # One of several is named for a photo, so that its id never passes to another when photos are added.
    several = Counter(group.kind for group in groups)
    ids = {
        group: group.kind + (f"-{value_hash(names[group.photos[0]])[:6]}" if several[group.kind] > 1 else "")
        for group in groups
    }
    rooms = []
    for group in groups:
        way, entry = group.way, None
        if way:
            before = ids[way.before] if way.before else None
            entry = Entry(after=ids[way.after], before=before, doorway=way.doorway, side=way.side, climb=way.climb)
        title = "Landing" if group.kind == "hall" and way and way.climb == "upstairs" else KINDS[group.kind].title
        photos = [names[photo] for photo in _ranked(group, looks)]
        name = group.label.name if group.label else title
        rooms.append(Room(id=ids[group], name=name, kind=group.kind, photos=photos, entry=entry))
    return Home(rooms=rooms, appeal=dict(zip(names, looks.appeal.astype(float).round(2).tolist(), strict=True)))


def _ranked(group: Group, looks: Looks) -> list[int]:
    """The best view, then those that are good and least like the ones before, then the rest."""
    photos = np.array(group.photos)
    own = looks.kinds[photos, SEEN_KINDS.index(group.kind)] if group.kind in SEEN_KINDS else 1
    merit = looks.appeal[photos] * (looks.chance(group.kind)[photos] + 0.3 * own + 1e-3)
    merit /= merit.max()
    order: list[int] = []
    alike = np.full(len(photos), 0.8)
    for _ in range(min(_RANKED, len(photos))):
        scores = merit - 3 * alike
        scores[order] = -np.inf
        order.append(int(scores.argmax()))
        alike = np.maximum(alike, looks.embedded[photos] @ looks.embedded[photos[order[-1]]])
    return list(photos[list(dict.fromkeys([*order, *np.argsort(-merit, kind="stable")]))].tolist())
