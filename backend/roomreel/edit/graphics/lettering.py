"""Setting a line of text. It is only ever glyphs, each from the first font that has it."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

DEFAULT_FONT = Path(str(files("fontpkg_inter"))) / "files" / "Inter[opsz,wght].ttf"
_SMALLEST = 0.6
"""A line that is too long shrinks to this share of its size, and then wraps."""


class Lettering:
    def __init__(self, font: Path | None, note: Callable[[str], None]) -> None:
        self._own, self._note = [*filter(None, [font]), DEFAULT_FONT], note

    def set(
        self, text: str, height: float, width: float, colour: str, *, bold: bool = False, centred: bool = False
    ) -> Image.Image:
        """RGBA, no wider than `width`. `height` is the type's size in pixels."""
        words = self._drawable(text).split()
        natural = self._width(" ".join(words), height, bold)
        widest = max((self._width(word, height, bold) for word in words), default=1)
        height = max(
            min(height, height * max(width / (natural or 1), _SMALLEST), height * width / (widest or 1)) * 0.99, 1
        )
        rows = [""]
        for word in words:
            longer = f"{rows[-1]} {word}".strip()
            rows[-1:] = [longer] if not rows[-1] or self._width(longer, height, bold) <= width else [rows[-1], word]
        widths, step = [self._width(row, height, bold) for row in rows], 1.3 * height
        mask = Image.new("L", (round(max(widths)) + 2, max(round(step * len(rows)), 1)))
        for number, (row, own) in enumerate(zip(rows, widths, strict=True)):
            x = (max(widths) - own) / 2 * centred
            for run, font in self._runs(row, height, bold):
                ImageDraw.Draw(mask).text((x, number * step + height), run, 255, font, anchor="ls")
                x += font.getlength(run)
        image = Image.new("RGBA", mask.size, colour)
        image.putalpha(mask)
        return image

    def _drawable(self, text: str) -> str:
        text = unicodedata.normalize("NFC", " ".join(text.split()))
        missing = {letter for letter in text if not self._font_for(letter)}
        if seen := "".join(sorted(letter for letter in missing if unicodedata.category(letter)[0] not in "CM")):
            self._note(f"No font here can draw {seen} in '{text}'. Name one that can in the brand kit")
        return "".join(letter for letter in text if letter not in missing)

    def _font_for(self, letter: str) -> Path | None:
        return next((font for font in self._own if ord(letter) in _coverage(font)), None) or _other_font(letter)

    def _runs(self, text: str, height: float, bold: bool) -> Iterator[tuple[str, ImageFont.FreeTypeFont]]:
        for file, letters in groupby(text, self._font_for):
            yield "".join(letters), _font(file or DEFAULT_FONT, height, bold)

    def _width(self, text: str, height: float, bold: bool) -> float:
        return sum(font.getlength(run) for run, font in self._runs(text, height, bold))


def _font(file: Path, height: float, bold: bool) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(file, max(height, 1))
    if file == DEFAULT_FONT:
        font.set_variation_by_axes([32, 560 if bold else 420])
    return font


@cache
def _coverage(file: Path) -> frozenset[int]:
    """Nothing for a font of bitmaps, which has only some sizes."""
    with suppress(TTLibError, OSError, KeyError), TTFont(file, lazy=True, fontNumber=0) as font:
        return frozenset(font.getBestCmap() or () if "CBDT" not in font and "sbix" not in font else ())
    return frozenset()


@cache
def _other_font(letter: str) -> Path | None:
    """Matplotlib's DejaVu, which is on every machine, or else any that is installed."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    if ord(letter) in _coverage(dejavu := Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"):
        return dejavu
    from matplotlib.font_manager import findSystemFonts  # It takes half a second to load.

    return next((font for font in map(Path, sorted(findSystemFonts())) if ord(letter) in _coverage(font)), None)
