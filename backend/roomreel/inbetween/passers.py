"""Paints passers-by out of a photo, for the frames in which no other photo shows what they hid."""

import cv2
import numpy as np

from roomreel.core.arrays import Pixels
from roomreel.core.images import fit_within, resize
from roomreel.inbetween.filling import fill
from roomreel.inbetween.photo import Photo

_SIZE = 320
_TILE, _RIM = 10, 5


def erase_people(photo: Photo) -> Pixels:
    """Tile by tile from the outside in, each a copy of the nearby clear patch whose surroundings are most alike."""
    if not len(photo.people):
        return photo.pixels
    size = fit_within(photo.size, _SIZE)
    clear, side = photo.clear(size), _TILE + 2 * _RIM
    usable = cv2.erode(clear.view(np.uint8), np.ones((side, side)), anchor=(0, 0))[: 1 - side, : 1 - side] > 0
    if not usable.any():
        return fill(photo.pixels.astype(np.float32), photo.clear(photo.size)).round().astype(np.uint8)
    small = resize(photo.pixels, size).astype(np.float32)
    patches = np.lib.stride_tricks.sliding_window_view(small, (side, side), (0, 1)).transpose(0, 1, 3, 4, 2)
    corners, done, shifts = np.argwhere(usable), clear.copy(), np.zeros((*clear.shape, 2), np.float32)
    canvas, depth = small.copy(), cv2.distanceTransform((~clear).view(np.uint8), cv2.DIST_L1, 3)
    for y, x in np.argwhere(~clear)[np.argsort(depth[~clear], kind="stable")]:
        if done[y, x]:
            continue
        top, left = np.clip([y - side // 2, x - side // 2], 0, np.subtract(clear.shape, side))
        window = np.s_[top : top + side, left : left + side]
        # Steps, kerbs and skirting run sideways, so a patch from the same height is the likeliest.
        away = np.abs(corners - [top, left]) @ [5, 1]
        near = np.argsort(away, kind="stable")[:1500:3]
        known = done[window]
        unlike = np.abs(patches[tuple(corners[near].T)][:, known] - canvas[window][known]).mean(axis=(1, 2))
        source = corners[near[(unlike + 0.03 * away[near]).argmin()]]
        fresh = ~known & (np.abs(np.indices(known.shape) - [[[y - top]], [[x - left]]]).max(axis=0) <= _TILE // 2 + 1)
        canvas[window][fresh], shifts[window][fresh] = patches[tuple(source)][fresh], (source - [top, left])[::-1]
        done[window] |= fresh
    grown = cv2.resize(shifts, photo.size, interpolation=cv2.INTER_NEAREST_EXACT) * np.divide(photo.size, size)
    rows, columns = np.indices(photo.size[::-1]) + np.rint(grown).astype(int).transpose(2, 0, 1)[::-1]
    return np.asarray(photo.pixels[rows.clip(0, len(rows) - 1), columns.clip(0, rows.shape[1] - 1)])
