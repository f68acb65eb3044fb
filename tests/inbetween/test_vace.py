"""Wan VACE, on a tiny instance of the real pipeline."""

import numpy as np
import pytest
import torch
from diffusers.pipelines.wan import pipeline_wan_vace
from tiny_models import DEVICES, holed, pan, save_vace

from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.progress import SILENT, Progress
from roomreel.inbetween import vace


@pytest.fixture(scope="module", autouse=True)
def tiny(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOMREEL_VACE", save_vace(tmp_path_factory.mktemp("vace")))
        for name, value in ("_SIZE", (48, 32)), ("_STEPS", 2), ("_MOST_FRAMES", 5):
            patch.setattr(vace, name, value)
        yield


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [2, 6])
def test_holes_are_filled_and_seen_pixels_stay(monkeypatch, count, device):
    monkeypatch.setattr(vace, "check_gpu", lambda device: None)
    clip = pan(count + 2, (75, 49))
    guide = holed(clip[1:-1])
    (made,) = vace.generate(clip[:: count + 1], [guide], seed=0, device=device, progress=SILENT)
    assert made.shape == guide.frames.shape
    assert np.array_equal(made[guide.seen], guide.frames[guide.seen])
    assert all(frame[~seen].any() for frame, seen in zip(made[1:], guide.seen[1:], strict=True))


def test_the_pipeline_gets_grey_holes_under_white_masks_and_can_be_cancelled(monkeypatch):
    pipeline, clip, given = vace.load_pipeline(torch.device("cpu")), pan(5), []
    prepare = pipeline.prepare_video_latents
    monkeypatch.setattr(pipeline, "prepare_video_latents", lambda *parts: given.extend(parts) or prepare(*parts))
    with pytest.raises(Cancelled):
        vace.fill_gap(pipeline, clip[::4], holed(clip[1:-1]), 0, Progress(is_cancelled=lambda: True))
    video, mask = given[:2]  # (1, channels, frames, height, width)
    assert mask[0, 0, :, 0, 0].tolist() == [0, 0, 1, 1, 0]
    assert not mask[..., -1, -1].any()
    assert video[mask.expand_as(video) == 1].abs().max() < 0.01


def test_the_prompt_is_embedded_as_the_pipeline_would(monkeypatch):
    monkeypatch.setattr(pipeline_wan_vace, "prompt_clean", str)
    pipeline = vace.load_pipeline(torch.device("cpu"))
    expected = pipeline.encode_prompt("a camera", do_classifier_free_guidance=False, max_sequence_length=512)[0]
    torch.testing.assert_close(vace._embed(pipeline, "a camera"), expected, atol=0.05, rtol=0)


def test_no_gpu_and_no_model_are_clear_errors(monkeypatch, tmp_path):
    clip = pan(4)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for device in "auto", "cpu", "cuda":
        with pytest.raises(RoomreelError, match="needs a CUDA GPU"):
            vace.generate(clip[::3], [holed(clip[1:-1])], seed=0, device=device, progress=SILENT)
    monkeypatch.setenv("ROOMREEL_VACE", str(tmp_path))
    with pytest.raises(RoomreelError, match="cannot be loaded"):
        vace.load_pipeline(torch.device("cpu"))
