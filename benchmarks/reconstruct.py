"""Reconstructs each scene with Roomreel and with pycolmap's defaults, and prints photos placed, time and error.

python -m benchmarks.reconstruct [DATA] [--blank HOME] [--only NAME ...]

DATA holds `scenes/{studio,office,lounge,sacre-coeur}/images`. HOME is the output of
`python -m sample_home --blank-walls`. The sample home needs neither.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import roomreel
from benchmarks.reconstruct_truth import Fit, geometry_shares, true_positions
from roomreel.core.arrays import Floats
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.scene.model import Scene
from roomreel.scene.space import FreeSpace
from roomreel.scene.stage import reconstruct

import pycolmap  # isort: skip  It must load after roomreel.

MAX_EXHAUSTIVE = 60
"""Beyond this many photos, matching every pair takes longer than a whole sequential route."""


@dataclass(frozen=True)
class Case:
    photos: Path
    poses: Path | None = None
    every: int = 1


def cases(data: Path | None, blank: Path | None) -> dict[str, Case]:
    homes = {"sample": Path(roomreel.__file__).with_name("sample"), "blank": blank}
    found = {name: Case(home / "photos", home / "poses.txt") for name, home in homes.items() if home}
    if data:
        found |= {name: Case(data / "scenes" / name / "images") for name in ("studio", "office", "sacre-coeur")}
        found["lounge"] = Case(data / "scenes/lounge/images", data / "scenes/lounge/true_poses.txt")
        found["office-4th"] = Case(found["office"].photos, every=4)
    return found


def fit_to(truth: dict[str, Floats], found: dict[str, Floats]) -> Fit:
    return Fit.of(np.array(list(found.values())), np.array([truth[name] for name in found]))


def ours(photos: Path, work: Path, case: Case, truth: dict[str, Floats]) -> str:
    began = time.perf_counter()
    summary = reconstruct(photos, work / "project", photo_size=1920, progress=SILENT)
    row = f"{summary.parts[0].photos} | {time.perf_counter() - began:.1f} |"
    if truth:
        project = Project.open(work / "project")
        scene = Scene.from_project(project)
        fit = fit_to(truth, {view.name: view.camera.position for view in scene.views if view.part == 0})
        row += f" {100 * fit.rms:.1f} cm, up {fit.tilt:.1f}°, scale {fit.scale_error:+.1%}"
        if (home := case.photos.with_name("home.json")).exists():
            on_solids, truly_free = geometry_shares(scene, FreeSpace.from_project(project), fit, home)
            row += f", dense points right {on_solids:.1%}, free space right {truly_free:.1%}"
    return f"Roomreel | {row}"


def defaults(photos: Path, work: Path, count: int, truth: dict[str, Floats]) -> Iterator[str]:
    """Routes share their features and matches, and each is charged for them in full."""
    began = time.perf_counter()
    pycolmap.extract_features(work / "features.db", photos)
    extracting = time.perf_counter() - began
    for matcher in ("sequential", "exhaustive")[: 1 + (count <= MAX_EXHAUSTIVE)]:
        database, began = shutil.copy(work / "features.db", work / f"{matcher}.db"), time.perf_counter()
        getattr(pycolmap, f"match_{matcher}")(database)
        before_mapping = extracting + time.perf_counter() - began
        for mapper in ("incremental", "global"):
            began = time.perf_counter()
            models = getattr(pycolmap, f"{mapper}_mapping")(database, photos, tempfile.mkdtemp(dir=work)).values()
            seconds = before_mapping + time.perf_counter() - began
            model = max(models, key=lambda model: model.num_reg_images(), default=pycolmap.Reconstruction())
            found = {image.name: image.projection_center() for image in map(model.image, model.reg_image_ids())}
            error = f" {100 * fit_to(truth, found).rms:.1f} cm" if truth and len(found) > 2 else ""
            yield f"{matcher}, {mapper} | {len(found)} | {seconds:.1f} |{error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--blank", type=Path)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    known = cases(arguments.data, arguments.blank)
    if unknown := set(arguments.only or ()) - known.keys():
        parser.error(f"no scene is called {min(unknown)}; there are {', '.join(known)}")
    print("| Scene | Route | In one model | Seconds | Error |\n|---|---|---|---|---|")
    for name in arguments.only or known:
        with tempfile.TemporaryDirectory() as folder:
            case, work, photos = known[name], Path(folder), Path(folder, "images")
            photos.mkdir()
            files = [shutil.copy(file, photos) for file in sorted(case.photos.glob("*.jpg"))[:: case.every]]
            truth = true_positions(case.photos, case.poses) if case.poses else {}
            print(f"| {name} ({len(files)}) | {ours(photos, work, case, truth)} |", flush=True)
            for row in defaults(photos, work, len(files), truth):
                print(f"| | {row} |", flush=True)


if __name__ == "__main__":
    main()
