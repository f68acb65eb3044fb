"""The rasteriser interface over the Numba kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from roomreel.core.arrays import Floats, Ints, Pixels
from roomreel.core.cameras import Camera
from roomreel.splats.cpu import binning
from roomreel.splats.cpu.adam import copy_rows, sparse_adam
from roomreel.splats.cpu.blending import blend, blend_backward, blend_to_bytes
from roomreel.splats.cpu.loss import block_grid, photo_loss
from roomreel.splats.cpu.projection import CHUNK, Eye, project, project_backward
from roomreel.splats.cpu.simd import LANES, Buffer, aligned
from roomreel.splats.cpu.threads import THREADS, on_all_cores, sort
from roomreel.splats.cpu.tone import apply_tone, runs_in, tone_backward
from roomreel.splats.rasteriser import BLACK, DILATION, Colour, Gradients, Tone


class CpuRasteriser:
    """Results do not depend on the number of threads. Use one instance from one thread at a time."""

    name = f"the CPU, {THREADS} thread{'s' * (THREADS > 1)}"

    def __init__(self) -> None:
        self._memory: dict[str, Buffer] = {}

    def upload(self, array: NDArray[Any]) -> Buffer:
        return np.ascontiguousarray(array)

    def download(self, array: Buffer) -> NDArray[Any]:
        return array

    def select(self, table: Buffer, ids: Ints) -> Buffer:
        chosen = np.empty((len(table), len(ids), table.shape[2]), np.float32)
        on_all_cores(copy_rows, table, ids, chosen)
        return chosen

    def render(
        self,
        rows: Buffer,
        camera: Camera,
        background: Colour = BLACK,
        tone: Tone | None = None,
        dilation: float = DILATION,
    ) -> Buffer:
        self._arrange(rows, camera, dilation)
        self._image = self._buffer("image", (5, camera.size[1], camera.size[0]))
        on_all_cores(blend, *self._tiles, tuple(map(np.float32, background)), self._image)
        self._plain, self._tone = self._image[:3], tone
        if tone is not None:
            self._plain = self._buffer("plain", self._plain.shape)
            on_all_cores(apply_tone, self._plain, tone, self._image)
        return self._image

    def picture(self, rows: Buffer, camera: Camera, tone: Tone | None = None) -> Pixels:
        self._arrange(rows, camera, DILATION)
        picture = np.empty((camera.size[1], camera.size[0], 3), np.uint8)
        on_all_cores(blend_to_bytes, *self._tiles, np.empty(0, np.float32) if tone is None else tone, picture)
        return picture

    def loss(self, image: Buffer, photo: Buffer) -> tuple[float, Buffer]:
        d_image = self._buffer("d_image", (4, *photo.shape[1:]))
        losses = np.empty(block_grid(photo.shape[2], photo.shape[1]))
        on_all_cores(photo_loss, image, photo, d_image, losses)
        return float(losses.sum()), d_image

    def backward(self, d_image: Buffer, thrift: float = 0.0) -> Gradients:
        d_tone = None
        if self._tone is not None:
            shares = np.zeros((3 * runs_in(d_image[0].size), len(self._tone)), np.float32)
            on_all_cores(tone_backward, self._plain, self._tone, d_image, shares)
            d_tone = shares.sum(axis=0)
        footprints, _, starts = self._tiles
        slots = self._buffer("slots", (len(footprints), 2), np.int64)
        on_all_cores(binning.number_slots, self._counts, self._areas, self._boxes, slots)
        sums = self._buffer("sums", (starts[-1], LANES))
        filled, shown = np.zeros(len(sums), np.uint8), np.zeros(len(footprints), np.bool_)
        pixels = self._plain, self._image[4], d_image, np.float32(thrift / d_image[0].size)
        on_all_cores(blend_backward, *self._tiles, *pixels, self._boxes, slots, sums, filled, shown)
        places = np.flatnonzero(shown)
        ids, d_rows = self._ids[places], self._buffer("gradients", (len(places), self._rows.shape[1]))
        d_pose = np.zeros((-(-len(places) // CHUNK), LANES), np.float32)
        on_all_cores(
            project_backward, self._rows, self._eye, footprints, slots, filled, sums, places, ids, d_rows, d_pose
        )
        return Gradients(ids, d_rows, d_pose.sum(axis=0)[:6], d_tone)

    def adam(self, table: Buffer, gradients: Gradients, rates: Floats, finest: float, largest: float) -> None:
        on_all_cores(sparse_adam, *table, gradients.ids, gradients.rows, rates.astype(np.float32), finest, largest)

    def _arrange(self, rows: Buffer, camera: Camera, dilation: float) -> None:
        """Project the splats, sort them by depth and list them by tile."""
        pose, lens = camera.world_from_camera.astype(np.float32), camera.lens.astype(np.float32)
        width, height = map(int, camera.size)
        self._rows = rows
        self._eye = Eye(
            tuple(pose[:3, :3].T.flat), tuple(pose[:3, 3]), tuple(lens), width, height, np.float32(dilation)
        )
        footprints = self._buffer("footprints", (len(rows), LANES))
        self._ids = self._buffer("ids", (len(rows),), np.int32)
        self._counts, self._areas = np.empty((2, -(-len(rows) // CHUNK)), np.int64)
        on_all_cores(project, rows, self._eye, footprints, self._ids, self._counts)

        self._boxes = self._buffer("boxes", (len(rows), 4), np.uint16)
        keys = self._buffer("keys", (int(self._counts.sum()),), np.int64)
        on_all_cores(binning.box_footprints, footprints, self._counts, width, height, self._boxes, keys, self._areas)
        sort(keys)

        columns, tile_rows = binning.tile_grid(width, height)
        corners = np.zeros((2 * THREADS, tile_rows + 1, columns + 1), np.int64)
        on_all_cores(binning.count_entries, keys, self._boxes, corners)
        counts = corners.cumsum(1).cumsum(2)[:, :-1, :-1]  # (share, tile row, tile column)
        starts = np.concatenate([[0], counts.sum(0).cumsum()])
        cursors = starts[:-1].reshape(tile_rows, columns) + counts.cumsum(0) - counts
        entries = self._buffer("entries", (starts[-1] + 4 * LANES,), np.uint32)
        entries[starts[-1] :] = 0  # Blending reads whole batches, so past the last tile's end.
        on_all_cores(binning.fill_entries, keys, self._boxes, cursors, entries)
        self._tiles = footprints, entries, starts

    def _buffer(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Buffer:
        """Memory that is kept between calls, since fresh pages cost as much as the work done in them."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._memory or len(self._memory[name]) < size:
            self._memory[name] = aligned(size // 3 + LANES).view(np.uint8)
        return self._memory[name][:size].view(dtype).reshape(shape)
