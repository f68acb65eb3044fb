"""Every rasteriser against the oracle. `torch` is the gsplat adapter on the CPU, with the oracle in gsplat's place."""

import inspect
import os
import subprocess
import sys
from dataclasses import replace

import gsplat
import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import oracle
from benchmarks.splats_gsplat import train_by_default
from roomreel import pipeline
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import SILENT, Progress
from roomreel.splats import gaussians as layout
from roomreel.splats.corrections import Corrections
from roomreel.splats.cpu.blending import OPAQUE
from roomreel.splats.cpu.threads import sort
from roomreel.splats.cuda import GsplatRasteriser
from roomreel.splats.device import choose_rasteriser, cuda_obstacle
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.holdout import ssim
from roomreel.splats.rasteriser import Gradients
from roomreel.splats.schedule import Effort
from roomreel.splats.train import Trainer

seeds, degrees = st.integers(0, 10**6), st.integers(0, 3)
sizes = st.tuples(st.integers(16, 150), st.integers(16, 40))
BACKGROUND = (0.2, 0.3, 0.9)
TONE = np.array([0.7, 1.0, 1.4, 0.8, 0.9, 1.0, 1.05, 1.0, 0.9, 0.8, 0.7], np.float32)


def oracle_as_gsplat(**given):
    inspect.signature(gsplat.rasterization).bind(**given)
    lens = given["Ks"][0].double().numpy()[[0, 1, 0, 1], [0, 1, 2, 2]]
    camera = Camera(np.linalg.inv(given["viewmats"][0].double().numpy()), lens, (given["width"], given["height"]))
    meta = {"radii": torch.ones(1, len(given["means"]), 2), "gaussian_ids": None, "n_cameras": 1, **given}

    def watch(centres):
        meta["means2d"] = centres = centres[None].float()
        if centres.requires_grad:
            centres.register_hook(lambda gradient: setattr(meta["means2d"], "absgrad", gradient.abs()))
        return centres[0].double()

    splats = (given[name].double() for name in ("means", "quats", "scales", "opacities", "colors"))
    image = oracle.draw(*splats, camera, watch, given.get("eps2d", 0.3)).float().permute(1, 2, 0)[None]
    return image[..., [0, 1, 2, 4] if "render_mode" in given else [0, 1, 2]], image[..., 3:4], meta


@pytest.fixture(scope="module", params=["cpu", "torch", pytest.param("cuda", marks=pytest.mark.gpu)])
def rasteriser(request):
    if request.param == "torch":
        return GsplatRasteriser(oracle_as_gsplat, "cpu")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA GPU")
    return choose_rasteriser(request.param, SILENT)


@given(seed=seeds, degree=degrees, size=sizes, count=st.integers(1, 120))
@example(seed=1, degree=1, size=(300, 17), count=1100)
def test_colour_alpha_and_depth_match_the_oracle(rasteriser, seed, degree, size, count):
    rows, camera = oracle.random_scene(seed, count, degree, size)
    expected = oracle.render(torch.tensor(rows).double(), camera, BACKGROUND).numpy()
    error = np.abs(rasteriser.download(rasteriser.render(rasteriser.upload(rows), camera, BACKGROUND)) - expected)
    error[4] /= 5  # The furthest splat.
    assert error.mean() < 1e-3
    assert np.quantile(error, 0.999) < 4e-3
    assert error.max() < 0.02  # A splat whose alpha rounds to the other side of 1 / 255.


@given(seed=seeds, degree=degrees, size=sizes, toned=st.booleans())
@example(seed=2, degree=0, size=(171, 97), toned=True)
def test_gradients_match_the_oracle(rasteriser, seed, degree, size, toned):
    rows, camera = oracle.random_scene(seed, 80, degree, size)
    leaf = torch.tensor(rows).double().requires_grad_()
    tone, tone_leaf = (TONE, torch.tensor(TONE).double().requires_grad_()) if toned else (None, None)
    image = oracle.render(leaf, camera, BACKGROUND, tone_leaf, dilation=0.2)
    d_image = np.random.default_rng(seed).normal(1, 1, (4, *size[::-1])).astype(np.float32)
    d_image *= image[3].detach().numpy() < 1 - OPAQUE  # Real rasterisers stop early where a pixel is opaque.
    image[[0, 1, 2, 4]].backward(torch.tensor(d_image).double())
    expected = leaf.grad

    drawn = rasteriser.download(rasteriser.render(rasteriser.upload(rows), camera, BACKGROUND, tone, 0.2))
    assert np.abs(drawn - image.detach().numpy())[:3].mean() < 1e-3
    sparse, found = rasteriser.backward(rasteriser.upload(d_image)), np.zeros_like(rows)
    found[rasteriser.download(sparse.ids)] = rasteriser.download(sparse.rows)
    assert (found[:, layout.PULL] >= 0).all()
    assert found[:, layout.PULL].any()
    parts = layout.MEAN, layout.LOG_SCALE, layout.WXYZ, layout.LOGIT_OPACITY, layout.BASE_COLOUR, slice(16, None)
    for part in parts:
        wanted = expected[:, part].numpy()
        assert np.linalg.norm(found[:, part] - wanted) <= 3e-3 * np.linalg.norm(wanted), part
    if toned:
        assert np.linalg.norm(rasteriser.download(sparse.tone) - tone_leaf.grad.numpy()) < 3e-3 * tone_leaf.grad.norm()
    shown = rasteriser.download(sparse.ids)
    pixels = camera.project(rows[shown, layout.MEAN])[1] / camera.lens[0]
    np.testing.assert_allclose(found[shown, layout.PIXEL], pixels, rtol=1e-3)


@pytest.mark.parametrize("axis", range(6))
def test_the_cameras_gradient_predicts_the_effect_of_moving_it(rasteriser, axis):
    rng, (_, camera) = np.random.default_rng(0), oracle.random_scene(0, 1, 0, (96, 64))
    points = camera.unproject(rng.uniform(0.2, 0.8, (21, 2)) * camera.size, rng.uniform(1, 3, 21))
    rows = rasteriser.upload(Gaussians.from_points(points, rng.integers(0, 256, (21, 3)), 0.03, 0.6).rows)

    def moved(amount):
        corrections = Corrections.from_gains(np.zeros((1, 3)))
        corrections.poses[0, 0, axis] = amount
        return rasteriser.download(rasteriser.render(rows, corrections.camera(0, camera, 1.0)))[:3].copy()

    change = (moved(1e-3) - moved(-1e-3)) / 2e-3
    moved(0)
    d_pose = rasteriser.backward(rasteriser.upload(np.vstack([change, 0 * change[:1]]))).pose
    assert float(d_pose[axis]) == pytest.approx(np.square(change).sum(), rel=0.1)


@given(seed=seeds, size=st.tuples(st.integers(11, 520), st.integers(11, 200)))
@example(seed=0, size=(481, 185))
@example(seed=0, size=(240, 92))
def test_loss_and_its_gradient_follow_the_definition(rasteriser, seed, size):
    rng = np.random.default_rng(seed)
    photo = rng.integers(0, 256, (3, *size[::-1]), np.uint8)
    image = (np.vstack([photo, photo[:2]]) / 400 + rng.uniform(0, 0.3, (5, *size[::-1]))).astype(np.float32)
    leaf = torch.tensor(image[:3]).double().requires_grad_()
    target = torch.tensor(photo / 255)
    expected = (
        0.8 * (leaf - target).abs().mean() + 0.2 * (1 - oracle.ssim(leaf, target)) + 2 * (leaf - target).square().mean()
    )
    expected.backward()
    loss, d_image = rasteriser.loss(rasteriser.upload(image), rasteriser.upload(photo))
    assert float(loss) == pytest.approx(expected.item(), rel=1e-4)
    assert not rasteriser.download(d_image)[3].any()
    assert np.linalg.norm(rasteriser.download(d_image)[:3] - leaf.grad.numpy()) < 1e-2 * leaf.grad.norm().item()


def test_the_reported_ssim_follows_the_definition():
    a, noise = np.random.default_rng(0).integers(0, 128, (2, 40, 50, 3), np.uint8)
    expected = oracle.ssim(*(torch.tensor(image.transpose(2, 0, 1) / 255) for image in (a, a + noise)))
    assert ssim(a, a + noise) == pytest.approx(expected.item(), abs=1e-5)


def test_adam_moves_only_the_splats_that_showed(rasteriser):
    rng = np.random.default_rng(0)
    before, rates = rng.random((3, 3000, 32), np.float32), rng.random(32)
    ids, gradient = np.arange(0, 3000, 2, dtype=np.int32), rng.normal(size=(1500, 32)).astype(np.float32)
    gradient[:, layout.PIXEL], before[2, ::4, layout.PIXEL], rates[layout.PIXEL] = rng.random(1500), 0, 0
    before[0, :, layout.CEILING] = np.resize([0, 0, 1.2, 9, 9], 3000)
    ceilings = np.resize([1.5, 1.5, 1.2, 1.5, 1.5], 3000)[ids]
    table = rasteriser.upload(before.copy())
    rasteriser.adam(table, Gradients(rasteriser.upload(ids), rasteriser.upload(gradient)), rates, 2.0, 1.5)
    rows, first, second = expected = before.copy()
    least = np.where(
        ids % 4, np.minimum(second[ids, layout.PIXEL], gradient[:, layout.PIXEL]), gradient[:, layout.PIXEL]
    )
    first[ids] = 0.9 * first[ids] + 0.1 * gradient
    second[ids] = 0.999 * second[ids] + 0.001 * gradient**2
    rows[ids] -= rates * first[ids] / np.sqrt(second[ids])
    rows[ids, layout.LOG_SCALE] = rows[ids, layout.LOG_SCALE].clip(
        np.log(2 * least)[:, None], np.log(ceilings)[:, None]
    )
    second[ids, layout.PIXEL] = least
    np.testing.assert_allclose(rasteriser.download(table), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("tone", [None, TONE])
def test_a_picture_is_the_render_in_bytes(rasteriser, tone):
    rows, camera = oracle.random_scene(3, 200, 2, (131, 43))
    expected = (
        rasteriser.download(rasteriser.render(rasteriser.upload(rows), camera, tone=tone))[:3].transpose(1, 2, 0) * 255
    )
    assert np.abs(rasteriser.picture(rasteriser.upload(rows), camera, tone) - expected.clip(0, 255)).max() < 0.51


def test_the_trainer_learns_on_it(rasteriser, small_project):
    scene = pipeline.read_scene(small_project)
    view, effort = scene.views[0], Effort(steps=200, seconds=600, longest_side=32, splats=400, degree=1)
    camera = view.camera.resized(effort.size_of(view))
    photo = rasteriser.upload(pipeline.preview(small_project, camera).transpose(2, 0, 1))
    trainer = Trainer(replace(scene, views=[view]), effort, rasteriser)
    state = trainer.first_state()
    before = float(rasteriser.loss(rasteriser.render(state.table[0], camera), photo)[0])
    for _ in range(110):  # Past the first split, and the step up in SH degree.
        trainer.step(state)
    assert state.table.shape[2] == layout.row_width(1)
    assert float(rasteriser.loss(rasteriser.render(state.table[0], camera), photo)[0]) < 0.7 * before


def test_the_benchmarks_baseline_learns_under_gsplats_own_strategy(small_project):
    scene, effort, cpu = pipeline.read_scene(small_project), Effort(1, 1, 28, 1, 0), choose_rasteriser("cpu", SILENT)
    camera = scene.views[0].camera.resized(effort.size_of(scene.views[0]))
    scene, photo = replace(scene, views=scene.views[:2]), pipeline.preview(small_project, camera).astype(int)
    before, after = (
        np.abs(cpu.picture(train_by_default(scene, effort, steps, oracle_as_gsplat, "cpu")[0], camera) - photo).mean()
        for steps in (1, 30)
    )
    assert after < 0.7 * before


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf, 1e30, 0])
def test_broken_splats_spoil_no_memory(poison):
    rasteriser = choose_rasteriser("cpu", SILENT)
    rows, camera = oracle.random_scene(0, 64, 0, (200, 60))
    clean = rasteriser.picture(rows, camera)
    broken = np.repeat(rows[:40], 11, axis=0)
    broken[np.arange(440), np.tile(np.arange(11), 40)] = poison
    assert np.isfinite(rasteriser.render(np.vstack([rows, broken]), camera)[:4]).all()
    assert rasteriser.backward(np.ones((4, 60, 200), np.float32)).ids.max() < 504
    np.testing.assert_array_equal(rasteriser.picture(rows, camera), clean)


def test_thrift_adds_the_gradient_of_a_splats_log_alpha_over_its_pixels():
    rasteriser, camera = choose_rasteriser("cpu", SILENT), Camera(np.eye(4), np.array([99.0, 99, 50, 50]), (100, 100))
    rows = Gaussians.from_points(np.array([[0.0, 0, 1]]), np.zeros((1, 3), np.uint8), 0.1, opacity=0.4).rows
    covered = (rasteriser.render(rows, camera)[3] > 0).mean()
    (gradient,) = rasteriser.backward(np.zeros((4, 100, 100), np.float32), thrift=2.0).rows
    assert gradient[layout.LOGIT_OPACITY] == pytest.approx(2 * covered * (1 - 0.4), rel=1e-3)
    assert (gradient[layout.LOG_SCALE][:2] > 0).all()
    assert gradient[layout.PULL] == 0


@given(count=st.sampled_from([0, 1, 29_999, 30_000, 70_001]), seed=seeds)
def test_keys_are_sorted_however_the_work_is_shared(count, seed):
    keys = np.random.default_rng(seed).integers(0, 2**62, count)
    expected = np.sort(keys)
    sort(keys)
    np.testing.assert_array_equal(keys, expected)


def test_nothing_in_view_gives_the_background_and_no_gradients():
    rasteriser, camera = choose_rasteriser("cpu", SILENT), Camera(np.eye(4), np.array([20.0, 20, 10, 10]), (20, 20))
    behind = Gaussians.from_points(np.array([[0.0, 0, -1]]), np.zeros((1, 3), np.uint8), 0.1).rows
    for rows in (behind, behind[:0]):
        np.testing.assert_allclose(rasteriser.render(rows, camera, BACKGROUND)[:, 5, 5], [*BACKGROUND, 0, 0])
        assert len(rasteriser.backward(np.ones((4, 20, 20), np.float32)).ids) == 0


def test_training_gives_the_same_bits_on_any_number_of_threads(small_project):
    script = (
        "import hashlib, sys; from roomreel import pipeline; from roomreel.splats import train, device\n"
        "scene = pipeline.read_scene(sys.argv[1])\n"
        "rasteriser = device.choose_rasteriser('cpu', train.SILENT)\n"
        "trainer = train.Trainer(scene, train.Effort(150, 1e6, 160, 9000, 1), rasteriser)\n"
        "state = trainer.first_state()\n"
        "for _ in range(120): trainer.step(state)\n"
        "print(hashlib.sha256(state.table).hexdigest())"
    )
    command = [sys.executable, "-c", script, small_project]
    hashes = {subprocess.check_output(command, env=os.environ | {"NUMBA_NUM_THREADS": n}) for n in ("1", "3")}
    assert len(hashes) == 1


def test_a_gpu_whose_kernels_fail_leads_to_the_cpu_and_one_line(monkeypatch):
    def fail(**_):
        raise AttributeError("'NoneType' object has no attribute 'CameraModelType'")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("roomreel.splats.device._gsplat", lambda: GsplatRasteriser(fail, "cpu"))
    cuda_obstacle.cache_clear()
    notes = []
    try:
        assert "CPU" in choose_rasteriser("auto", Progress(on_note=notes.append)).name
        with pytest.raises(RoomreelError, match="--device cpu"):
            choose_rasteriser("cuda", SILENT)
    finally:
        cuda_obstacle.cache_clear()
    assert len(notes) == 1
    assert "CUDA toolkit" in notes[0]
