"""Finding the photos that are copies of others, as when a photographer sends a set for print and one for the web."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Pixels
from roomreel.core.images import resize

THUMBNAIL = 256
_CELLS, _MOST_CHANGE = 24, 8
"""No cell of a copy differs by more levels than this. One with a staged chair does."""


class Copies(BaseModel):
    of: dict[str, str] = {}


def find_copies(photos: Mapping[str, Pixels]) -> Copies:
    """Of those that are alike, the first is the one that the others copy."""
    names, copies = list(photos), Copies()
    cells = np.array([resize(pixels, (_CELLS, _CELLS)).ravel() for pixels in photos.values()], np.int16)
    for place, name in enumerate(names):
        if len(alike := np.flatnonzero(np.abs(cells[:place] - cells[place]).max(axis=1) <= _MOST_CHANGE)):
            copies.of[name] = copies.of.get(names[alike[0]], names[alike[0]])
    return copies
