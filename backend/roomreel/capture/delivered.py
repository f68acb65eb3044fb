"""`.delivered.json`: which files of a folder Roomreel has delivered there, and from what."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from roomreel.core.files import read_document
from roomreel.core.limits import Inner

DELIVERED = ".delivered.json"


class Origin(BaseModel):
    """In hashes alone, as the record goes out with the films."""

    source: str
    sample: list[str]
    """Some of the home's photos."""
    hidden: list[str]
    """Each thing that was left out, blurred or listed as staged."""

    def is_home_of(self, other: "Origin") -> bool:
        """Also after a few photos were added or taken away."""
        shared = len(set(self.sample) & set(other.sample))
        return self.source == other.source != "" or 2 * shared > min(len(self.sample), len(other.sample))


class Delivered(BaseModel):
    files: dict[Inner, tuple[str, str]] = {}
    """By name within the folder: the content's hash, and a key of `origins`."""
    origins: dict[str, Origin] = {}

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        return read_document(file, cls) if (file := folder / DELIVERED).exists() else cls()
