"""The homes of a CSV file or a folder, all checked before any is started."""

import os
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
from roomreel.capture import photos
from roomreel.capture.listing import VIDEO_SUFFIXES, list_source, natural_key
from roomreel.core.errors import RoomreelError
from roomreel.core.files import first_fault
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST

_ALIASES = {
    **{"source": "input", "project": "output", "narration": "narrate", "match_color": "match_colour"},
    **{"shape": "shapes", "cut": "cuts", "in_betweens": "inbetweens"},
    **{"title": "headline", "subtitle": "subline", "length": "seconds", "duration": "seconds"},
}
_LIKELY = {"address": "subline", "logo": "brand", "agent": "brand", "folder": "input", "photos": "input"}
"""Too uncertain to be taken as aliases."""
_NOTES = ("note", "notes", "comment", "comments", "remarks")
_FAULTS_SHOWN = 30


@dataclass(frozen=True)
class Plan:
    homes: dict[int, Home]
    """By row."""
    results: Path
    delimiter: str
    notes: dict[int, dict[str, str]]
    """The cells of the user's own columns, by row and column."""
    passed_over: list[Path]
    """In a folder of homes, the folders that hold nothing to show."""


def read_plan(source: Path, output: Path | None, settings: Mapping[str, Any], progress: Progress) -> Plan:
    """`settings` fill the empty cells. Raises one `RoomreelError` that names every faulty row."""
    if not source.exists():
        raise RoomreelError(f"{source} does not exist. Name a CSV file, or a folder that has a folder for each home.")
    settings, wrong = _values(settings, Path(), Path())
    if wrong:
        raise RoomreelError(f"The settings for all homes are faulty. {' '.join(wrong)}")
    source, output, delimiter = source.resolve(), output and output.resolve(), ","
    films = output or source.with_name(f"{_name(source)}-films")
    rows: Mapping[int, Mapping[str, str | Path]]
    notes, passed_over = dict[int, dict[str, str]](), list[Path]()
    if source.is_dir():
        found, passed_over = _homes_in(source, films, progress)
        rows = {n: {"input": home} for n, home in enumerate(found, 1)}
    else:
        sheet = read_sheet(source, ("input", "source"), progress.note)
        columns, delimiter = _columns(source, sheet.columns), sheet.delimiter
        kept = {n: {columns[k]: cell for k, cell in row.items() if k in columns} for n, row in sheet.rows.items()}
        rows = {n: row for n, row in kept.items() if row}
        notes = {n: {k: sheet.rows[n].get(k, "") for k in sheet.columns if k not in columns} for n in rows}
    if not rows:
        raise RoomreelError(f"{source} names no home. Give each a row, or a folder or video of its own.")

    homes, faults = dict[int, Home](), dict[int, list[str]]()
    for number in progress.track("Checking the homes", rows, len(rows)):
        home, faults[number] = _home(rows[number], settings, source.parent, output or source.parent, films)
        if home:
            homes[number] = home
            faults[number] += home.faults()
    for number, clash in _clashes(homes).items():
        faults[number].append(clash)
    if faults := {number: own for number, own in faults.items() if own}:
        lines = [f"Row {number}: {fault}" for number in list(faults)[:_FAULTS_SHOWN] for fault in faults[number]]
        summary = f"{source} has {len(faults)} faulty row(s), so nothing was started. Mend or remove them."
        raise RoomreelError("\n  ".join([summary, *lines]))
    return Plan(homes, (output or source.parent) / f"{_name(source)}-results.csv", delimiter, notes, passed_over)


def _name(path: Path) -> str:
    return path.stem if os.path.isfile(path) else path.name or "homes"  # noqa: PTH113  This never raises.


def _homes_in(folder: Path, films: Path, progress: Progress) -> tuple[list[Path], list[Path]]:
    """And the folders that are none."""
    homes, others = [], []
    for path in sorted(folder.glob("[!.@]*"), key=natural_key):
        if path.name == "__MACOSX" or films.is_relative_to(path) or (films == folder and (path / MANIFEST).exists()):
            continue
        if path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES:
            homes.append(path)
        elif path.suffix.lower() in photos.SUFFIXES:
            progress.note(f"{path} belongs to no home. If {folder.name} is one home, use 'roomreel tour' on it")
    if len(homes) > MOST_ROWS:
        raise RoomreelError(f"{folder} has {len(homes)} homes, over the limit of {MOST_ROWS}. Split it.")
    for path in homes.copy():
        try:
            list_source(path, for_scene=False)
        except RoomreelError as cause:
            if "holds no photos" in str(cause):
                why = "is a project" if (path / MANIFEST).exists() else "holds no photos or videos"
                progress.note(f"Passed over {path}, which {why}")
                homes.remove(path)
                others.append(path)
    return homes, others


def _columns(file: Path, names: list[str]) -> dict[str, str]:
    """The field of each column that is not the user's own. A mistyped one must not be passed over."""
    fields = {name: _ALIASES.get(name, name) for name in names if not (name in _NOTES or name.startswith("#"))}
    faults = []
    for name in (name for name, field in fields.items() if field not in Home.model_fields):
        near = [_LIKELY[name]] if name in _LIKELY else get_close_matches(name, Home.model_fields, 1, 0.7)
        hint = "".join(f"Did you mean '{one}'? " for one in near)
        faults.append(f"The column '{name}' is unknown. {hint}Start its name with # if it is for your own use.")
    counts = Counter(fields[name] for name in names if name in fields)
    faults += [f"There are {count} columns for '{field}'. Keep one." for field, count in counts.items() if count > 1]
    if faults:
        raise RoomreelError("\n  ".join([f"{file} has a faulty header, so nothing was started.", *faults]))
    return fields


def _home(
    row: Mapping[str, str | Path], settings: Mapping[str, Any], inputs: Path, outputs: Path, films: Path
) -> tuple[Home | None, list[str]]:
    """Without its faulty cells, so that the others can still be checked, and what is wrong with those."""
    values, faults = _values(row, inputs, outputs)
    if "input" not in values:
        return None, faults + ["It has no input."] * ("input" not in row)
    home = Home.model_validate({"output": films / _name(values["input"]), **settings, **values})
    return home.model_copy(update={key: path.absolute() for key, path in home if isinstance(path, Path)}), faults


def _values(cells: Mapping[str, Any], inputs: Path, outputs: Path) -> tuple[dict[str, Any], list[str]]:
    """Those that are valid, with text read as a cell is, and the faults of the others."""
    values, faults = {}, []
    for column, cell in cells.items():
        try:
            if not (field := Home.model_fields.get(column)):
                raise ValueError("there is no such column")
            folder = outputs if column == "output" else inputs
            value = read_cell(column, field, cell, folder) if isinstance(cell, str) else cell
            Home.model_validate({"input": inputs, "output": outputs, column: value})
            values[column] = value
        except ValueError as fault:
            cause = first_fault(fault).partition(": ")[2] if isinstance(fault, ValidationError) else fault
            faults.append(f"'{cell!s:.80}' under {column}: {cause}.")
    return values, faults


def _clashes(homes: Mapping[int, Home]) -> dict[int, str]:
    """Case does not tell outputs apart, as it does not on most shared storage."""
    places = {number: Path(os.path.realpath(home.output).casefold()) for number, home in homes.items()}
    first = {place: number for number, place in reversed(places.items())}
    return {
        number: f"Its output {homes[number].output} is, or lies in, that of row {other}. Give it one of its own."
        for number, place in places.items()
        for folder in (place, *place.parents)
        if (other := first.get(folder, number)) != number
    }
