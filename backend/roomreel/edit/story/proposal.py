"""Proposing a film: the best source for each room, in an agent's order, at the length that was asked for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, groupby
from pathlib import PurePath

import numpy as np
from pydantic import BaseModel

from roomreel.capture.album import ADDED
from roomreel.edit.graphics.brand import Brand
from roomreel.edit.material import Material
from roomreel.edit.photos import depth, pairs
from roomreel.edit.photos.framing import inner_size
from roomreel.edit.photos.study import study
from roomreel.edit.privacy.solids import small
from roomreel.edit.story import order, walks
from roomreel.edit.story.board import PHOTO_SECONDS, Line, Storyboard, name_lines
from roomreel.edit.story.fitting import Option, fit
from roomreel.edit.story.takes import Take, filmed_rooms, find_takes
from roomreel.edit.timeline import Way
from roomreel.narration.home import Room

_ROOM_SECONDS = 5.0
"""Enough for a sentence."""
_LEAST, _LEAST_FIRST, _MOST = 3.0, 3.5, 5.0
"""Seconds on a photo. The first of a room has its title to show."""
_BETWEEN_SECONDS = 2.0
MOST_CHOSEN = 60
"""Up to this many photos were picked by the user, and all are shown. More are a walk, to be picked from."""
_MOST_OF_A_ROOM = 3
_MOST_BETWEENS, _MOST_JOINS = 2, 3
_ENOUGH_FOR_DEPTH = 0.15
"""The share of a pair that must be confirmed for parallax, which forgives far more than an in-between."""
_WIDE = 1.5
"""Metres to most of what a wide view shows."""
_WAYS: tuple[Way, ...] = ("push", "right", "pull", "left")


class Proposal(BaseModel):
    lines: list[Line] = []
    why: dict[str, str] = {}
    """By id."""
    notes: list[str] = []
    pairs: dict[str, tuple[str, str]] = {}
    """For a photo that is joined to another, the two."""
    depth_model: bool = False


class Proposer:
    def __init__(self, material: Material, board: Storyboard, path: str | None, fps: float) -> None:
        self._material, self._board, self._path, self._fps = material, board, path, fps
        self._made = Proposal()
        pictures = material.album.by_name
        hidden = material.left_out | {p.name for name in board.staged.values() if (p := material.album.find(name))}
        hidden |= {name for name in pictures if name.startswith(f"{ADDED}/")}
        hidden |= material.copies.keys()
        if (kit := Brand.from_project(material.project)) and kit.logo:  # It may have been kept among the photos.
            hidden |= {name for name in pictures if PurePath(pictures[name].origin).name == PurePath(kit.logo).name}
        strays = [name for name in pictures if name not in material.room_of]
        everywhere = [*material.home.rooms, *([Room(id="other", name="", photos=strays)] if strays else [])]
        self._rooms = {
            room.id: room.model_copy(update={"photos": shown})
            for room in everywhere
            if (shown := [name for name in room.photos if name in pictures and name not in hidden])
        }
        self._few = sum(picture.video is None for picture in pictures.values()) <= MOST_CHOSEN
        self._takes = find_takes(material, fps)
        self._options = self._choose()
        self._label()

    def propose(self, seconds: float | None, theirs: list[Line], base: list[Line]) -> Proposal:
        """`theirs` are the lines that the user has changed from `base`. All stay, and retimed ones as they are."""
        own, timings = {line.id: line for line in theirs}, {line.id: (line.start, line.seconds) for line in base}
        options = [option for option in self._options if option.line.id not in own]
        # A retimed line is proposed as it was before. At the user's own length, it would next pass for unchanged.
        earlier: dict[str | None, float] = {}
        for option in self._options:
            if (line := own.pop(option.line.id, None)) and not line.drop:
                if line.lock or timings.get(line.id) != (line.start, line.seconds):
                    earlier[line.id] = timings.get(line.id, (0, None))[1] or option.seconds[1]
                lengths = (line.seconds or PHOTO_SECONDS,) * 3 if line.id in earlier else option.seconds
                options.append(replace(option, seconds=lengths, kept=True))
        places = {option.line.id: place for place, option in enumerate(self._options)}
        options.sort(key=lambda option: places[option.line.id])
        added = sum(line.seconds or PHOTO_SECONDS for line in own.values() if not line.drop)
        fitted = fit(options, seconds and seconds - added, self._fps) if options else []
        lines = [
            option.line.model_copy(update={"seconds": round(earlier.get(option.line.id, length), 3)})
            for option, length in fitted
        ]
        why, notes = {str(option.line.id): option.why for option, _ in fitted}, [*self._made.notes]
        shown = {option.room for option, _ in fitted}
        if dropped := {option.room: option.line.title or option.room for option in options if option.room not in shown}:
            notes.append(f"To meet its length, the film leaves out: {', '.join(dropped.values())}.")
        return self._made.model_copy(update={"lines": lines, "why": why, "notes": notes})

    def _choose(self) -> list[Option]:
        material, rooms = self._material, list(self._rooms.values())
        if self._path and not (material.views and walks.is_planned(material, self._path)):
            options = [self._walked(piece, "A path of your own") for piece in walks.pieces_of(material, self._path)]
            unplaced = [room for room in rooms if material.views and not material.views.keys() & room.photos]
            return options + [one for room in self._in_order(unplaced) for one in self._unwalked(room, "")]
        options = list(self._along_the_walk(self._path) if self._path else self._along_the_clips())
        walked = {option.room for option in options}
        for room in self._in_order([room for room in rooms if room.id not in walked]):
            # Rooms off the walk come before it or after it, so that it is not broken.
            ahead = walked and order.place(room) <= 1
            at = next(k for k, option in enumerate(options) if option.room in walked) if ahead else len(options)
            options[at:at] = self._unwalked(room, "")
        if walked and rooms and options[0].room != (best := order.opening(material.home, rooms)).id:
            # A walk that starts in a main room opens well enough, unless there is a view of the house.
            weak = best.kind == "front" or not order.is_main(self._rooms.get(options[0].room))
            if weak and (wide := next(filter(self._can_open, best.photos[:_MOST_OF_A_ROOM]), None)):
                options.insert(0, self._still(best, wide, 0, "The best wide view opens the film"))
        if not (walked and self._path) and self._board.inbetweens and self._few:
            options = self._connected(options)
        if self._board.parallax and any(o.line.photo and o.line.photo not in material.well_placed for o in options):
            self._made.depth_model = depth.depth_model() is not None
        return options

    def _in_order(self, rooms: list[Room]) -> list[Room]:
        upright = {room.id for room in rooms if all(map(self._stands_apart, room.photos[:_MOST_OF_A_ROOM]))}
        return order.in_order(self._material.home, rooms, upright)

    def _can_open(self, photo: str) -> bool:
        """A video's frame is too soft to be held for seconds, and a close-up says nothing of the home."""
        material = self._material
        if material.album.by_name[photo].video:
            return False
        if not (material.scene and photo in material.well_placed):
            return True
        metres = depth.cloud_depth(material.scene, small(material.views[photo].camera))
        return bool(metres.any() and np.median(metres[metres > 0]) >= _WIDE)

    def _along_the_walk(self, path: str) -> Iterator[Option]:
        pieces = walks.pieces_of(self._material, path)
        filmed = filmed_rooms(self._material, self._takes) if self._board.footage else set()
        faults = walks.faults_of(self._material, path, [piece for piece in pieces if piece.room not in filmed])
        good, done = {piece.room for piece in pieces if piece not in faults} - filmed, set[str]()
        for piece in pieces:
            room, fault = self._rooms.get(piece.room), faults.get(piece)
            if fault:
                self._made.notes.append(f"The splats of {(room and room.name) or piece.id} are not shown, as {fault}.")
            if not fault and piece.room not in filmed:
                yield self._walked(piece, "The splats look right here")
            elif room and piece.room not in good | done:
                why = f"In place of the splats, as {fault or 'your own footage is steady'}"
                yield from self._unwalked(room, why)
                done.add(piece.room)

    def _along_the_clips(self) -> Iterator[Option]:
        """The rooms whose best takes share a clip, in the order in which they were filmed."""
        best = {room: takes[0] for room, takes in self._takes.items() if room in self._rooms}
        for clip in self._material.album.clips:
            if len(rooms := [room for room, take in best.items() if take.clip == clip.name]) > 1:
                for room in sorted(rooms, key=lambda room: best[room].start):
                    yield from self._unwalked(self._rooms[room], "")

    def _unwalked(self, room: Room, why: str) -> list[Option]:
        """Footage and photos. A video's keyframes stand in only where none of it is fit to show."""
        pictures, takes = self._material.album.by_name, self._takes.get(room.id, [])
        options = [self._filmed(room, take, rank, why) for rank, take in enumerate(takes)]
        photos = [name for name in room.photos if not pictures[name].video]
        if not (photos or options):
            photos, why = room.photos, why or "A frame of your video, which is too unsteady or too brief here"
        picked = self._few and not (self._path or pictures[photos[0]].video) if photos else True
        photos = photos if picked else self._spaced(photos)[: max(_MOST_OF_A_ROOM - len(options), 0)]
        photos = sorted(photos, key=self._stands_apart)
        return options + [self._still(room, name, len(options) + k, why) for k, name in enumerate(photos)]

    def _stands_apart(self, photo: str) -> bool:
        """Whether it would not fill the frame, and so should not be a room's first."""
        return inner_size(np.array(study(self._material, photo).size, float), self._board.size) != self._board.size

    def _spaced(self, photos: list[str]) -> list[str]:
        """Best first, without those that were taken just before or after a better one."""
        places = {name: place for place, name in enumerate(self._material.album.by_name)}
        kept: list[str] = []
        for name in [name for name in photos if not self._material.has_passers(name)] or photos:
            if all(abs(places[name] - places[other]) >= max(len(photos) / 5, 3) for other in kept):
                kept.append(name)
        return kept

    def _still(self, room: Room, name: str, rank: int, why: str) -> Option:
        merit = self._material.home.appeal.get(name, 0.5) / 5 - rank
        seconds = _LEAST if rank else _LEAST_FIRST, PHOTO_SECONDS, _MOST
        return Option(Line(photo=name), room.id, order.worth(room) + merit, seconds, why or "Your photo")

    def _filmed(self, room: Room, take: Take, rank: int, why: str) -> Option:
        line, least = Line(clip=take.clip, start=take.start), min(take.seconds, PHOTO_SECONDS)
        seconds = least, take.usual, take.seconds
        return Option(line, room.id, order.worth(room) + 0.2 - rank, seconds, why or "Your footage")

    def _walked(self, piece: walks.Piece, why: str) -> Option:
        whole = (piece.end - piece.start) / self._fps
        line = Line(id=piece.id, path=self._path, start=round(piece.start / self._fps, 3))
        worth = order.worth(self._rooms.get(piece.room)) + min(whole / 50, 0.2)
        return Option(line, piece.room, worth, (min(whole, _ROOM_SECONDS), whole, whole), why)

    def _connected(self, options: list[Option]) -> list[Option]:
        """With an in-between for the best pairs of photos that are of one room and join cleanly."""
        material, found = self._material, []
        for _, group in groupby(options, key=lambda option: option.room):
            found += pairs.likely_pairs(material, [option.line.photo for option in group if option.line.photo][:12])
        used: set[str] = set()
        for _, first, second in sorted(found, reverse=True)[:_MOST_JOINS]:
            if used & {first, second} or isinstance(join := pairs.joined(material, first, second), str):
                continue
            if join.confirmed > _ENOUGH_FOR_DEPTH:
                self._made.pairs |= dict.fromkeys((first, second), (first, second))
            shapes = [study(material, name).size for name in (first, second)]
            if pairs.is_clean(join) and len(used) < 2 * _MOST_BETWEENS and all(w > h for w, h in shapes):
                used |= {first, second}
                one, other = (option for option in options if option.line.photo in (first, second))
                one.line.move, other.line.move = "settle", "depart"
                line = Line(between=[str(one.line.photo), str(other.line.photo)], link=True)
                between = Option(
                    line, one.room, min(one.worth, other.worth) - 1e-3, (_BETWEEN_SECONDS,) * 3, "These two connect"
                )
                options.remove(other)
                options[options.index(one) + 1 : options.index(one) + 1] = [between, other]
        return options

    def _label(self) -> None:
        """Ids, titles, and moves that vary. The opening shot is always kept."""
        ways = cycle(_WAYS)
        for room_id, group in groupby(self._options, key=lambda option: option.room):
            for option in (own := list(group)):
                option.line.title = self._rooms[room_id].name if room_id in self._rooms else ""
                if option.line.photo:
                    width, height = study(self._material, option.line.photo).size
                    option.line.move = option.line.move or ("up" if height > width else next(ways))
                    option.seconds = (option.seconds[0], _MOST, _MOST) if len(own) == 1 else option.seconds
        name_lines(option.line for option in self._options)
        for option in self._options[:1]:
            option.worth += 10
