"""Reading and writing the project's own images, which are upright 8-bit sRGB."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roomreel.core.arrays import Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.core.png import encode_png


def read_image(file: Path, size: Size | None = None) -> Pixels:
    """Read an image, stretched to `size` if one is given."""
    try:
        with Image.open(file) as image:
            pixels = np.asarray(image.convert("RGB"))
    except OSError as error:
        raise RoomreelError(f"{file} cannot be read ({error.strerror or error}). Restore or remake it.") from None
    except Image.DecompressionBombError:
        raise RoomreelError(f"{file} is over the limit of 178 megapixels. Restore or shrink it.") from None
    return pixels if size is None else resize(pixels, size)


def resize(pixels: Pixels, size: Size) -> Pixels:
    if size == pixels.shape[1::-1]:
        return pixels
    method = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=method))


def filling(pixels: Pixels, size: Size, focus: tuple[float, float] = (0.5, 0.5)) -> Pixels:
    """The largest part about `focus` that has the shape of `size`, at that size."""
    own = np.array(pixels.shape[1::-1])
    width, height = np.rint(np.multiply(size, (own / size).min())).astype(int).clip(1)
    left, top = np.clip(own * focus - (width / 2, height / 2), 0, own - (width, height)).astype(int)
    return resize(np.ascontiguousarray(pixels[top : top + height, left : left + width]), size)


def write_image(file: Path, pixels: Pixels, jpeg: Sequence[int] = ()) -> None:
    """Write a PNG, or a JPEG with OpenCV's settings `jpeg`, by the file's suffix and with no metadata."""
    if file.suffix == ".png":
        encoded = encode_png(pixels)
    else:
        encoded = cv2.imencode(file.suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), jpeg)[1].tobytes()
    with atomic(file) as draft:
        draft.write_bytes(encoded)


def fit_within(size: Size, longest: int) -> Size:
    """`size`, shrunk if need be so that neither side is over `longest`."""
    scale = min(1.0, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
