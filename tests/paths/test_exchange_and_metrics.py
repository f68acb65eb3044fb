import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image
from roomreel.paths.metrics import frame_metrics, shape_metrics


def test_a_pose_text_file_goes_out_and_comes_back(project, tmp_path):
    pipeline.path(project, seconds=2, fps=25)
    pipeline.export_path(project, tmp_path / "a.txt")
    pipeline.import_path(project, tmp_path / "a.txt", name="again", fps=25)
    first, second = (pipeline.read_path(project, name) for name in ("tour", "again"))
    np.testing.assert_allclose(second.world_from_camera, first.unshifted_poses(), atol=1e-5)
    assert np.degrees(np.arcsin(second.world_from_camera[:, 2, 2])) == pytest.approx(-5, abs=1)  # As the photos look.


def test_a_nerfstudio_path_keeps_what_is_in_the_middle_of_the_picture(project, tmp_path):
    pipeline.path(project, seconds=2, fps=25, size=(640, 360))
    pipeline.export_path(project, tmp_path / "a.json")
    pipeline.import_path(project, tmp_path / "a.json", name="again")
    first, second = (pipeline.read_path(project, name) for name in ("tour", "again"))
    assert (second.fps, second.size, len(second)) == (25, (640, 360), 50)
    np.testing.assert_allclose(second.lens[:, :2], first.lens[:, :2])
    middle = np.array([[320.0, 180]])
    for ours, theirs in zip(first.cameras(), second.cameras(), strict=True):
        np.testing.assert_allclose(theirs.project(ours.unproject(middle, np.ones(1)))[0], middle, atol=1e-3)


@pytest.mark.parametrize("matrix", [np.eye(4).ravel().tolist(), np.eye(4).tolist()])
def test_nerfstudios_camera_looks_down_minus_z_with_a_vertical_field_of_view(project, tmp_path, matrix):
    cameras = [{"camera_to_world": matrix, "fov": 90, "aspect": 1}] * 48
    saved = {"keyframes": [{"matrix": "[1]"}], "camera_path": cameras, "render_width": 200, "render_height": 100}
    (file := tmp_path / "a.JSON").write_text(json.dumps(saved))
    with pytest.raises(RoomreelError, match=r"a\.JSON.*seconds"):
        pipeline.import_path(project, file)
    file.write_text(json.dumps(saved | {"seconds": 2}))
    assert pipeline.import_path(project, file).fps == 24
    pixel, _ = pipeline.read_path(project).cameras()[0].project(np.array([[1.0, 1, -1]]))
    np.testing.assert_allclose(pixel, [[150, 0]], atol=1e-6)


def test_an_export_never_replaces_the_projects_own_files(project):
    pipeline.path(project, seconds=1)
    for name in ("tour.json", "paths/tour.json", "project.json"):
        with pytest.raises(RoomreelError, match="somewhere else"):
            pipeline.export_path(project, project / name)
        with pytest.raises(RoomreelError, match="somewhere else"):
            pipeline.keyframes(project / "keys.txt", project / name)


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 4))
def test_curve_distances_agree_with_trying_every_coupling(seed, m, n):
    rng = np.random.default_rng(seed)
    gaps = cdist(a := rng.normal(size=(m, 3)), b := rng.normal(size=(n, 3)))

    def couplings(i, j):
        if i == j == 0:
            return [[gaps[0, 0]]]
        before = [(p, q) for p, q in ((i - 1, j), (i, j - 1), (i - 1, j - 1)) if min(p, q) >= 0]
        return [[*way, gaps[i, j]] for p, q in before for way in couplings(p, q)]

    ways = couplings(m - 1, n - 1)
    assert shape_metrics(a, b) == pytest.approx(
        {
            "dtw": min(map(sum, ways)) / n,
            "frechet": min(map(max, ways)),
            "hausdorff": max(gaps.min(0).max(), gaps.min(1).max()),
            "chamfer": (gaps.min(0).mean() + gaps.min(1).mean()) / 2,
        }
    )


def test_frame_metrics_by_hand():
    found = frame_metrics(np.array([0.2, 0.6, 0.8, 2.0]), np.array([0, 0, np.pi, np.pi]))
    assert list(found.values()) == pytest.approx([25, 50, 75, 1.26, 0.9, np.sqrt(0.5), np.pi / 2, 50])


def test_an_evaluation_writes_its_figures_plots_and_picture_scores(project, tmp_path):
    pipeline.path(project, seconds=8)
    pipeline.export_path(project, tmp_path / "walks" / "a.txt")
    result = pipeline.eval_path(tmp_path / "walks", tmp_path / "out", project=project)
    rows = {(row.every, row.method): row.metrics for row in result.rows}
    assert len(rows) == len(json.loads((tmp_path / "out/metrics.json").read_text())["rows"]) == 12
    assert rows[5, "linear"]["psnr"] > rows[15, "linear"]["psnr"]
    assert rows[5, "linear"]["mse"] < rows[15, "linear"]["mse"]
    assert all(read_image(tmp_path / "out" / name).std() > 5 for name in ("from-above.png", "recall.png"))
