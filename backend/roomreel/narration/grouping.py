"""Sorts photos into rooms: along the walk where they have poses, and else by their names and looks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from roomreel.core.arrays import Floats, Ints
from roomreel.narration.home import OUTDOORS, Kind, Side
from roomreel.narration.kinds import SEEN_KINDS
from roomreel.narration.naming import Label, clip_of
from roomreel.narration.walk import Walk

_CHANGE = 8.0
"""What a change of room costs, in the log-likelihood of photos a step apart."""
_SAME_ROOM, _NEXT_STEP = 0.92, 0.8
"""Cosines between the embeddings of two photos. Different bedrooms reach 0.9, and joined they would share claims."""
_OFTEN_SEVERAL: set[Kind] = {"bedroom", "bathroom", "study", "closet", "unknown"}
_SEEN_FROM_OUTSIDE: set[Kind] = {"bathroom", "closet", "laundry", *OUTDOORS}


@dataclass(frozen=True, eq=False)
class Looks:
    """What the room model makes of each photo."""

    embedded: Floats
    """(N, D), of unit length, or zero with no model."""
    kinds: Floats
    """(N, `SEEN_KINDS`): probabilities."""
    appeal: Floats

    def chance(self, kind: Kind) -> Floats:
        """By photo. A kitchen often has its table, and a hall its stairs."""
        parts: dict[Kind, list[Kind]] = {"kitchen": ["kitchen", "dining"], "hall": ["hall", "stairs"]}
        seen = [SEEN_KINDS.index(part) for part in parts.get(kind, [kind]) if part in SEEN_KINDS]
        return self.kinds[:, seen].sum(axis=1) if seen else np.ones(len(self.kinds))


@dataclass(frozen=True, eq=False)
class Way:
    after: "Group"
    before: "Group | None"
    doorway: bool
    side: Side | None
    climb: Literal["upstairs", "downstairs"] | None


@dataclass(eq=False)
class Group:
    """A room in the making."""

    kind: Kind
    photos: list[int] = field(default_factory=list)
    label: Label | None = None
    way: Way | None = None


def along_walk(
    walk: Walk, photos: Ints, looks: Looks, labels: Mapping[int, Label], earlier: Sequence[Group] = ()
) -> list[Group]:
    """The new rooms of a walk whose views are `photos`, in the order in which it enters them.

    Where a reconstruction broke in two, the walk may start in one of the `earlier` rooms, which then grows.
    """
    stays = _stays(walk, photos, looks, labels)
    groups: list[Group] = []
    places: dict[Group, Ints] = {}
    visited: list[tuple[int, Group]] = []
    for start, end, kind in stays:
        own, label = np.arange(start, end), labels.get(photos[start])
        group = next((old for old in places if _returns(walk, own, kind, label, old, places[old])), None)
        if not start and looks.embedded[photos[0]] @ looks.embedded[photos[0] - 1] > _NEXT_STEP:
            alike = (old for old in earlier if old.kind == kind and _name(old.label) == _name(label))
            group = next((old for old in alike if photos[0] - 1 in old.photos), None)
        if not group:
            groups.append(group := Group(kind, label=label))
            if visited and walk.unbroken(start - 1, start):
                entered, last = visited[-1]
                group.way = Way(
                    last,
                    visited[-2][1] if len(visited) > 1 else None,
                    bool(walk.in_doorway[max(start - 2, 0) : start + 2].any()),
                    walk.side(entered, start, end),
                    walk.climb(np.arange(entered, start), own),
                )
        elif len(own) > len(group.photos):
            group.kind = kind
        group.photos += photos[own].tolist()
        places[group] = np.append(places.get(group, own[:0]), own)
        if not visited or visited[-1][1] is not group:
            visited.append((start, group))
    return groups


def add_unposed(groups: list[Group], names: Sequence[str], looks: Looks, labels: Mapping[int, Label]) -> None:
    """Put each photo that is in no group yet into one, or into a new one."""
    placed = {photo: group for group in groups for photo in group.photos}
    posed = list(placed)
    kinds = _unposed_kinds(names, looks)
    for photo in (photo for photo in range(len(names)) if photo not in placed):
        label, likeness = labels.get(photo), looks.embedded @ looks.embedded[photo]
        kind = (label and label.kind) or kinds[photo]
        fitting = [group for group in groups if _name(group.label) == _name(label) and (label or group.kind == kind)]
        best = max(fitting, key=lambda group: likeness[group.photos].max(), default=None)
        if not label and posed and likeness[posed].max() > _SAME_ROOM:
            best = placed[posed[int(likeness[posed].argmax())]]
        elif best and kind in _OFTEN_SEVERAL and not (label and label.one_room):
            filmed_on = photo - 1 in best.photos and clip_of(names[photo - 1]) == (clip_of(names[photo]) or "")
            best = best if filmed_on or likeness[best.photos].max() > _SAME_ROOM else None
        if not best:
            groups.append(best := Group(kind, label=label))
        best.photos.append(photo)


def _name(label: Label | None) -> str | None:
    return label.name.casefold() if label else None


def _stays(walk: Walk, photos: Ints, looks: Looks, labels: Mapping[int, Label]) -> list[tuple[int, int, Kind]]:
    """Each stretch of the walk in one room: its first photo, the one after its last, and the room's kind."""
    names = [_name(labels.get(photo)) for photo in photos]
    cuts = {*_changes(names), *_changes(walk.storeys.tolist())}
    seen = _likeliest(looks.kinds[photos], walk.novelty)
    edges = [0, *_changes(seen), len(photos)]
    for start, end in pairwise(edges[1:]):
        door = walk.threshold(start, end)
        if {seen[start - 1], seen[start]} != {"kitchen", "dining"} or walk.in_doorway[door]:
            cuts |= set() if names[door] else {door}
    if not looks.embedded.any():
        cuts |= {door for door in walk.doorways() if not names[door]}
    stays = []
    for start, end in pairwise(sorted({0, *cuts, len(photos)})):
        # The last photos of a stay look into the next room.
        own = seen[start:end]
        own = own[: max(_changes(own), default=len(own))] if end < len(photos) and own[-1] == seen[end] else own
        kind: Kind = "kitchen" if {"kitchen", "dining"} <= set(own) else max(own, key=own.count)
        label = labels.get(photos[start])
        stays.append((start, end, (label and label.kind) or kind))
    return stays


def _returns(walk: Walk, own: Ints, kind: Kind, label: Label | None, old: Group, place: Ints) -> bool:
    """Whether the photos `own` are of the room `old` again, or of another corner of it."""
    if label or old.label:
        return _name(label) == _name(old.label)
    if walk.climb(place, own):
        return False
    if kind == old.kind != "unknown":
        return walk.shared(own, place) > 0
    return not {kind, old.kind} & _SEEN_FROM_OUTSIDE and walk.shared(own, place) > 0.6


def _unposed_kinds(names: Sequence[str], looks: Looks) -> list[Kind]:
    kinds = [SEEN_KINDS[index] for index in looks.kinds.argmax(axis=1)]
    for clip, run in groupby(range(len(names)), key=lambda photo: clip_of(names[photo])):
        if clip:
            frames = list(run)
            kinds[frames[0] : frames[-1] + 1] = _likeliest(looks.kinds[frames], np.ones(len(frames)))
    return kinds


def _likeliest(chances: Floats, weights: Floats) -> list[Kind]:
    """The best sequence of kinds for photos in a row, by Viterbi's method. A blank wall may be in any room."""
    hall, stairs, unknown = SEEN_KINDS.index("hall"), SEEN_KINDS.index("stairs"), -1
    support = chances + 0.5 * chances[:, [unknown]]
    support[:, hall] += chances[:, stairs]
    support[:, unknown] = chances[:, unknown]
    scores = np.log(support + 0.03) * weights[:, None]
    for row in range(1, len(scores)):
        scores[row] += np.maximum(scores[row - 1], scores[row - 1].max() - _CHANGE)
    states = [int(scores[-1].argmax())]
    for row in scores[-2::-1]:
        states.append(states[-1] if row[states[-1]] >= row.max() - _CHANGE else int(row.argmax()))
    return [SEEN_KINDS[state] for state in reversed(states)]


def _changes(values: Sequence[object]) -> list[int]:
    return [index for index in range(1, len(values)) if values[index] != values[index - 1]]
