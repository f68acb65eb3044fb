"""Carrying the artist's trims, order and gaps over from one edit of the backend's to the next."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple


class Piece(NamedTuple):
    """A shot, or a part of one, at its place in the film."""

    id: str
    start: int
    end: int
    """Frames of the shot's source. This one is the first that is not shown."""
    at: int
    """The film's frame, from 0, that shows `start`."""
    strip: str = ""
    """The name of its strip, if it has one yet."""

    @property
    def until(self) -> int:
        return self.at + self.end - self.start


def pieces_of(shots: Sequence[Mapping[str, Any]]) -> list[Piece]:
    """From the shots of tour.json."""
    pieces: list[Piece] = []
    for shot in shots:
        at = (pieces[-1].until - shot["dissolve"] if pieces else 0) + shot["gap"]
        pieces.append(Piece(shot["id"], shot["start"], shot["end"], at))
    return pieces


def merge(before: Sequence[Piece], now: Sequence[Piece], artists: Sequence[Piece]) -> list[Piece]:
    """What the artist would have made of the edit `now`, having made `artists` of the edit `before`."""
    old, new = ({piece.id: piece for piece in edit} for edit in (before, now))
    kept = [piece for piece in artists if piece.id in old and piece.id in new]
    if not kept:
        return list(now)
    if list(before) == list(now):
        return kept

    # A storyboard in a new order is the later word. Otherwise the artist's order stands.
    order = list(new)
    if [name for name in old if name in new] != [name for name in new if name in old]:
        kept.sort(key=lambda piece: order.index(piece.id))
    for place, added in enumerate(now):
        if added.id not in old:
            earlier = [index for index, piece in enumerate(kept) if piece.id in order[:place]]
            kept.insert(max(earlier, key=lambda index: (order.index(kept[index].id), index), default=-1) + 1, added)

    old_joins, new_joins = (_joins(edit, "id") for edit in (before, now))
    own_joins, merged = _joins(artists, "strip"), list[Piece]()
    for piece in kept:
        if piece.id in old:
            piece = _trimmed(piece, old[piece.id], new[piece.id], artists)
        last = merged[-1] if merged else None
        neighbour, join = own_joins.get(piece.strip, (None, 0))
        unchanged = neighbour == (last.strip if last else "") and (not last or last.strip)
        if not (unchanged and (old_joins[piece.id][1] == new_joins[piece.id][1] or (last and last.id == piece.id))):
            join = 0 if last and last.id == piece.id else new_joins[piece.id][1]
            join = max(join, -(min(piece.end - piece.start, last.end - last.start) // 2) if last else 0)
        merged.append(piece._replace(at=(last.until if last else 0) + join))
    return merged


def _joins(edit: Sequence[Piece], name: str) -> dict[str, tuple[str, int]]:
    """By each piece's field `name`: that of the piece before, and the gap after that. An overlap is negative."""
    pairs = pairwise([Piece("", 0, 0, 0), *edit])
    return {getattr(piece, name): (getattr(last, name), piece.at - last.until) for last, piece in pairs}


def _trimmed(piece: Piece, old: Piece, new: Piece, artists: Sequence[Piece]) -> Piece:
    """Trims count from the shot's own ends. Those that no longer leave anything of it are dropped."""
    is_last = piece.end == max(other.end for other in artists if other.id == piece.id)
    start, limit = piece.start + new.start - old.start, new.end + max(0, piece.end - old.end)
    end = min(piece.end + (new.end - old.end if is_last else new.start - old.start), limit)
    return piece._replace(start=start, end=end) if start < end else piece._replace(start=new.start, end=new.end)
