"""The shots as movie strips, and those strips as the artist's cut."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bpy.types import Scene

from .. import compat, filepaths, tasks
from ..compat import Strip
from ..filepaths import OURS
from ..tour import Tour
from . import cuts, strips, touches
from .cuts import Piece
from .strips import FIRST_FRAME

PHOTOS = "roomreel_photos"
"""A custom property of a shot's strip: the photos that it was made from."""
_FIRST = "roomreel_first"
"""Another: the frame of the shot's source with which its file starts."""
_NAME = "roomreel_name"
"""Another: the name that the add-on gave it."""
_COLOURS = {"reconstructed": "COLOR_05", "photo": "COLOR_04", "footage": "COLOR_03", "generated": "COLOR_06"}


@dataclass(frozen=True)
class Cut:
    """The backend's edit with the artist's changes."""

    shots: Mapping[str, Mapping[str, Any]]
    """The backend's, by id."""
    built: list[Piece]
    found: list[Piece]
    """The strips as they lay."""
    merged: list[Piece]
    muted: set[str]

    @classmethod
    def of(cls, film: Scene | None, timeline: Mapping[str, Any]) -> "Cut":
        built = cuts.pieces_of(timeline["shots"])
        before = [Piece(*piece) for piece in strips.memory(film).get("built", ())] if film else []
        laid = strips.with_role(film, "shot") if film else []
        found, muted = list(map(_piece, laid)), {strip.name for strip in laid if strips.is_muted(film, strip)}
        shots = {shot["id"]: shot for shot in timeline["shots"]}
        return cls(shots, built, found, cuts.merge(before, built, found), muted)

    @property
    def shown(self) -> list[Piece]:
        return sorted((piece for piece in self.merged if piece.strip not in self.muted), key=lambda piece: piece.at)

    @property
    def entries(self) -> list[dict[str, object]] | None:
        """For the job `recut`, or None if the artist has changed nothing."""
        if [piece._replace(strip="") for piece in self.shown] == self.built:
            return None
        return [{"id": p.id, "start": p.start - min(p.at, 0), "end": p.end, "at": max(p.at, 0)} for p in self.shown]


async def lay(tour: Tour, cut: Cut, media: Sequence[Mapping[str, Any]]) -> None:
    """`media` has a file for each of the cut's shown pieces. What the artist did while it was made stays."""
    film, wanted = tour.film, {piece.strip for piece in cut.merged}
    for piece in cut.found:
        if piece.strip not in wanted and (strip := strips.named(film, piece.strip)):
            strips.remove(film, strip)
    changed = [p for p in cut.merged if p.strip and p not in cut.found and strips.named(film, p.strip)]
    if changed:
        for name in [strip.name for strip in strips.with_role(film, "dissolve")]:
            strips.remove(film, strips.named(film, name))
        strips.remember(film, dissolves=[])
    strips.move_all(film, {p.strip: _place(p, strips.named(film, p.strip)[_FIRST]) for p in changed})

    names = {piece: piece.strip for piece in cut.merged}
    # A shot counts as laid once its strip exists, so one that a cancel kept out is not taken for deleted.
    unlaid = {piece.id for piece in cut.merged if not piece.strip}
    strips.remember(film, built=[piece for piece in cut.built if piece.id not in unlaid])
    for piece, made in zip(cut.shown, media, strict=True):
        # Opening a movie takes a turn by itself.
        await tasks.pause(0)
        film, file = tour.film, tour.project / made["file"]
        if not piece.strip:
            name = made["title"] or piece.id
            strip = compat.strips(film.sequence_editor).new_movie(name, filepaths.relative(file), compat.TOP_CHANNEL, 1)
            strip[OURS], strip[_FIRST], names[piece] = f"shot:{piece.id}", made["first"], strip.name
            strip[_NAME] = strip.name
            strip.color_tag = _COLOURS[cut.shots[piece.id]["kind"]]
            # Setting this, or the path, opens the movie again.
            if strip.colorspace_settings.name != "sRGB":
                strip.colorspace_settings.name = "sRGB"
            strips.set_frames(strip, *_place(piece, made["first"]))
            strip.select = False
            touches.stamp(strip)
            unlaid.discard(piece.id)
            strips.remember(film, built=[one for one in cut.built if one.id not in unlaid])
        elif strip := strips.named(film, piece.strip):
            strip[OURS] = f"shot:{piece.id}"
        else:
            continue
        home, placed = strip.channel, _piece(strip)
        strip.channel = compat.TOP_CHANNEL
        strips.set_file(strip, file)
        strips.set_frames(strip, *_place(placed, made["first"]))
        strip[_FIRST], strip[PHOTOS] = made["first"], "\n".join(cut.shots[piece.id]["photos"])
        strip.channel = home if piece.strip else _free_channel(film, strip)
    _add_dissolves(tour.film, [names[piece] for piece in cut.shown])
    _rename(tour.film, {names[piece]: made["title"] or piece.id for piece, made in zip(cut.shown, media, strict=True)})


def play_only(film: Scene, cut: Cut) -> bool:
    """Whether the strips show the cut's pieces with no effect, and with a plain dissolve wherever two overlap."""
    shown = [strip for strip in strips.with_role(film, "shot") if not strips.is_muted(film, strip)]
    dissolves, above = strips.with_role(film, "dissolve"), strips.channel("dissolve")
    overlapping = [(a.name, b.name) for a, b in pairwise(shown) if strips.frames(b).start < strips.frames(a).stop]
    return (
        [_piece(strip)._replace(strip="") for strip in shown] == [piece._replace(strip="") for piece in cut.shown]
        and [(one.input_1.name, one.input_2.name) for one in dissolves] == overlapping
        and all(strip.channel < above for strip in shown)
        and all(one.channel == above and not strips.is_muted(film, one) for one in dissolves)
        and not any(one.blend_alpha != 1 or touches.is_restyled(one) for one in (*shown, *dissolves))
    )


def is_outdated(film: Scene) -> bool:
    """The project keeps only recent shots, so in an older .blend file the strips may have lost theirs."""
    shown = (strip for strip in strips.with_role(film, "shot") if not strips.is_muted(film, strip))
    return not all(file.exists() for strip in shown for file in strips.files_of(strip))


def _rename(film: Scene, titles: Mapping[str, str]) -> None:
    """`titles` is by the strips' names. A name of the artist's stays."""
    renamed = {}
    for strip in strips.with_role(film, "shot"):
        old, title = strip.name, titles.get(strip.name)
        if title and old == strip.get(_NAME) and re.sub(r"\.\d{3}$", "", old) != title:
            strip.name = title
            renamed[old] = strip[_NAME] = strip.name
    pairs = [[renamed.get(name, name) for name in pair] for pair in strips.memory(film)["dissolves"]]
    strips.remember(film, dissolves=pairs)


def _piece(strip: Strip) -> Piece:
    shown = strips.frames(strip)
    start = strip[_FIRST] + shown.start - round(getattr(strip, compat.ORIGIN))
    return Piece(strips.identifier(strip), start, start + len(shown), shown.start - FIRST_FRAME, strip.name)


def _place(piece: Piece, first: int) -> tuple[range, int]:
    return range(FIRST_FRAME + piece.at, FIRST_FRAME + piece.until), FIRST_FRAME + piece.at - piece.start + first


def _free_channel(film: Scene, strip: Strip) -> int:
    lower, own = strips.channel("shot"), strips.frames(strip)
    spans = (strips.frames(other) for other in compat.strips(film.sequence_editor) if other.channel == lower)
    return lower + any(span.start < own.stop and own.start < span.stop for span in spans)


def _add_dissolves(film: Scene, names: Sequence[str]) -> None:
    """Where two shots overlap, unless a transition was there and the artist removed it."""
    laid, by_name = strips.memory(film).get("dissolves", []), {one.name: one for one in compat.all_strips(film)}
    joined = {
        frozenset((one.input_1.name, one.input_2.name))
        for one in by_name.values()
        if hasattr(one, "input_2") and one.input_2
    }
    overlapping = []
    for first, second in pairwise(by_name[name] for name in names if name in by_name):
        overlap = range(strips.frames(second).start, strips.frames(first).stop)
        if overlap and not (first.parent_meta() or second.parent_meta()):
            overlapping.append(pair := [first.name, second.name])
            if pair not in laid and frozenset(pair) not in joined:
                channel = strips.channel("dissolve")
                cross = compat.new_effect(film, "Dissolve", "CROSS", channel, overlap, first, second)
                cross[OURS], cross.select = "dissolve:", False
                touches.stamp(cross)
    strips.remember(film, dissolves=overlapping)
