"""Niantic's SPZ. Versions 1 to 3 are one gzip stream, and version 4 is a Zstandard stream for each attribute."""

import gzip
import io
import struct
import sys
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.special import expit

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.core.similarity import Similarity
from roomreel.splats import gaussians as layout
from roomreel.splats.formats import packing
from roomreel.splats.formats.checks import check_count, decoded, pieces, reading
from roomreel.splats.formats.packing import Bytes, to_bytes
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.moving import mover

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SpzVersion = Literal[2, 3, 4]

MAGIC, GZIP_MAGIC = b"NGSP", b"\x1f\x8b"
_HEADER = struct.Struct("<4sIIBBBB")
"""Magic, version, count, SH degree, fractional bits, flags, and in version 4 the number of streams."""
_HEADER_4 = struct.Struct("<I12x")
"""What version 4 adds: where its table of streams starts."""
_STREAM_SIZES = struct.Struct("<QQ")
_HAS_EXTENSIONS, _AXES_EXTENSION, _MOST_EXTENSION_BYTES = 2, 0xADBE0003, 1 << 20
_AXES = "RUB LDB RDB LUB RUB LDF RDF LUF RUF LFD RFD LFU RFU LBD RBD LBU RBU".split()  # noqa: SIM905
"""Where x, y and z point, for each value of the extension. The first is the default."""
_DIRECTIONS = dict(zip("RDFLUB", np.vstack([np.eye(3), -np.eye(3)]), strict=True))
"""Right, down, front, left, up and back in a PLY's axes."""
_COLOUR_STEP = 1 / (0.15 * 255)


def _widths(version: int, degree: int) -> list[int]:
    """Bytes a splat in the streams of positions, alphas, colours, scales, rotations and harmonics."""
    return [6 if version == 1 else 9, 1, 3, 3, 3 if version < 3 else 4, 3 * degree * (degree + 2)]


def _ply_from(axes: str) -> Similarity:
    return Similarity(np.column_stack([_DIRECTIONS[letter] for letter in axes]))


def read_spz(file: Path) -> Gaussians:
    """The splats in a PLY's axes. Harmonics of degree 4 are left out."""
    with reading(file, "SPZ file", zstd.ZstdError, gzip.BadGzipFile), file.open("rb") as raw:
        stream: io.BufferedIOBase = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
        magic, version, count, degree, fraction, flags, _ = _HEADER.unpack(stream.read(_HEADER.size))
        if magic != MAGIC:
            raise RoomreelError(f"{file} is a gzip archive, not an SPZ file. Unpack it, and use what is inside.")
        if not 1 <= version <= 4 or degree > 4:
            raise ValueError(f"it has version {version} and SH degree {degree}, and each must be at most 4")
        check_count(count, file.stat().st_size)
        sizes = [count * width for width in _widths(version, degree)]
        streams, extensions = _zstd_streams(stream, sizes) if version == 4 else _plain_streams(stream, sizes)
        if list(map(len, streams)) != sizes:
            raise ValueError("it is shorter than its header says")
        tables = [np.frombuffer(one, np.uint8).reshape(count, -1) for one in streams]
        degree = min(degree, 3)
        to_ply = mover(_ply_from(_stored_axes(extensions if flags & _HAS_EXTENSIONS else b"")), degree)

        def fill(rows: Floats, piece: slice) -> None:
            _unpack(rows, [table[piece] for table in tables], version, fraction)
            to_ply(rows)

        return decoded(file, count, degree, fill)


def _plain_streams(stream: io.BufferedIOBase, sizes: list[int]) -> tuple[list[bytes], bytes]:
    return [stream.read(size) for size in sizes], stream.read(_MOST_EXTENSION_BYTES)


def _zstd_streams(stream: io.BufferedIOBase, sizes: list[int]) -> tuple[list[bytes], bytes]:
    """No stream is unpacked beyond the size that the header's count gives it."""
    (table_start,) = _HEADER_4.unpack(stream.read(_HEADER_4.size))
    end = stream.seek(0, io.SEEK_END)
    stream.seek(_HEADER.size - 1)
    (number,), after_header = stream.read(1), stream.seek(_HEADER.size + _HEADER_4.size)
    if not after_header <= table_start <= end:
        raise ValueError("its table of streams is out of place")
    extensions = stream.read(table_start - after_header)
    stored = [size for size, _ in _STREAM_SIZES.iter_unpack(stream.read(number * _STREAM_SIZES.size))]
    if sum(stored) > end:
        raise ValueError("it is shorter than its header says")
    stored = [*stored, *[0] * len(sizes)][: len(sizes)]
    packed = map(stream.read, stored)
    return [zstd.ZstdDecompressor().decompress(*pair) for pair in zip(packed, sizes, strict=True)], extensions


def _stored_axes(extensions: bytes) -> str:
    start = 0
    while start < min(len(extensions), _MOST_EXTENSION_BYTES):
        kind, length = struct.unpack_from("<II", extensions, start)
        if kind == _AXES_EXTENSION:
            if (number := struct.unpack_from("<I", extensions, start + 8)[0]) >= len(_AXES):
                raise ValueError(f"its coordinate system {number} is unknown")
            return str(_AXES[number])
        start += 8 + length
    return _AXES[0]


def _unpack(rows: Floats, streams: list[Bytes], version: int, fraction: int) -> None:
    positions, alphas, colours, scales, rotations, harmonics = streams
    if version == 1:
        rows[:, layout.MEAN] = positions.view("<f2")
    else:
        words = np.zeros((len(rows), 3, 4), np.uint8)
        words[..., 1:] = positions.reshape(-1, 3, 3)  # In the top bytes, which gives them their sign.
        rows[:, layout.MEAN] = words.view("<i4")[..., 0] * 0.5 ** (fraction + 8)
    if version < 3:
        xyzw = packing.completed_quaternions(rotations / 127.5 - 1, np.full(len(rows), 3))
    else:
        fields = packing.bit_fields(rotations.view("<u4")[:, 0], (2, 10, 10, 10))
        three = (fields[:, 1:] & 511) * np.where(fields[:, 1:] & 512, -1, 1) / (511 * np.sqrt(2))
        xyzw = packing.completed_quaternions(three, fields[:, 0])
    rows[:, layout.WXYZ] = np.roll(xyzw, 1, axis=1)
    rows[:, layout.LOGIT_OPACITY] = packing.LOGITS[alphas[:, 0]]
    rows[:, layout.BASE_COLOUR] = (colours - 127.5) * _COLOUR_STEP
    rows[:, layout.LOG_SCALE] = scales / 16 - 10
    higher = rows[:, layout.sh_columns(layout.degree_of(rows.shape[1]))]
    higher[:] = harmonics[:, : higher.shape[1]] / np.float32(128) - 1


def write_spz(file: Path, gaussians: Gaussians, version: SpzVersion) -> None:
    """Positions are in 4096ths, or in coarser steps if that is what it takes to reach the farthest splat."""
    count, degree = len(gaussians), gaussians.degree
    reach = float(np.abs(gaussians.rows[:, layout.MEAN]).max(initial=0))
    if (fraction := min(12, int(np.floor(np.log2((2**23 - 1) / max(reach, 1)))))) < 6:
        raise RoomreelError(f"{file} cannot hold a splat {reach:,.0f} units from the origin. Write a PLY.")
    tables = [np.empty((count, width), np.uint8) for width in _widths(version, degree)]
    from_ply = mover(_ply_from(_AXES[0]).inverse, degree)
    for piece in pieces(count):
        from_ply(rows := gaussians.rows[piece].copy())
        for table, packed in zip(tables, _pack(rows, version, fraction), strict=True):
            table[piece] = packed
    streams = [table.reshape(-1).data for table in tables if table.size]
    header = _HEADER.pack(MAGIC, version, count, degree, fraction, 0, len(streams) if version == 4 else 0)
    with atomic(file) as draft:
        if version == 4:
            frames = [zstd.compress(one) for one in streams]
            sizes = [_STREAM_SIZES.pack(len(frame), len(one)) for frame, one in zip(frames, streams, strict=True)]
            draft.write_bytes(b"".join([header, _HEADER_4.pack(_HEADER.size + _HEADER_4.size), *sizes, *frames]))
        else:
            draft.write_bytes(gzip.compress(b"".join([header, *streams]), compresslevel=3, mtime=0))


def _pack(rows: Floats, version: int, fraction: int) -> list[Bytes]:
    fixed = np.rint(rows[:, layout.MEAN] * 2.0**fraction).astype("<i4", order="C")
    xyzw = np.roll(packing.unit_wxyz(rows), -1, axis=1)
    missing = np.full(len(rows), 3) if version < 3 else np.abs(xyzw).argmax(axis=1)
    three = np.take_along_axis(xyzw, packing.OTHER_THREE[missing], axis=1)
    three[xyzw[np.arange(len(rows)), missing] < 0] *= -1
    if version < 3:
        rotations = to_bytes((three + 1) * 127.5)
    else:
        fields = np.rint(np.abs(three) * 511 * np.sqrt(2)).astype(int) | (three < 0) << 9
        rotations = (missing << 30 | fields @ [1 << 20, 1 << 10, 1]).astype("<u4")[:, None].view(np.uint8)
    higher = rows[:, layout.sh_columns(layout.degree_of(rows.shape[1]))]
    steps = np.where(np.arange(higher.shape[1]) < 9, 8, 16).astype(np.float32)  # 5 and 4 bits, the format's defaults.
    return [
        fixed[..., None].view(np.uint8)[..., :3].reshape(-1, 9),
        to_bytes(expit(rows[:, layout.LOGIT_OPACITY, None]) * 255),
        to_bytes(rows[:, layout.BASE_COLOUR] / _COLOUR_STEP + 127.5),
        to_bytes((rows[:, layout.LOG_SCALE] + 10) * 16),
        rotations,
        to_bytes(np.rint(higher * (128 / steps)) * steps + 128),
    ]
