"""Reading a CSV file as spreadsheets save it, and writing one that they open safely."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from roomreel.core.errors import RoomreelError

MOST_ROWS = 10_000
_MOST_BYTES = 16 << 20
_TITLE_ROWS = 20
_BLANK = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


@dataclass(frozen=True)
class Sheet:
    delimiter: str
    columns: list[str]
    """As `column_name` gives them."""
    rows: dict[int, dict[str, str]]
    """By the number that a spreadsheet shows: the cells that hold anything, by column."""


def column_name(heading: str) -> str:
    """A leading # stays, to mark a column of the user's own."""
    return "#" * heading.startswith("#") + "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def read_sheet(file: Path, keys: Collection[str], note: Callable[[str], None]) -> Sheet:
    """The header is the first row with a column that is one of `keys`."""
    text, delimiters = _text(file, note), ",;\t|"
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(\r\n?|\n)', text, re.IGNORECASE):
        text, delimiters = text[declared.end() :], declared[1]
    headers = [
        (number, delimiter)
        for delimiter in delimiters
        for number, cells in enumerate(_records(file, text, delimiter, _TITLE_ROWS, strict=False), 1)
        if any(column_name(cell) in keys and not re.search(r"[,;\t|]", cell) for cell in cells)
    ]
    if not headers:
        raise RoomreelError(f"{file} has no column named 'input'. Start it with a row of names, as in: input,output")
    top, delimiter = min(headers, key=lambda header: header[0])
    header, *records = _records(file, text, delimiter, None, strict=True)[top - 1 :]
    columns = [column_name(cell) for cell in header]
    # A header comes again where two files were joined.
    filled = {n: cells for n, cells in enumerate(records, top + 1) if any(cells) and cells != header}
    if len(filled) > MOST_ROWS:
        raise RoomreelError(f"{file} has {len(filled)} rows, over the limit of {MOST_ROWS}. Split it.")
    narrowest = min(map(len, filled.values()), default=0)
    for number, cells in filled.items():
        unnamed = any(cell and not column for column, cell in zip_longest(columns, cells))
        if unnamed or len(cells) > max(len(columns), narrowest):
            raise RoomreelError(
                f"{file}, row {number}, has a cell under no column's name. "
                f"Name the column, or put quotes round a value that holds {delimiter!r}."
            )
    rows = {n: {key: cell for key, cell in zip(columns, cells, strict=False) if cell} for n, cells in filled.items()}
    return Sheet(delimiter, list(filter(None, columns)), rows)


def sheet_bytes(rows: Iterable[Sequence[str]], delimiter: str) -> bytes:
    """An apostrophe keeps a cell from becoming a formula. Quotes do so too where another delimiter is assumed."""
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(
        [re.sub(r"(^|[,;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])", r"\1'", cell) for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig", "replace")


def _text(file: Path, note: Callable[[str], None]) -> str:
    way_out = "Save the list of homes as 'CSV UTF-8'."
    if file.stat().st_size > _MOST_BYTES:
        raise RoomreelError(f"{file} is over the limit of {_MOST_BYTES >> 20} MB. {way_out}")
    data, guessed = file.read_bytes(), False
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text, guessed = data.decode("cp1252", "replace"), True
    if re.search("[\0\N{REPLACEMENT CHARACTER}]", text):
        raise RoomreelError(f"{file} is a workbook, or text in an encoding that cannot be told. {way_out}")
    if guessed:
        note(f"{file} is not UTF-8, and is read as Windows-1252")
    return text.rstrip("\x1a")


def _records(file: Path, text: str, delimiter: str, most: int | None, *, strict: bool) -> list[list[str]]:
    """Without `strict`, a quote that is never closed would swallow the rows after it."""
    records: list[list[str]] = []
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
        records.extend([cell.strip(_BLANK) for cell in cells] for cells in islice(reader, most))
    except (csv.Error, ValueError, TypeError) as error:
        raise RoomreelError(f"{file}, row {len(records) + 1}, is not CSV ({error}). Check its quotes.") from None
    return records
