"""PlayCanvas's SOG, versions 1 and 2: `meta.json` and a WebP picture for each attribute, in a folder or a zip."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from roomreel.core.arrays import Floats
from roomreel.core.files import first_fault
from roomreel.core.limits import leads_out
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.checks import check_count, decoded, reading
from roomreel.splats.formats.packing import LOGITS, Bytes, completed_quaternions
from roomreel.splats.gaussians import Gaussians

META, ZIP_MAGIC = "meta.json", b"PK\x03\x04"
_LONGEST_META = 1 << 20
_PALETTE_ROW, _PALETTE_PIXELS = 64, 15 << 16
_DEGREES = {_PALETTE_ROW * degree * (degree + 2): degree for degree in (1, 2, 3)}
"""By the width of the palette's picture."""

_Load = Callable[[str, int], bytes]
"""Up to so many bytes of a file that lies beside `meta.json`."""


class _Attribute(BaseModel):
    files: list[str] = Field(min_length=1)
    codebook: Annotated[list[float | None], Field(max_length=256)] | None = None
    mins: list[float] | float | None = None
    maxs: list[float] | float | None = None
    shape: list[int] = Field(default=[0], min_length=1)

    def values(self, levels: Bytes | Floats, top: int = 255) -> Floats:
        """What levels (N, channels) stand for: entries of the codebook, or else steps through a range."""
        if self.codebook:
            return np.array(self.codebook, np.float32)[levels.astype(np.uint8)]
        if self.mins is None or self.maxs is None:
            raise ValueError(f"{self.files[0]} has neither a codebook nor a range")
        return np.asarray(levels / top * np.subtract(self.maxs, self.mins) + self.mins, np.float32)


class _Meta(BaseModel):
    version: Literal[1, 2] = 1
    count: int | None = None
    means: _Attribute
    scales: _Attribute
    quats: _Attribute
    sh0: _Attribute
    higher: _Attribute | None = Field(default=None, alias="shN")


def read_sog(file: Path) -> Gaussians:
    """`file` is `meta.json`, or a zip that holds it."""
    faults = zipfile.BadZipFile, KeyError, IndexError, RuntimeError, OSError, Image.DecompressionBombError
    with reading(file, "SOG", *faults):
        with file.open("rb") as stream:
            bundled = stream.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        return _read_bundle(file) if bundled else _read_folder(file)


def _read_folder(file: Path) -> Gaussians:
    folder = file.resolve().parent

    def load(name: str, most: int) -> bytes:
        if not (member := (folder / name).resolve()).is_relative_to(folder):
            raise ValueError(f"{name} leads out of its folder")
        if not member.is_file():
            raise ValueError(f"{name} is missing")
        with member.open("rb") as stream:
            return stream.read(most)

    stored = sum(member.stat().st_size for member in folder.iterdir() if member.is_file())
    return _decode(file, _meta(load(file.resolve().name, _LONGEST_META)), load, stored)


def _read_bundle(file: Path) -> Gaussians:
    with zipfile.ZipFile(file) as bundle:
        metas = [name for name in map(PurePosixPath, bundle.namelist()) if name.name == META]
        if len(metas) != 1:
            raise ValueError(f"it holds {len(metas)} files named {META}, not one")

        def load(name: str, most: int) -> bytes:
            member = bundle.getinfo(str(metas[0].parent / name))
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is neither stored nor deflated")  # zipfile bounds only those two.
            with bundle.open(member) as stream:
                return stream.read(most)

        return _decode(file, _meta(load(META, _LONGEST_META)), load, file.stat().st_size)


def _meta(text: bytes) -> _Meta:
    try:
        return _Meta.model_validate_json(text.decode("utf-8-sig"))
    except ValidationError as error:
        raise ValueError(first_fault(error)) from None


def _picture(load: _Load, name: str, least: int, most: int) -> Bytes:
    """(height, width, 4), of `least` to `most` pixels."""
    if leads_out(name):
        raise ValueError(f"{name} leads out of its folder")
    try:
        with Image.open(io.BytesIO(load(name, 5 * most)), formats=["WEBP", "PNG"]) as image:
            if not least <= image.width * image.height <= most:
                raise ValueError(f"{name} is {image.width}x{image.height}, which does not fit the number of splats")
            return np.asarray(image.convert("RGBA"))
    except OSError:
        raise ValueError(f"{name} is not a whole WebP picture") from None


def _decode(file: Path, meta: _Meta, load: _Load, stored_bytes: int) -> Gaussians:
    check_count(count := meta.count or meta.means.shape[0], stored_bytes)

    def per_splat(name: str) -> Bytes:
        return _picture(load, name, count, 4 * count + (1 << 16)).reshape(-1, 4)

    low, high = map(per_splat, meta.means.files)
    scales, turns, colours = (per_splat(one.files[0]) for one in (meta.scales, meta.quats, meta.sh0))
    degree = 0
    if meta.higher:
        centroids, labels = _picture(load, meta.higher.files[0], 1, _PALETTE_PIXELS), per_splat(meta.higher.files[1])
        if not (degree := _DEGREES.get(centroids.shape[1], 0)):
            raise ValueError(f"{meta.higher.files[0]} has the width of no SH degree")
        palette = meta.higher.values(centroids[..., :3].reshape(len(centroids) * _PALETTE_ROW, -1))

    def fill(rows: Floats, piece: slice) -> None:
        logarithms = meta.means.values(high[piece, :3] * 256.0 + low[piece, :3], 65535)
        rows[:, layout.MEAN] = np.sign(logarithms) * np.expm1(np.abs(logarithms))
        rows[:, layout.LOG_SCALE] = meta.scales.values(scales[piece, :3])
        # The fourth byte is 252 more than the index of the largest component.
        rows[:, layout.WXYZ] = completed_quaternions((turns[piece, :3] / 255 - 0.5) * np.sqrt(2), turns[piece, 3] & 3)
        if meta.version == 1:
            values = meta.sh0.values(colours[piece])
            rows[:, layout.BASE_COLOUR], rows[:, layout.LOGIT_OPACITY] = values[:, :3], values[:, 3]
        else:
            rows[:, layout.BASE_COLOUR] = meta.sh0.values(colours[piece, :3])
            rows[:, layout.LOGIT_OPACITY] = LOGITS[colours[piece, 3]]
        if degree:
            rows[:, layout.sh_columns(degree)] = palette[labels[piece].view("<u2")[:, 0]]

    return decoded(file, count, degree, fill)
