"""`brand/brand.json`: an agent's logo, font, colours and cards."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Self

from PIL import Image, ImageFont, ImageOps
from pydantic import Field

from roomreel.capture import photos
from roomreel.core.errors import RoomreelError
from roomreel.core.limits import Text
from roomreel.core.project import Project, Versioned
from roomreel.edit.typed import read_typed

Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
_BETWEEN_DETAILS = r"[|,;:/()\n\N{MIDDLE DOT}\N{BULLET}]| (?:-|at|of|with|by) |[+\d][\d ().-]{5,}"


class Brand(Versioned, extra="forbid"):
    """With nothing given, the style of an unbranded film."""

    name: Text = ""
    logo: str | None = None
    font: str | None = None
    """Both are files, named from the kit's own folder."""
    colour: Colour = "#14202b"
    text_colour: Colour = "#ffffff"
    """On `colour`. Over a picture, text is white."""
    accent_colour: Colour = "#d8b26e"
    headline: Text = ""
    subline: Text = ""
    """The opening card's two lines."""
    contact: list[Text] = Field(default=[], max_length=6)

    @classmethod
    def from_project(cls, project: Project) -> Self | None:
        return read_typed(file, cls) if (file := brand_file(project)).exists() else None

    def check(self, folder: Path) -> None:
        if self.logo:
            read_logo(folder / self.logo)
        try:
            if self.font:
                with (folder / self.font).open("rb") as font:
                    ImageFont.truetype(font)
        except OSError:
            raise RoomreelError(
                f"{folder / str(self.font)} cannot be read as a font. Name a TTF or OTF file."
            ) from None

    def is_named_in(self, text: str) -> bool:
        """Whether `text` has the kit's name or a contact detail, however it is spaced or punctuated."""
        text, lines = _plain(text), [_plain(line) for line in (self.name, *self.contact)]
        whole = " | ".join(lines[1:])
        # A line often holds several: "Ann Lee, Realtor | Elm Homes". One word of it alone names nobody.
        parts = (part for line in lines for part in re.split(_BETWEEN_DETAILS, line))
        details = [*lines, *(part for part in parts if " " in _words(part))]
        for number in re.findall(r"\d[\d ().-]{5,}\d", whole):
            # A number is known by its end, as it may be said without its country and area.
            if re.sub(r"\D", "", number)[-7:] in re.sub(r"[\s().-]", "", text):
                return True
        details += re.findall(r"(?:[\w-]+\.)*?([\w-]+(?:\.(?:co|com|org|net))?\.[a-z]{2,})\b(?![.@]\w)", whole)
        words = _words(text)
        # From the start of one word to the end of another, so that "Ann Lee" is not found in "plANN LEEway".
        return any(
            re.search(rf"(?<!\w){' ?'.join(map(re.escape, letters))}(?!\w)", words)
            for letters in (_words(detail).replace(" ", "") for detail in details)
            if len(letters) > 2
        )


def brand_file(project: Project) -> Path:
    return project.root / "brand" / "brand.json"


def read_logo(file: Path) -> Image.Image:
    """Without any empty margin."""
    try:
        with Image.open(file) as image:
            logo = ImageOps.exif_transpose(image).convert("RGBA")
    except photos.UNREADABLE:
        raise RoomreelError(f"{file} cannot be read as a logo. Name a PNG, JPEG or WebP file.") from None
    return logo.crop(logo.getbbox())


def _plain(text: str) -> str:
    """With no capitals or accents, and with the keyboard's spaces and hyphens."""
    letters = (letter for letter in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(letter))
    return "".join("-" if unicodedata.category(letter) == "Pd" else letter for letter in letters)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))
