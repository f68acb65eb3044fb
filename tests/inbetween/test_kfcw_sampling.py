"""Sampling: its contract on tiny real encoders, and the shipped weights on the real ones where those load."""

import numpy as np
import pytest
import torch
from tiny_models import DEVICES, holed, pan, save_encoders

from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.progress import SILENT, Progress
from roomreel.inbetween.gap import Guide
from roomreel.inbetween.kfcw import sampling
from roomreel.inbetween.kfcw.frames import Frames
from roomreel.inbetween.kfcw.holes import fill_holes
from roomreel.inbetween.kfcw.weights import SHIPPED, Design, read_design, read_network, write_weights

CPU = torch.device("cpu")


def run(keyframes, count, guides=None, light=0, **changes):
    settings = {"weights": None, "seed": 0, "device": "cpu", "progress": SILENT} | changes
    return sampling.generate(keyframes, light, count, guides, **settings)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    for setting, folder in save_encoders(tmp_path).items():
        monkeypatch.setenv(setting, folder)
    design = Design(size=(48, 32), channels=4, light_width=16, width=32, depth=1)
    write_weights(tmp_path / "tiny.safetensors", design, design.build(CPU))
    return tmp_path / "tiny.safetensors"


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("photos", "count", "size"), [(2, 17, (75, 49)), (5, 1, (40, 90)), (3, 0, (48, 32))])
def test_any_count_and_size(tiny, photos, count, size, device):
    gaps = run(pan(photos, size), count, light=photos - 1, weights=tiny, device=device)
    assert [(gap.shape, gap.dtype) for gap in gaps] == [((count, size[1], size[0], 3), np.uint8)] * (photos - 1)


def test_the_seed_fixes_the_frames(tiny):
    first, again, other = (run(pan(2), 2, weights=tiny, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_seen_pixels_stay_and_a_whole_guide_needs_no_vae(tiny, monkeypatch):
    clip = pan(5)
    guide = holed(clip[1:-1])
    (made,) = run(clip[::4], 3, [guide], weights=tiny)
    assert np.array_equal(made[guide.seen], guide.frames[guide.seen])
    assert made[~guide.seen].any()
    assert not guide.frames[~guide.seen].any()
    monkeypatch.setenv("ROOMREEL_VAE", "")
    assert np.array_equal(run(clip[::4], 3, [Guide(clip[1:-1], guide.seen | True)], weights=tiny)[0], clip[1:-1])


def test_fifty_ddim_steps_reach_a_perfect_denoisers_answer_and_leave_clean_cells_alone():
    truth, signal, levels = torch.randn(1, 3, 4, 4, 4), (torch.rand(1, 3, 1, 4, 4) < 0.5).float(), []
    noise = torch.randn_like(truth)

    def perfect(frames):
        torch.testing.assert_close(frames.latents, frames.signal * truth + frames.noise * noise, atol=2e-3, rtol=0)
        levels.append(frames.signal.min())
        return truth

    start = Frames(torch.where(signal == 1, truth, noise), signal, torch.zeros(1, 3, 1), torch.arange(3), torch.ones(3))
    torch.testing.assert_close(sampling.denoise(perfect, start, "", SILENT), truth)
    assert (len(levels), levels[0]) == (50, 0)


def test_a_generators_colour_cast_is_taken_out_of_a_hole():
    frame, seen = np.full((80, 128, 3), 100, np.uint8), np.ones((80, 128), bool)
    seen[30:50, 50:70] = False
    filled = fill_holes(frame * seen[..., None], seen, np.full((40, 64, 3), 130, np.uint8))
    assert np.abs(filled.astype(int) - 100).max() <= 2


def test_mistakes_are_named_and_sampling_can_be_cancelled(tiny, tmp_path):
    clip = pan(6)
    for arguments, changes, message in [
        ((clip[:1], 3), {}, "at least two"),
        (([clip[0], clip[1, :40]], 3), {}, "of one size"),
        ((clip, 3), {}, "2 to 5"),
        ((clip[:2], 3), {"light": 2}, "light of one of them"),
        ((clip[:2], 3, [holed(clip)]), {}, "a guide of 3 frames"),
        ((clip[:2], 3), {"weights": tmp_path / "gone.safetensors"}, "does not exist.*train inbetween"),
        ((clip[:2], 3), {"weights": tmp_path / "siglip/model.safetensors"}, "does not hold an in-between model"),
        ((clip[:2], 3), {"weights": SHIPPED}, "another VAE or light encoder"),
    ]:
        with pytest.raises(RoomreelError, match=message):
            run(*arguments, **{"weights": tiny} | changes)
    with pytest.raises(Cancelled):
        run(clip[:2], 3, weights=tiny, progress=Progress(is_cancelled=lambda: True))


def test_the_shipped_weights_are_small_and_trained():
    assert SHIPPED.stat().st_size < 10e6
    assert read_design(SHIPPED).light_width
    assert read_network(SHIPPED, CPU).leave[1].weight.any()  # It starts at zero.


@pytest.mark.parametrize("device", DEVICES)
def test_the_shipped_model_moves_the_camera_in_the_chosen_light(device):
    first, middle, last = pan(3, (128, 80), step=16).astype(float)
    photos = [first.astype(np.uint8), (last * 0.6).astype(np.uint8)]
    try:
        bright, dark = (run(photos, 1, light=light, device=device)[0][0] for light in (0, 1))
    except RoomreelError as error:
        if "cannot be loaded" not in str(error):
            raise
        pytest.skip(str(error))
    assert np.mean((bright - middle) ** 2) < np.mean(((first + last) / 2 - middle) ** 2) / 2
    assert dark.mean() < 0.8 * bright.mean()
