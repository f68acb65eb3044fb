"""Save photos as a phone would: JPEG, with the focal length in EXIF."""

from pathlib import Path

from PIL import ExifTags, Image

from sample_home.lens import FOCAL_35MM

_QUALITY = 82  # the most that keeps the embedded sample under 7 MB


def photo_name(index: int) -> str:
    return f"{index + 1:04d}.jpg"


def save_photo(image: Image.Image, path: Path) -> None:
    """Write it whole or not at all, so that a run can trust every photo that it finds."""
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = "Roomreel", "Synthetic camera"
    exif[ExifTags.Base.ImageDescription] = "Synthetic home, rendered with Blender Cycles"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = FOCAL_35MM
    unfinished = path.with_suffix(".part")
    image.save(unfinished, "JPEG", quality=_QUALITY, optimize=True, progressive=True, exif=exif)
    unfinished.replace(path)
