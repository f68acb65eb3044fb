from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import oracle
from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import NoSummary, Project


class Runs(BaseModel):
    count: int


def test_a_stage_runs_again_only_when_its_inputs_settings_or_outputs_change(tmp_path):
    runs = []

    def run(root, setting=1):
        def work(key):
            runs.append(key)
            (root / "out").write_text("made")
            return Runs(count=len(runs))

        files = {"inputs": [root / "in"], "outputs": [root / "out"]}
        return Project.open(root).run_stage("s", work, Runs, settings={"a": setting}, **files, progress=SILENT).count

    root = Project.create(tmp_path / "a").root
    (root / "in").mkdir()
    (root / "in" / "x").write_text("1")
    assert [run(root), run(root)] == [1, 1]
    (root / "in" / ".DS_Store").write_text("")
    root = root.rename(tmp_path / "moved")
    assert [run(root), run(root, 2)] == [1, 2]
    (root / "in" / "x").write_text("2")
    assert run(root, 2) == 3
    (root / "out").unlink()
    assert run(root, 2) == 4
    assert not list(root.glob("*edited*"))


def test_a_skipped_stage_is_routine_for_a_caller_who_keeps_that_apart(tmp_path):
    notes, log, project = [], [], Project.create(tmp_path)
    for progress in (SILENT, Progress(on_note=notes.append, on_routine=log.append), Progress(on_note=notes.append)):
        project.run_stage("s", lambda _: NoSummary(), NoSummary, settings={}, inputs=[], outputs=[], progress=progress)
    assert len(notes) == len(log) == 1


def test_a_folder_with_the_users_own_photos_does_not_become_a_project(tmp_path):
    (tmp_path / "photos").mkdir()
    with pytest.raises(RoomreelError, match="would overwrite its 'photos'"):
        Project.create(tmp_path)


def test_a_second_job_is_turned_away(project):
    with Project.open(project).exclusive(), ThreadPoolExecutor() as pool:
        assert "Another job" in str(pool.submit(pipeline.splat, project).exception())


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (file := tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(file) as draft:
        draft.write_text("ne")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@given(st.integers(0, 10**6), st.tuples(st.integers(16, 4000), st.integers(16, 4000)))
def test_reframing_is_a_centred_crop_and_unprojecting_undoes_projecting(seed, size):
    _, camera = oracle.random_scene(seed, 1, 0, (640, 480))
    corners, depths = np.array([[0, 0], size], float), np.array([1.0, 2.0])
    pixels, found = camera.project(camera.reframed(size).unproject(corners, depths))
    np.testing.assert_allclose(found, depths)
    np.testing.assert_allclose(pixels.mean(0), [320, 240])
    assert pixels[0].min() == pytest.approx(0, abs=1e-6)
    assert np.divide(*(pixels[1] - pixels[0])) == pytest.approx(size[0] / size[1])


@pytest.mark.parametrize("named", ["films", "films/elm/project.json", "films/elm/photos"])
def test_a_place_beside_a_project_points_to_it(tmp_path, named):
    Project.create(tmp_path / "films/elm")
    with pytest.raises(RoomreelError, match=r"such as .*elm\.$"):
        Project.open(tmp_path / named)
