"""How titles, labels and cards look. Each is a transparent picture of the whole frame."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from roomreel.core.arrays import Size
from roomreel.edit.graphics.brand import Brand, read_logo
from roomreel.edit.graphics.lettering import Lettering

LOOK = 2
"""Raise it when a design changes, or a film would mix kept frames of one with new frames of the other."""
_WHITE = "#ffffff"


class Designer:
    """Lengths are in hundredths of the frame's shorter side."""

    def __init__(self, brand: Brand, folder: Path, size: Size, note: Callable[[str], None]) -> None:
        self._brand, self._folder, self._size, self._unit = brand, folder, size, min(size) / 100
        self._text = Lettering(folder / brand.font if brand.font else None, note)
        self._plain = Lettering(None, note)
        self._side = round(6 * self._unit)
        # Apps for tall films lay their own buttons over the top and the bottom.
        tall = size[1] > 1.2 * size[0]
        self._top, self._bottom = (
            (round(0.1 * size[1]), round(0.78 * size[1])) if tall else (round(5 * self._unit), size[1] - self._side)
        )
        self._width = size[0] - 2 * self._side

    def title(self, text: str) -> Image.Image:
        words = self._text.set(text, 5.4 * self._unit, self._width - 5 * self._unit, _WHITE, bold=True)
        block = self._on_plate(self._stacked([words, self._rule()], 0.5, centred=False), 2.2, 1.4)
        return self._placed(block, (self._side, self._bottom - block.height))

    def label(self, text: str, address: str) -> Image.Image:
        parts = [self._on_plate(self._plain.set(text, 2.9 * self._unit, 0.62 * self._width, _WHITE, bold=True))]
        if address:
            import segno  # Few films have a code, and it is slow to load.

            code = np.array(list(segno.make_qr(address, error="m").matrix_iter(border=3)), np.uint8)
            module = max(round(15 * self._unit / len(code)), 2)
            picture = Image.fromarray(np.kron(255 - 255 * code, np.ones((module, module), np.uint8))).convert("RGBA")
            caption = self._plain.set("Original photos", 2.1 * self._unit, picture.width, _WHITE)
            parts.append(self._on_plate(self._stacked([picture, caption], 0.5), 0.7))
        return self._placed(self._stacked(parts, 1, centred=False), (self._side, self._top))

    def logo(self) -> Image.Image:
        logo = self._logo(20, 8)
        return self._placed(logo, (self._size[0] - self._side - logo.width, self._top), shade=0)

    def opening(self) -> Image.Image:
        lines = (self._brand.headline or self._brand.name, 8), (self._brand.subline, 3.8)
        first, *rest = (self._line(text, height, _WHITE) for text, height in lines if text)
        block = self._stacked([first, self._rule(), *rest], 1.8)
        return Image.alpha_composite(Image.new("RGBA", self._size, (0, 0, 0, 50)), self._centred(block, 0.45))

    def contact(self) -> Image.Image:
        brand, colour = self._brand, self._brand.text_colour
        head = [self._logo(44, 20)] if brand.logo else []
        head += [self._line(brand.name, 6, colour)] if brand.name else []
        lines = [self._line(line, 3.7, colour) for line in brand.contact]
        block = self._stacked([*head, *([self._rule(), self._stacked(lines, 0.8)] if lines else [])], 3)
        return Image.alpha_composite(Image.new("RGBA", self._size, brand.colour), self._centred(block, None))

    def _line(self, text: str, height: float, colour: str) -> Image.Image:
        """Of a card. A large one is bold."""
        return self._text.set(text, height * self._unit, self._width, colour, bold=height > 5, centred=True)

    def _logo(self, width: float, height: float) -> Image.Image:
        logo = read_logo(self._folder / str(self._brand.logo))
        scale = self._unit * min(width / logo.width, height / logo.height)
        return logo.resize(
            (max(round(logo.width * scale), 1), max(round(logo.height * scale), 1)), Image.Resampling.LANCZOS
        )

    def _rule(self) -> Image.Image:
        return Image.new("RGBA", (round(7 * self._unit), max(round(0.37 * self._unit), 1)), self._brand.accent_colour)

    def _on_plate(self, image: Image.Image, across: float = 1.6, down: float = 0.7) -> Image.Image:
        """White can be read on it over the palest room."""
        x, y, radius = (round(length * self._unit) for length in (across, down, 0.7))
        plate = Image.new("RGBA", (image.width + 2 * x, image.height + 2 * y))
        ImageDraw.Draw(plate).rounded_rectangle((0, 0, plate.width - 1, plate.height - 1), radius, (0, 0, 0, 165))
        plate.alpha_composite(image, (x, y))
        return plate

    def _stacked(self, parts: list[Image.Image], gap: float, *, centred: bool = True) -> Image.Image:
        step, y = round(gap * self._unit), 0
        block = Image.new("RGBA", (max(part.width for part in parts), sum(part.height + step for part in parts) - step))
        for part in parts:
            block.alpha_composite(part, ((block.width - part.width) // 2 * centred, y))
            y += part.height + step
        return block

    def _centred(self, block: Image.Image, shade: float | None) -> Image.Image:
        return self._placed(block, ((self._size[0] - block.width) // 2, (self._size[1] - block.height) // 2), shade)

    def _placed(self, block: Image.Image, corner: tuple[int, int], shade: float | None = None) -> Image.Image:
        """With `shade`, white stands out from a white room by a close shadow, and by a wide one of that strength."""
        own, behind = Image.new("RGBA", self._size), Image.new("RGBA", self._size)
        own.paste(block, corner)
        if shade is None:
            return own
        step = max(round(self._unit), 1)
        (left, top), wide = corner, np.zeros((self._size[1] // step, self._size[0] // step), np.float32)
        rows = slice(max(top // step - 10, 0), (top + block.height) // step + 14)
        wide[rows, max(left // step - 14, 0) : (left + block.width) // step + 12] = shade
        smooth = cv2.GaussianBlur(wide, (0, 0), 12, borderType=cv2.BORDER_REPLICATE)
        close = np.asarray(own.getchannel("A").filter(ImageFilter.GaussianBlur(0.45 * self._unit)))
        through = (1 - cv2.resize(smooth, self._size)) * (1 - close * np.float32(0.6 / 255))
        behind.putalpha(Image.fromarray(np.rint(255 * (1 - through)).astype(np.uint8)))
        return Image.alpha_composite(behind, own)
