"""Times the Blender add-on: a large import, how long it holds the interface, and the live preview.

    python -m benchmarks.blender PROJECT [--peer FOLDER] [--python PYTHON_WITH_BPY]

PROJECT is a trained project, such as the demo's; it is copied. FOLDER is a checkout of the Photogrammetry Importer.
"""

import roomreel  # isort: skip  # noqa: F401  It must load before pycolmap.

import argparse
import shutil
import struct
import tempfile
from pathlib import Path

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from benchmarks.bpy_process import lines_from
from buildtools.environments import interpreter
from roomreel.core.images import write_image
from roomreel.core.project import Project

POINTS, CAMERAS = 1_000_000, 500


def write_large_project(folder: Path) -> None:
    """A COLMAP model in which two cameras see each point, with a small photo for each camera."""
    project, model, rng = Project.create(folder), pycolmap.Reconstruction(), np.random.default_rng(0)
    lens = [110.0, 110.0, 80.0, 48.0]
    model.add_camera_with_trivial_rig(pycolmap.Camera(camera_id=1, model="PINHOLE", width=160, height=96, params=lens))
    seen = 2 * POINTS // CAMERAS
    for number in range(1, CAMERAS + 1):
        image = pycolmap.Image(name=f"{number:04d}.jpg", keypoints=rng.uniform(0, 96, (seen, 2)), camera_id=1)
        image.image_id, turn = number, pycolmap.Rotation3d(Rotation.random(rng=rng).as_quat())
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(turn, rng.uniform(-5, 5, 3)))
        write_image(project.photos / image.name, np.full((96, 160, 3), 128, np.uint8))
    project.sparse.mkdir(parents=True)
    model.write(project.sparse)
    # Adding a million points through pycolmap would take most of the benchmark's time.
    fields = [("id", "<u8"), ("xyz", "<f8", 3), ("rgb", "u1", 3), ("error", "<f8"), ("n", "<u8"), ("track", "<u4", 4)]
    points, index = np.zeros(POINTS, fields), np.arange(POINTS)
    points["id"], points["n"], points["xyz"] = index + 1, 2, rng.uniform(-5, 5, (POINTS, 3))
    points["rgb"] = rng.integers(0, 256, (POINTS, 3))
    points["track"] = np.column_stack([1 + index // seen, index % seen, 1 + (POINTS + index) // seen, index % seen])
    (project.sparse / "points3D.bin").write_bytes(struct.pack("<Q", POINTS) + points.tobytes())
    images, start = bytearray((project.sparse / "images.bin").read_bytes()), 8
    for number in range(CAMERAS):
        start += 64 + len("0000.jpg\0") + 8
        np.frombuffer(images, "<u8", 3 * seen, start)[2::3] = 1 + (number * seen + np.arange(seen)) % POINTS
        start += 24 * seen
    (project.sparse / "images.bin").write_bytes(images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--python", type=Path, default=interpreter(".venv-bpy4"))
    parser.add_argument("--only", choices=["import", "preview", "jobs"], action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_large_project(folder / "large")
        kept = shutil.ignore_patterns("shots", "cache", "edit", "delivery", "narration", "tour*", "storyboard.json")
        shutil.copytree(arguments.project, folder / "home", ignore=kept)
        job = [folder, arguments.peer, arguments.only]
        for line in lines_from(arguments.python, "benchmarks.blender_side", job, ROOMREEL_ROOM_MODEL=""):
            print(line, flush=True)


if __name__ == "__main__":
    main()
