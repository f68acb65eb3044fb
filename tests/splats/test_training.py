from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.special import expit

import oracle
from roomreel import pipeline
from roomreel.capture.masks import write_mask
from roomreel.cli.arguments import parse
from roomreel.core.cameras import Camera
from roomreel.core.errors import Cancelled
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.scene.cloud import Cloud
from roomreel.splats import gaussians as layout
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.floaters import Route
from roomreel.splats.formats.ply import read_ply
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.refine import refine
from roomreel.splats.schedule import Effort
from roomreel.splats.stage import train_splats

EFFORT = Effort(steps=600, seconds=600, longest_side=160, splats=6000, degree=1)


def train(project, effort=EFFORT, holdout=None, progress=SILENT):
    return train_splats(Project.open(project), effort, holdout, "cpu", progress)


def test_training_predicts_photos_that_it_never_saw(project):
    untrained = train(project, replace(EFFORT, steps=1), holdout=5).holdout
    summary = train(project, holdout=5)
    assert summary.holdout.psnr > max(untrained.psnr + 4, 24)
    assert summary.splats <= EFFORT.splats
    assert len(read_ply(project / summary.file)) == summary.splats
    for kind in ("render", "photo"):
        assert sorted(f.name for f in (project / "splats/holdout" / kind).iterdir()) == ["01.png", "06.png", "11.png"]


def test_held_out_photos_do_not_reach_the_splats(project):
    effort, scene = replace(EFFORT, steps=30), pipeline.read_scene(project)
    Cloud(scene.points, scene.points, scene.colours).write(project / "scene/dense.ply")
    train(project, effort, holdout=5)
    before = (project / "splats/scene.ply").read_bytes()
    write_image(project / "photos/06.jpg", 255 - read_image(project / "photos/06.jpg"))
    Cloud(scene.points, scene.points, 255 - scene.colours).write(project / "scene/dense.ply")
    assert train(project, effort, holdout=5).holdout.psnr < 30
    assert (project / "splats/scene.ply").read_bytes() == before


def test_a_cancelled_run_resumes_to_the_same_splats(project):
    effort, updates, notes = replace(EFFORT, steps=250), [], []
    train(project, effort)
    whole = (project / "splats/scene.ply").read_bytes()
    (project / "splats/scene.ply").unlink()
    with pytest.raises(Cancelled):
        train(project, effort, progress=Progress(updates.append, is_cancelled=lambda: len(updates) > 150))
    assert not (project / "splats/scene.ply").exists()
    train(project, effort, progress=Progress(on_note=notes.append))
    assert any(note.startswith("Resuming training at step 1") for note in notes)
    assert (project / "splats/scene.ply").read_bytes() == whole


def test_a_checkpoint_of_other_settings_or_a_damaged_one_is_not_used(project):
    updates, notes = [], []
    with pytest.raises(Cancelled):
        train(project, progress=Progress(updates.append, is_cancelled=lambda: len(updates) > 50))
    checkpoint = project / "cache/splats.safetensors"
    saved = checkpoint.read_bytes()
    assert train(project, replace(EFFORT, steps=5), progress=Progress(on_note=notes.append)).steps == 5
    checkpoint.write_bytes(saved[:1000])
    assert train(project, replace(EFFORT, steps=6), progress=Progress(on_note=notes.append)).steps == 6
    assert not any("Resuming" in note for note in notes)


def test_a_masked_person_who_stands_in_most_photos_leaves_no_ghost(project):
    views = pipeline.read_scene(project).views
    camera, clean, boxes = views[5].camera, read_image(views[5].file), {}
    for view in views[3:9]:
        x, y = view.camera.project(camera.unproject(np.array([[80.0, 48]]), np.array([2.8])))[0][0].astype(int)
        spoilt, boxes[view.name] = read_image(view.file).copy(), np.array([[x - 12, y - 22, x + 12, y + 22]])
        spoilt[y - 20 : y + 20, x - 10 : x + 10] = 255, 0, 255
        write_image(view.file, spoilt)

    def ghost():
        train(project)
        return np.abs(pipeline.preview(project, camera).astype(int) - clean)[30:66, 72:88].mean()

    assert ghost() > 50
    for name, box in boxes.items():
        write_mask(project / f"scene/masks/{name}.png", camera.size, box)
    assert ghost() < 20


def test_no_splat_grows_into_a_backdrop(project):
    for photo in (project / "photos").iterdir():
        write_image(photo, np.full((96, 160, 3), 200, np.uint8))
    train(project, replace(EFFORT, splats=600))
    assert np.exp(read_ply(project / "splats/scene.ply").rows[:, layout.LOG_SCALE]).max() < 0.8


def test_training_stops_at_a_wanted_quality_and_leaves_a_preview(project):
    summary = train(project, replace(EFFORT, steps=100_000, psnr=32))
    assert summary.steps < 2000
    assert 32 <= summary.psnr < 34
    photo, render = np.hsplit(read_image(project / "splats/preview.jpg").astype(int), 2)
    assert 0 < np.abs(photo - render).mean() < 15


def test_no_splat_is_much_finer_than_a_pixel(project):
    train(project)
    nearest_pixel = 1.0 / 110  # A metre away.
    assert (
        np.quantile(np.exp(read_ply(project / "splats/scene.ply").rows[:, layout.LOG_SCALE]), 0.01) > nearest_pixel / 2
    )


def test_floaters_on_the_tour_path_are_removed(project):
    pipeline.path(project)
    on_path = pipeline.read_path(project).world_from_camera[::20, :3, 3]
    Cloud(on_path, on_path, np.zeros(on_path.shape, np.uint8)).write(project / "scene/dense.ply")

    def nearest():
        return KDTree(read_ply(project / "splats/scene.ply").rows[:, layout.MEAN]).query(on_path)[0].min()

    train(project, replace(EFFORT, steps=1))
    assert nearest() < 0.05
    pipeline.splat(project, seconds=0.01, width=80, device="cpu")
    assert nearest() > 0.15


def test_a_splat_that_the_camera_passes_does_not_veil_the_picture_and_then_vanish():
    rasteriser, lens = CpuRasteriser(), np.array([60.0, 60, 48, 32])
    table = np.pad(
        Gaussians.from_points([[0.6, 0, 1]], np.full((1, 3), 255), 0.25).rows[None], [(0, 2), (0, 0), (0, 0)]
    )
    poses = np.tile(np.eye(4), (100, 1, 1))
    poses[:, 2, 3] = np.linspace(0.5, 1, 100)

    def largest_jump():
        film = [rasteriser.picture(table[0], Camera(pose, lens, (96, 64))).mean() for pose in poses]
        return np.abs(np.diff(film)).max()

    assert largest_jump() > 20
    table = Route(poses[:, :3, 3], np.ones(100)).clear(table, rasteriser)
    rasteriser.render(table[0], Camera(np.eye(4), lens, (96, 64)))
    rasteriser.adam(table, rasteriser.backward(np.zeros((4, 64, 96), np.float32)), np.zeros(16), 0.5, 1.0)
    assert largest_jump() < 1


def test_the_command_takes_a_quality_and_a_splat_budget(project):
    job, options, _ = parse(["splat", str(project), "--psnr", "20", "--budget", "500", "--device", "cpu"])
    summary = pipeline.JOBS[job](**options)
    assert summary.splats <= 500
    assert summary.psnr >= 20


def test_seconds_replace_the_presets_steps(project):
    assert pipeline.splat(project, preset="draft", seconds=0.3, width=80, device="cpu").seconds >= 0.3


@given(seed=st.integers(0, 10**6), target=st.integers(1, 400))
def test_refining_keeps_to_the_budget_and_drops_faint_splats(seed, target):
    rows, _ = oracle.random_scene(seed, 200, 1, (32, 32))
    table = np.stack([rows, 0 * rows, np.random.default_rng(seed).random(rows.shape, np.float32)])
    refined = refine(table, target, 0.0, CpuRasteriser())
    alive = (expit(rows[:, layout.LOGIT_OPACITY]) > 0.02).sum()
    assert refined.shape[1] == np.clip(target, alive, int(alive * 1.2))
    assert np.isfinite(refined).all()
    assert refined.flags.c_contiguous
