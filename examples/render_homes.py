"""Make a film of each home in a list, with the Roomreel extension enabled in Blender's preferences.

    blender --background [TEMPLATE.blend] --python examples/render_homes.py -- homes.csv

The list has the columns `photos` and `project`, relative to itself. Any other column names a text, number or switch
among the scene's Roomreel settings, such as `preset` or `brand_headline`. Each home starts from TEMPLATE.blend, with
its resolution, brand kit and delivery formats, and is saved as tour.blend in its project. A home that fails does not
stop the others, but makes the exit status 1.
"""

import csv
import importlib
import sys
from pathlib import Path
from typing import Any

import bpy

SWITCHES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
READERS: dict[str, Any] = {"FLOAT": float, "INT": int, "BOOLEAN": lambda word: SWITCHES[word.strip().lower()]}


def find_api() -> Any:
    """An extension's module is named after the repository that it was installed into."""
    for addon in bpy.context.preferences.addons:
        if addon.module.endswith(".roomreel"):
            return importlib.import_module(f"{addon.module}.api")
    sys.exit("The Roomreel extension is not enabled. Install it in Blender's preferences first.")


def render_home(api: Any, row: dict[str, str], folder: Path, template: str) -> list[Path]:
    project = folder / row.pop("project")
    # An earlier run's file has whatever the artist has done to it since.
    if (saved := project / "tour.blend").exists() or template:
        bpy.ops.wm.open_mainfile(filepath=str(saved) if saved.exists() else template)
    else:
        bpy.ops.wm.read_homefile()
    settings = bpy.context.scene.roomreel
    settings.project, settings.source = str(project), str(folder / row.pop("photos"))
    for name, text in row.items():
        if text:
            described = settings.bl_rna.properties[name]
            read = READERS.get(described.type, str)
            setattr(settings, name, str(folder / text) if described.subtype.endswith("_PATH") else read(text))
    films: list[Path] = api.make_tour().result()
    bpy.ops.wm.save_as_mainfile(filepath=str(saved))
    return films


def main(listing: Path) -> int:
    api, template, failed = find_api(), bpy.data.filepath, 0
    with listing.open(encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        rows = list(reader := csv.DictReader(file, delimiter=delimiter))
        if not {"photos", "project"} <= set(reader.fieldnames or ()):
            sys.exit(f"{listing} needs the columns 'photos' and 'project' in its first line.")
    for number, row in enumerate(rows, 2):
        if not any(row.values()):
            continue
        try:
            print(f"Line {number}:", *render_home(api, row, listing.absolute().parent, template))
        except (api.TourError, api.BackendError, KeyError, TypeError, ValueError, RuntimeError) as error:
            print(
                f"Line {number} of {listing} failed: {error}{' is unknown' * isinstance(error, KeyError)}",
                file=sys.stderr,
            )
            failed += 1
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[-1])))
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"The list of homes cannot be read: {error}. Name a CSV file in UTF-8 after --.")
