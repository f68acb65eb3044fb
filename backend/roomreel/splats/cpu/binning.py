"""Lists, for each tile of the picture, the footprints whose boxes reach it, nearest first.

A footprint is known by its place in the array that `project` fills. Each pair of a footprint and a tile has a slot,
and one footprint's slots lie together, so that threads can write gradients without sharing anything.
"""

import numpy as np

from roomreel.splats.cpu.projection import CHUNK, DEPTH, REACH_X, REACH_Y, X, Y
from roomreel.splats.cpu.simd import Buffer, inline, kernel
from roomreel.splats.cpu.threads import jobs

TILE_WIDTH, TILE_HEIGHT = 128, 8
"""A tile's pixels fit the first-level cache, and two of its columns fill one vector."""


@inline
def tile_grid(width: int, height: int) -> tuple[int, int]:
    return -(-width // TILE_WIDTH), -(-height // TILE_HEIGHT)


@inline
def _tile_range(centre: float, reach: float, pixels: int, side: int) -> tuple[int, int]:
    """The first tile with a pixel centre within reach, and the one after the last."""
    first = int(min(max(centre - reach + 0.5, 0.0), pixels - 1.0))
    last = int(min(max(centre + reach - 0.5, 0.0), pixels - 1.0))
    return first // side, max(first, last) // side + 1


@kernel
def box_footprints(
    counter: Buffer, footprints: Buffer, counts: Buffer, width: int, height: int, boxes: Buffer, keys: Buffer,
    areas: Buffer,
) -> None:  # fmt: skip
    """Find each footprint's box of tiles, and a key that sorts by depth and holds its place in the low half.

    `areas` gets the tiles in all of a chunk's boxes.
    """
    depth_bits = footprints.view(np.int32)
    ends = np.cumsum(counts)
    for chunk in jobs(counter, len(counts)):
        area = 0
        for k in range(counts[chunk]):
            place = chunk * CHUNK + k
            left, right = _tile_range(footprints[place, X], footprints[place, REACH_X], width, TILE_WIDTH)
            top, bottom = _tile_range(footprints[place, Y], footprints[place, REACH_Y], height, TILE_HEIGHT)
            boxes[place, 0], boxes[place, 1], boxes[place, 2], boxes[place, 3] = left, right, top, bottom
            keys[ends[chunk] - counts[chunk] + k] = np.int64(depth_bits[place, DEPTH]) << 32 | place
            area += (right - left) * (bottom - top)
        areas[chunk] = area


@inline
def _share(keys: Buffer, share: int, shares: int) -> Buffer:
    return keys[len(keys) * share // shares : len(keys) * (share + 1) // shares]


@kernel
def count_entries(counter: Buffer, keys: Buffer, boxes: Buffer, corners: Buffer) -> None:
    """For each share of the sorted keys, mark the boxes' corners; summing down and across then counts per tile."""
    for share in jobs(counter, len(corners)):
        for key in _share(keys, share, len(corners)):
            place = key & 0xFFFFFFFF
            left, right, top, bottom = boxes[place, 0], boxes[place, 1], boxes[place, 2], boxes[place, 3]
            corners[share, top, left] += 1
            corners[share, top, right] -= 1
            corners[share, bottom, left] -= 1
            corners[share, bottom, right] += 1


@kernel
def fill_entries(counter: Buffer, keys: Buffer, boxes: Buffer, cursors: Buffer, entries: Buffer) -> None:
    """Append each share's footprints to their tiles' lists, at `cursors` (share, tile row, tile column)."""
    for share in jobs(counter, len(cursors)):
        for key in _share(keys, share, len(cursors)):
            place = key & 0xFFFFFFFF
            top, bottom = boxes[place, 2], boxes[place, 3]
            for column in range(boxes[place, 0], boxes[place, 1]):
                for row in range(top, bottom):
                    entries[np.uint64(cursors[share, row, column])] = place
                    cursors[share, row, column] += 1


@kernel
def number_slots(counter: Buffer, counts: Buffer, areas: Buffer, boxes: Buffer, slots: Buffer) -> None:
    """Give each footprint the range of its slots."""
    ends = np.cumsum(areas)
    for chunk in jobs(counter, len(counts)):
        total = ends[chunk] - areas[chunk]
        for place in range(chunk * CHUNK, chunk * CHUNK + counts[chunk]):
            slots[place, 0] = total
            total += (boxes[place, 1] - boxes[place, 0]) * (boxes[place, 3] - boxes[place, 2])
            slots[place, 1] = total


@inline
def slot_of(boxes: Buffer, slots: Buffer, place: int, column: int, row: int) -> int:
    left = boxes[place, 0]
    slot: int = slots[place, 0] + (row - boxes[place, 2]) * (boxes[place, 1] - left) + column - left
    return slot
