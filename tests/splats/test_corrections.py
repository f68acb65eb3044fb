"""Exposure, poses and blank walls: what training does about faults in the photos."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomreel import pipeline
from roomreel.core.cameras import Camera
from roomreel.core.files import read_document, write_document
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.splats.blanks import flatten_blanks
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.exposure import Exposure, Meter
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.gains import measure_gains
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.schedule import Effort
from roomreel.splats.stage import train_splats
from roomreel.splats.train import Trainer

EFFORT = Effort(steps=600, seconds=600, longest_side=160, splats=6000, degree=0)
DRIFT = np.linspace(-0.35, 0.2, 12)[:, None] * [1, 0.8, 0.6]


def expose(project, gains):
    for view, gain in zip(pipeline.read_scene(project).views, gains, strict=True):
        write_image(view.file, (read_image(view.file) * np.exp(gain)).clip(0, 255).round().astype(np.uint8))


def walk(count):
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, 0, 3] = np.linspace(0, 6, count)
    return [Camera(pose, np.ones(4), (2, 2)) for pose in poses]


def test_gains_are_measured_from_the_points(project):
    gains = np.random.default_rng(0).uniform(-0.5, 0.1, (12, 3))
    expose(project, gains)
    scene = pipeline.read_scene(project)
    found = measure_gains(scene, [read_image(view.file) for view in scene.views])
    np.testing.assert_allclose(found, gains - gains.mean(axis=0), atol=0.04)


def test_steady_photos_give_splats_that_stand_alone(project):
    train_splats(Project.open(project), replace(EFFORT, steps=20), None, "cpu", SILENT)
    camera, rows = pipeline.read_scene(project).views[0].camera, read_ply(project / "splats/scene.ply").rows
    np.testing.assert_array_equal(pipeline.preview(project, camera), CpuRasteriser().picture(rows, camera))


def test_the_film_follows_a_changing_exposure(project):
    expose(project, DRIFT)
    views, file = pipeline.read_scene(project).views, project / "splats/scene.ply"
    train_splats(Project.open(project), EFFORT, 5, "cpu", SILENT)

    def brightness():
        return np.array(
            [pipeline.preview(project, view.camera).mean() / read_image(view.file).mean() for view in views]
        )

    np.testing.assert_allclose(brightness()[1:], 1, atol=0.03)
    held = read_image(project / "splats/holdout/render/06.png")
    np.testing.assert_array_equal(held, pipeline.preview(project, views[5].camera))

    rows = read_ply(file).rows
    write_ply(file, Gaussians(rows[1:][::-1]))  # As another tool would save it, after some cleaning.
    np.testing.assert_allclose(brightness()[1:], 1, atol=0.03)

    record = project / "splats/exposure.json"
    write_document(record, read_document(record, Exposure).model_copy(update={"follow": 0.0}))
    assert brightness()[1] > 1.1 and brightness()[-1] < 0.9

    rows[:, 0] += 0.01
    write_ply(file, Gaussians(rows))  # Other splats altogether.
    camera = views[1].camera
    np.testing.assert_array_equal(pipeline.preview(project, camera), CpuRasteriser().picture(rows, camera))


@given(seed=st.integers(0, 10**6))
def test_exposure_that_jumps_from_photo_to_photo_does_not_flicker_in_the_film(seed):
    gains = np.random.default_rng(seed).normal(0, 0.3, (80, 3))
    splats = Gaussians(np.zeros((1, 16), np.float32))
    meter = Meter(Exposure.fit(walk(80), gains - gains.mean(axis=0), np.ones(8), 3.0, splats))
    film = np.log([meter.tone(camera)[:3] for camera in walk(360)])  # Half a metre a second.
    assert np.abs(np.diff(film, axis=0)).max() < 0.01


def test_a_wrong_pose_is_mended_and_right_ones_stay(small_project):
    scene = pipeline.read_scene(small_project)
    pose = scene.views[5].camera.world_from_camera.copy()
    pose[:3, :3] = Rotation.from_rotvec([0, 0, 0.008]).as_matrix() @ pose[:3, :3]
    views = [
        replace(v, camera=replace(v.camera, world_from_camera=pose)) if v is scene.views[5] else v for v in scene.views
    ]
    trainer = Trainer(replace(scene, views=views), replace(EFFORT, steps=1500), CpuRasteriser())
    state = trainer.first_state()
    while state.done < 1:
        trainer.step(state)

    def error(index, camera):
        points = scene.points[views[index].seen]
        return np.abs(camera.project(points)[0] - scene.views[index].camera.project(points)[0]).mean()

    errors = [error(k, state.corrections.camera(k, view.camera, 2.5)) for k, view in enumerate(views)]
    assert errors.pop(5) < 0.5 * error(5, views[5].camera)
    assert max(errors) < 0.15


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_a_bump_in_a_blank_wall_is_pushed_back_and_planes_and_edges_are_left(array):
    y, x = np.mgrid[:20, :30]
    plane, blank = 1 / (0.3 + 0.01 * x - 0.004 * y), np.full((3, 20, 30), 200.0)

    def gradient(depth, photo):
        flatten_blanks(array(depth), array(photo), d_depth := array(0 * depth))
        return np.asarray(d_depth)

    bumped = plane - 0.5 * ((x == 9) & (y == 9))
    push = gradient(bumped, blank)[9, 9]
    assert push < 0
    assert np.abs(gradient(plane, blank)).max() < 1e-6 * -push
    assert np.abs(gradient(np.where(x < 9, 1.0, plane), np.where(x < 9, 100, blank))).max() < 1e-2 * -push
