"""The homes of a CSV file or a folder, all checked before any is started."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from roomreel.batch.cells import read_cell
from roomreel.batch.home import Home
from roomreel.batch.sheet import MOST_ROWS, read_sheet
from roomreel.capture.listing import VIDEO_SUFFIXES, list_source, natural_key
from roomreel.core.errors import RoomreelError
from roomreel.core.files import first_fault
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST

_ALIASES = {
    **{"source": "input", "project": "output", "narration": "narrate", "match_color": "match_colour"},
    **{"shape": "shapes", "cut": "cuts", "in_betweens": "inbetweens"},
}
_NOTES = ("note", "notes", "comment", "comments", "remarks")
_FAULTS_SHOWN = 30


@dataclass(frozen=True)
class Plan:
    homes: dict[int, Home]
    """By row."""
    results: Path
    delimiter: str


def read_plan(source: Path, output: Path | None, settings: Mapping[str, Any], progress: Progress) -> Plan:
    """`settings` fill the empty cells. Raises one `RoomreelError` that names every faulty row."""
    if not source.exists():
        raise RoomreelError(f"{source} does not exist. Name a CSV file, or a folder that has a folder for each home.")
    source, output, delimiter = source.resolve(), output and output.resolve(), ","
    films = output or source.with_name(f"{_name(source)}-films")
    rows: Mapping[int, Mapping[str, str | Path]]
    if source.is_dir():
        rows = {n: {"input": home} for n, home in enumerate(_homes_in(source, films, progress), 1)}
    else:
        sheet = read_sheet(source, ("input", "source"), progress.note)
        columns, delimiter = _columns(source, sheet.columns), sheet.delimiter
        kept = {n: {columns[k]: cell for k, cell in row.items() if k in columns} for n, row in sheet.rows.items()}
        rows = {n: row for n, row in kept.items() if row}
    if not rows:
        raise RoomreelError(f"{source} names no home. Give each a row, or a folder or video of its own.")

    homes, faults = dict[int, Home](), dict[int, str]()
    for number in progress.track("Checking the homes", rows, len(rows)):
        try:
            homes[number] = _home(rows[number], settings, source.parent, output or source.parent, films)
            homes[number].check()
        except (RoomreelError, OSError) as fault:
            faults[number] = str(fault)
    if faults := _clashes(homes) | faults:
        lines = [f"Row {number}: {faults[number]}" for number in sorted(faults)[:_FAULTS_SHOWN]]
        summary = f"{source} has {len(faults)} faulty row(s), so nothing was started. Mend or remove them."
        raise RoomreelError("\n  ".join([summary, *lines]))
    return Plan(homes, (output or source.parent) / f"{_name(source)}-results.csv", delimiter)


def _name(path: Path) -> str:
    return path.stem if path.is_file() else path.name or "homes"


def _homes_in(folder: Path, films: Path, progress: Progress) -> list[Path]:
    homes = []
    for path in sorted(folder.glob("[!.@]*"), key=natural_key):
        if path.name == "__MACOSX" or films.is_relative_to(path) or (films == folder and (path / MANIFEST).exists()):
            continue
        if path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES:
            homes.append(path)
    if len(homes) > MOST_ROWS:
        raise RoomreelError(f"{folder} has {len(homes)} homes, over the limit of {MOST_ROWS}. Split it.")
    for path in homes.copy():
        try:
            list_source(path, for_scene=False)
        except RoomreelError as cause:
            if "holds no photos" in str(cause):
                progress.note(f"Passed over {path}, which holds no photos or videos")
                homes.remove(path)
    return homes


def _columns(file: Path, names: list[str]) -> dict[str, str]:
    """The field of each column that is not the user's own. A mistyped one must not be passed over."""
    fields = {name: _ALIASES.get(name, name) for name in names if not (name in _NOTES or name.startswith("#"))}
    for name, field in fields.items():
        if field not in Home.model_fields:
            hint = "".join(f"Did you mean '{near}'? " for near in get_close_matches(name, Home.model_fields, 1, 0.7))
            raise RoomreelError(
                f"{file} has the unknown column '{name}'. {hint}Start its name with # if it is for your own use."
            )
    for field, count in Counter(fields[name] for name in names if name in fields).items():
        if count > 1:
            raise RoomreelError(f"{file} has {count} columns for '{field}'. Keep one.")
    return fields


def _home(row: Mapping[str, str | Path], settings: Mapping[str, Any], inputs: Path, outputs: Path, films: Path) -> Home:
    if "input" not in row:
        raise RoomreelError("It has no input.")
    values = dict(settings)
    for column, cell in row.items():
        field, folder = Home.model_fields[column], outputs if column == "output" else inputs
        try:
            values[column] = cell if isinstance(cell, Path) else read_cell(column, field, cell, folder)
        except ValueError as fault:
            raise RoomreelError(f"'{cell!s:.80}' under {column}: {fault}.") from None
    try:
        home = Home.model_validate({"output": films / _name(values["input"])} | values)
    except ValidationError as error:
        cell = row.get(str(error.errors()[0]["loc"][0]), "")
        raise RoomreelError((f"'{cell!s:.80}' under " if cell else "") + f"{first_fault(error)}.") from None
    return home.model_copy(update={key: path.absolute() for key, path in home if isinstance(path, Path)})


def _clashes(homes: Mapping[int, Home]) -> dict[int, str]:
    """Case does not tell outputs apart, as it does not on most shared storage."""
    places = {number: Path(str(home.output.resolve()).casefold()) for number, home in homes.items()}
    first = {place: number for number, place in reversed(places.items())}
    return {
        number: f"Its output {homes[number].output} is, or lies in, that of row {other}. Give it one of its own."
        for number, place in places.items()
        for folder in (place, *place.parents)
        if (other := first.get(folder, number)) != number
    }
