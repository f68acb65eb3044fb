"""Decoding a user's photo, and what its tags say about when and with which lens it was taken."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps

from roomreel.capture.frames import LeftOut
from roomreel.core.arrays import Pixels, Size
from roomreel.core.images import fit_within, resize

pillow_heif.register_heif_opener()

SUFFIXES = frozenset({".avif", ".bmp", ".heic", ".heif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError, ImageCms.PyCMSError)
"""What Pillow and its plug-ins raise for a damaged or oversized file."""

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)


@dataclass(frozen=True)
class Tags:
    taken: str
    """The capture time in a form that sorts, or "" if unknown."""
    lens: str
    """Equal for photos from one camera at one zoom."""
    focal: float | None
    """As a share of the picture's diagonal."""
    quarter_turns: int
    """Anticlockwise, that bring the stored picture upright."""


def read_tags(file: Path) -> Tags:
    with Image.open(file) as image:
        exif = image.getexif()
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    tag = ExifTags.Base
    taken = str(tags.get(tag.DateTimeOriginal, "")).strip("0: \0") and (
        f"{tags[tag.DateTimeOriginal]}.{tags.get(tag.SubsecTimeOriginal, '')}"
    )
    lens = (tag.Make, tag.Model, tag.LensModel, tag.FocalLength, tag.FocalLengthIn35mmFilm)
    millimetres = tags.get(tag.FocalLengthIn35mmFilm)
    focal = millimetres / _FULL_FRAME_DIAGONAL_MM if isinstance(millimetres, int) and millimetres > 0 else None
    turns = {8: 1, 3: 2, 6: 3}.get(tags.get(tag.Orientation, 1), 0)
    return Tags(taken, "|".join(str(tags.get(key, "")) for key in lens), focal, turns)


def stored_size(file: Path) -> Size:
    with Image.open(file) as image:
        return image.size


def read_photo(file: Path, longest: int, *, upright: bool = True) -> Pixels:
    """The photo as 8-bit sRGB with no side over `longest`. Raises one of `UNREADABLE`."""
    with Image.open(file) as image:
        size = fit_within(image.size, longest)
        image.draft(None, size)
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        size = size if (size[0] > size[1]) == (image.width > image.height) else (size[1], size[0])
        return resize(np.asarray(_to_srgb(image)), size)


def unreadable(name: str, file: Path, error: Exception) -> LeftOut:
    cause = getattr(error, "strerror", None) or str(error).replace(str(file), file.name).strip()
    return LeftOut(name=name, reason=f"cannot be read ({cause})")


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != "CMYK":
        image = image.convert("RGB")
    if profile:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.xcolor_space.strip() == image.mode:
            image = ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
    return image.convert("RGB")
