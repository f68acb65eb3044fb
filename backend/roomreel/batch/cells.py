"""What a cell's text means, after a spreadsheet has put it into its own language and formats."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from roomreel.core.notation import read_shape, read_size

_TRUTHS = dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant", "prawda"), True)
_TRUTHS |= dict.fromkeys(("falsch", "faux", "falso", "onwaar", "falskt", "fałsz"), False)
_KEPT = "brand", "music", "recording", "seconds", "headline", "subline", "originals_url"
"""What a project remembers, and so needs a word to be taken off again."""
_UNITS = {"seconds": "s|secs?|seconds", "fps": "fps", "resolution": "p|px"}
_NAMED = {("resolution", "4k"): "2160", ("resolution", "uhd"): "2160"}


def read_cell(column: str, field: FieldInfo, text: str, folder: Path) -> object:
    """A value for `field` to check. Files are named from `folder`. Raises `ValueError`."""
    if re.fullmatch(r"#(N/A|NV|[A-Z/0]+[!?])", text):
        raise ValueError("it is a formula's error")
    if column in _KEPT and text.lower() == "none":
        return field.default
    match column:
        case "size":
            if not (sides := read_size(text)):
                raise ValueError("it is not WIDTHxHEIGHT, such as 1920x1080")
            return sides
        case "seconds" if ":" in text:
            # Of 1:30 a spreadsheet makes 01:30:00 or 00:01:30, by its language.
            if not (time := re.fullmatch(r"(\d+):([0-5]\d)", text)):
                raise ValueError("it is a time of day; write the length in seconds, such as 90")
            return 60 * int(time[1]) + int(time[2])
        case "seconds" | "fps" | "resolution":
            bare = re.sub(rf"(?<=\d)\s*({_UNITS[column]})$", "", _NAMED.get((column, text.lower()), text.lower()))
            return _number(bare, TypeAdapter(field.rebuild_annotation()))
        case "known_distance":
            return re.sub(r"(=\s*\d*),", r"\1.", text)
        case "shapes":
            return _shapes(text.lower())
        case "cuts":
            return re.findall(r"\w+", text.lower())
        case "leave_out":
            return [name.strip() for name in re.split(r"[,;|\r\n]", text) if name.strip()]
        case "originals_url" | "headline" | "subline":
            return text
    if Path in (field.annotation, *get_args(field.annotation)):
        return _path(text, folder)
    return _TRUTHS.get(text.lower(), text.lower()) if field.annotation is bool else text.lower()


def _number(text: str, kind: TypeAdapter[Any]) -> object:
    """1,200 has two readings, of which the column's range may leave one."""
    decimal, fitting = text.replace(",", "."), []
    if re.fullmatch(r"[1-9]\d{0,2}[.,\s']\d{3}", text):
        for reading in (decimal, re.sub(r"\D", "", text)):
            with suppress(ValidationError):
                fitting.append(kind.validate_python(reading))
    if len(fitting) > 1:
        raise ValueError(f"it may be {fitting[0]:g} or {fitting[1]:g}; write the one that you mean")
    return fitting[0] if fitting else decimal


def _shapes(text: str) -> list[str]:
    """A spreadsheet takes 16:9 for a time, and saves it as 16:09:00 or 4:09 PM."""

    def ratio(time: re.Match[str]) -> str:
        return f"{int(time[1]) + 12 * (time[3] == 'pm')}:{int(time[2])}"

    words = re.findall(r"[^\s,;|]+", re.sub(r"(\d{1,2}):(\d{1,2})(?::00)?(?:\s*([ap]m))?", ratio, text))
    return list(map(read_shape, words))


def _path(text: str, folder: Path) -> Path:
    text = text.strip('"')  # As Explorer copies a path.
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("it holds a line break or a tab, and should be the name of a file")
    if os.name != "nt" and PureWindowsPath(text).drive:
        raise ValueError("it is a place on Windows; write it as this machine knows it")
    text = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111  This leaves "~old" as it is.
    # macOS may store an accent apart from its letter, in a name or in the table.
    forms = [folder / unicodedata.normalize("NFC", text), folder / unicodedata.normalize("NFD", text)]
    return next(filter(os.path.exists, [folder / text, *forms]), forms[0])
