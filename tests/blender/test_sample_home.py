"""The sample home in Blender agrees with its exported geometry and poses."""

import json

import bpy
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from sample_home.__main__ import main
from sample_home.boxes import Box, ray_hits
from sample_home.cycles.meshes import add_meshes
from sample_home.cycles.studio import photograph
from sample_home.models.finishes import MATTE
from sample_home.models.props import ball
from sample_home.models.shapes import Sketch

TRIM = 0.045  # metres by which skirting, cornices and frames stand proud of the boxes


@pytest.fixture
def folder(tmp_path):
    """One tiny photo of the embedded home, whose scene stays loaded."""
    main(["-o", str(tmp_path), "--size", "192x108", "--samples", "1", "--limit", "1"])
    return tmp_path


def read_poses(folder):
    return [(row[1:4], Rotation.from_quat(row[4:])) for row in np.loadtxt(folder / "poses.txt")]


def test_meshes_agree_with_the_exported_solids(folder):
    solids = json.loads((folder / "home.json").read_text())["solids"]
    boxes = [Box.around([solid["min"], solid["max"]]) for solid in solids]
    graph, rng = bpy.context.evaluated_depsgraph_get(), np.random.default_rng(0)
    errors = []
    for eye, _ in read_poses(folder)[::3]:
        rays = Rotation.from_quat(rng.normal(size=(40, 4))).apply([1, 0, 0])
        earliest = ray_hits(eye, rays, [box.grown(TRIM, TRIM, TRIM) for box in boxes]).min(axis=1)
        for ray, bound, hits in zip(rays, earliest, ray_hits(eye, rays, boxes), strict=True):
            found, point, *_ = bpy.context.scene.ray_cast(graph, eye, ray)
            distance = np.linalg.norm(np.array(point) - eye) if found else np.inf
            assert distance >= bound
            if solids[hits.argmin()]["kind"] in ("wall", "floor", "ceiling"):
                errors.append(distance - hits.min())
    assert max(errors) < 1e-3
    assert np.mean(np.abs(errors) < 1e-3) > 0.75  # the rest meet trim and tiles


def test_a_marker_appears_where_the_exported_pose_and_camera_put_it(folder):
    camera = json.loads((folder / "home.json").read_text())["camera"]
    eye, rotation = read_poses(folder)[0]
    x, y, z = in_camera = (0.35, -0.18, 0.6)
    sketch = Sketch(np.random.default_rng(0))
    ball(sketch.at(*(eye + rotation.apply(in_camera) - (0, 0, 0.025))), 0.025, MATTE.tinted("#ff00ff"))
    add_meshes("marker", sketch.patches, ambient=1)
    bpy.context.scene.cycles.samples = 8
    pose = np.vstack([np.c_[rotation.as_matrix(), eye], [0, 0, 0, 1]])
    pixels = np.asarray(photograph(pose), dtype=float)

    marker = pixels[..., ::2].min(axis=-1) - pixels[..., 1] > 80
    row, column = np.argwhere(marker).mean(axis=0) + 0.5
    expected = (camera["cx"] + camera["fx"] * x / z, camera["cy"] + camera["fy"] * y / z)
    assert (column, row) == pytest.approx(expected, abs=0.5)
    with Image.open(folder / "photos" / "0001.jpg") as saved:
        assert np.corrcoef(np.asarray(saved)[~marker].ravel(), pixels[~marker].ravel())[0, 1] > 0.9
