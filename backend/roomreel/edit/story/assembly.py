"""From the storyboard's lines to the timeline's shots. A shot depends on its own line, and on no other."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypedDict

import numpy as np

from roomreel.capture.album import Picture
from roomreel.core.arrays import Bools
from roomreel.core.errors import RoomreelError
from roomreel.core.limits import MOST_FRAMES
from roomreel.edit.material import Material, runs
from roomreel.edit.photos.depth import nearness
from roomreel.edit.photos.pairs import joined
from roomreel.edit.photos.study import roofed_focus, study, white_balance
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sources.staging import is_staged
from roomreel.edit.staged import staged_photos
from roomreel.edit.story.board import PHOTO_SECONDS, Line, Storyboard, storyboard_file, unique
from roomreel.edit.story.proposal import Proposal
from roomreel.edit.timeline import GENERATED, HANDLE_SECONDS, NEUTRAL, STAGED, Depth, Lean, Move, Shot
from roomreel.inbetween.bridges import bridge_shot, read_bridges

_FOCUS_SAMPLES = 5
_DISSOLVE_SECONDS = 0.6
_HANDOVER_SECONDS = 0.25
"""Of the dissolve to or from an in-between, while both shots are all but at rest on the same view."""


class Assembler:
    def __init__(self, material: Material, board: Storyboard, proposal: Proposal, fps: float) -> None:
        self._material, self._board, self._proposal, self._fps = material, board, proposal, fps
        self._file, self._veils = storyboard_file(material.project), Veils(material)
        self._staged = set(staged_photos(material, board))

    def shots(self, lines: list[Line]) -> list[Shot]:
        made = [(line, shot) for line in lines if not line.drop and (shot := self._shot(line))]
        made = list(self._bridged([pair for k, pair in enumerate(made) if not pair[0].link or _stands(made, k)]))
        title, taken, lengths = "", set[str](), {id(shot): len(shot) for _, shot in made}
        for line, shot in made:
            shot.id, shot.why = unique(shot.id, taken), shot.why or self._proposal.why.get(shot.id, "Your choice")
            if line.title != title:
                shot.title, title = line.title * self._board.titles, line.title
        for (earlier, before), (line, shot) in pairwise(made):
            if (seconds := line.dissolve) is None:
                seconds = self._dissolve(before, shot, earlier.link or line.link)
            shot.dissolve = min(round(seconds * self._fps), lengths[id(before)] // 3, lengths[id(shot)] // 3)
            # A photo has frames to spare, and so keeps its length from the middle of one dissolve to the next.
            before.end += (shot.dissolve - shot.dissolve // 2) * _is_endless(before)
            shot.start -= shot.dissolve // 2 * _is_endless(shot)
        return [shot for _, shot in made]

    def _dissolve(self, before: Shot, shot: Shot, linked: bool) -> float:
        kinds = {before.kind, shot.kind}
        if linked or (before.path and shot.path and len(kinds) == 2):
            return _HANDOVER_SECONDS
        if shot.path and before.path == shot.path:
            return _DISSOLVE_SECONDS * (before.end != shot.start or shot.start in self._material.path(shot.path).cuts)
        if shot.clip and before.clip == shot.clip:
            return _DISSOLVE_SECONDS * (before.end != shot.start)
        return _DISSOLVE_SECONDS * (before.room != shot.room or not kinds <= {"photo", "footage"})

    def _shot(self, line: Line) -> Shot | None:
        """None if privacy leaves nothing of it."""
        material = self._material
        if (line.seconds or 0) * self._fps > MOST_FRAMES / 2 and not (line.path or line.clip):
            raise RoomreelError(
                f"{self._file}: '{line.id}' is over the limit of {MOST_FRAMES // 2} frames. Shorten it."
            )
        if line.path:
            return self._along(line, line.path)
        if line.clip:
            clip = material.clip(line.clip, self._file)
            if not (frames := self._range(line, material.allowed_in(clip, self._fps))):
                return None
            halfway = (frames["start"] + frames["end"]) / 2 / self._fps
            keyframes, [middle] = material.keyframes_at(clip, np.array([halfway]))
            room, label = self._room(keyframes[middle].name), STAGED * (keyframes[middle].name in self._staged)
            move = Move(way="still", focus=line.focus or self._focus(keyframes))
            return Shot(id=str(line.id), kind="footage", clip=clip.name, room=room, label=label, move=move, **frames)
        names = [material.picture(name, self._file).name for name in line.between or [line.source]]
        if material.left_out.intersection(names):
            return None
        gains = [white_balance(material, name) if self._board.match_colour else NEUTRAL for name in names]
        end, staged = max(round((line.seconds or PHOTO_SECONDS) * self._fps), 1), bool(self._staged.intersection(names))
        shot = Shot(id=str(line.id), kind="generated" if line.between else "photo", start=0, end=end, photos=names)
        shot.room, shot.gains = self._room(names[0]), gains if set(gains) != {NEUTRAL} else []
        shot.label = ". ".join([GENERATED] * bool(line.between) + [STAGED] * staged)
        if line.between:
            for first, second in pairwise(names):
                if isinstance(refusal := joined(material, first, second), str):
                    raise RoomreelError(
                        f"{self._file}: {first} and {second} cannot be joined, as {refusal}. Drop '{line.id}'."
                    )
            shot.bounds, shot.generator = (0, end), line.generator or "guide"
            shot.leans = list(map(self._lean, names)) if line.link else []
            shot.light = line.light and material.picture(line.light, self._file).name
            if shot.light and shot.light not in names:
                raise RoomreelError(f"{self._file}: the light of '{line.id}' is none of its photos. Name one of them.")
        else:
            shot.move, handle = self._move(line, names[0]), round(HANDLE_SECONDS * self._fps)
            shot.bounds = -handle * (line.move != "depart"), end + handle * (line.move != "settle")
        return shot

    def _along(self, line: Line, name: str) -> Shot | None:
        path, allowed = self._material.path(name), self._material.allowed_along(name)
        if path.fps != self._fps:
            raise RoomreelError(
                f"{self._file} plays '{name}' in a film of {self._fps:g} fps. Plan that path at this rate."
            )
        if not (frames := self._range(line, allowed)):
            return None
        (low, high), start, end = frames["bounds"], frames["start"], frames["end"]
        first, last = max(a for a, _ in path.shots if a <= start), min(b for _, b in path.shots if b >= end)
        rooms = self._material.rooms_along(name)[start:end]
        shot = Shot(id=str(line.id), kind="reconstructed", path=name, start=start, end=end)
        shot.bounds, shot.room = (max(low, first), min(high, last)), max(dict.fromkeys(rooms), key=rooms.count)
        trained_on = any(self._room(photo) == shot.room and photo in self._material.views for photo in self._staged)
        shot.label = STAGED * (trained_on or is_staged(self._material.project, name, range(start, end)))
        return shot

    def _range(self, line: Line, allowed: Bools) -> "_Frames | None":
        """As much of a line's frames as lies in one run of those that may be shown."""
        start = round(line.start * self._fps)
        if start >= len(allowed):
            length = len(allowed) / self._fps
            raise RoomreelError(
                f"{self._file}: '{line.id}' starts after the {length:.1f} s of {line.source}. Lower its start."
            )
        end = start + max(round(line.seconds * self._fps), 1) if line.seconds else len(allowed)
        low, high = max(runs(allowed), key=lambda run: min(run[1], end) - max(run[0], start), default=(0, 0))
        start, end = max(start, low), min(end, high)
        return _Frames(start=start, end=end, bounds=(low, high)) if start < end else None

    def _move(self, line: Line, name: str) -> Move:
        material, board = self._material, self._board
        is_front = (room := material.room_of.get(name)) and room.kind == "front"
        focus = line.focus or (roofed_focus(material, name, board.size) if is_front else study(material, name).focus)
        move = Move(way=line.move or "push", focus=focus)
        move.lean = self._lean(name)
        pair = self._pair(name)
        known: dict[Depth, bool] = {
            "model": self._proposal.depth_model,
            "scene": material.project.sparse.exists(),
            "pair": bool(pair),
        }
        for depth in (depth for depth in known if known[depth] and board.parallax and move.way != "still"):
            if nearness(material, name, depth, own := pair if depth == "pair" else None) is not None:
                move.depth, move.pair = depth, own
                break
        return move

    def _focus(self, keyframes: list[Picture]) -> tuple[float, float]:
        """One for the whole clip, so that its pieces meet."""
        some = keyframes[:: len(keyframes) // _FOCUS_SAMPLES + 1]
        across, down = np.mean([study(self._material, key.name).focus for key in some], axis=0).round(3).tolist()
        return across, down

    def _lean(self, name: str) -> Lean | None:
        """For a joined photo, with the lens that the join found, so that an in-between can take the same view."""
        lean = study(self._material, name).lean if self._board.straighten else None
        if not (lean and (pair := self._pair(name))) or isinstance(join := joined(self._material, *pair), str):
            return lean
        camera = join.surfaces[pair.index(name)].camera
        focal = round(float(camera.lens[0] / max(camera.size)), 4)
        pitch = round(float(np.degrees(np.arctan(np.tan(np.radians(lean.pitch)) * focal / lean.focal))), 2)
        return Lean(pitch=pitch, roll=lean.roll, focal=focal) if abs(pitch) <= 20 and 0.3 <= focal <= 20 else None

    def _pair(self, name: str) -> tuple[str, str] | None:
        pair = self._proposal.pairs.get(name)
        return pair if pair and self._material.album.by_name.keys() >= set(pair) else None

    def _bridged(self, made: list[tuple[Line, Shot]]) -> Iterator[tuple[Line, Shot]]:
        """With the in-betweens of `bridge`, wherever a path plays across the cut that one was made for."""
        material = self._material
        for (earlier, before), (_, shot) in pairwise(made):
            yield earlier, before
            if not (shot.path and before.path == shot.path and before.end == shot.start and self._board.inbetweens):
                continue
            path = material.path(shot.path)
            for bridge in read_bridges(material.project, shot.path, path) if shot.start in path.cuts else ():
                # Its frames were made with nothing hidden.
                private = any(name in material.left_out or self._veils.touches(name) for name in bridge.photos)
                if bridge.cut == shot.start and not private:
                    yield (
                        Line(path=shot.path, title=earlier.title),
                        Shot(
                            id=f"{shot.path[:64]}-between-{path.cuts.index(bridge.cut) + 2}",
                            kind="generated",
                            path=bridge_shot(shot.path),
                            room=before.room,
                            why="The splats have no way from one shot to the next",
                            **bridge.model_dump(include={"generator", "start", "end", "photos"}),
                            bounds=(bridge.start, bridge.end),
                        ),
                    )
        yield from made[-1:]

    def _room(self, photo: str) -> str:
        return room.id if (room := self._material.room_of.get(photo)) else ""


class _Frames(TypedDict):
    start: int
    end: int
    bounds: tuple[int, int]


def _is_endless(shot: Shot) -> bool:
    return not (shot.path or shot.clip)


def _stands(made: list[tuple[Line, Shot]], place: int) -> bool:
    around = [made[k][1].photos for k in (place - 1, place + 1) if 0 <= k < len(made)]
    return around == [made[place][1].photos[:1], made[place][1].photos[-1:]]
