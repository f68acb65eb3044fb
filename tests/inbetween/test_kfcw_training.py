"""Sources, the two objectives, and training the compact model and a LoRA, on tiny real encoders."""

import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny_models import DEVICES, holed, pan, save_encoders, save_wan

from roomreel.capture.masks import write_mask
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.images import write_image
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.inbetween.kfcw.corpus import Corpus
from roomreel.inbetween.kfcw.encoding import encode_inbetween
from roomreel.inbetween.kfcw.footage import read_takes
from roomreel.inbetween.kfcw.lora import LoraTransformer
from roomreel.inbetween.kfcw.objectives import Objectives
from roomreel.inbetween.kfcw.sampling import generate
from roomreel.inbetween.kfcw.training import train_inbetween
from roomreel.inbetween.kfcw.weights import read_design, read_network
from roomreel.scene.model import SceneFiles

CPU, SIZE = torch.device("cpu"), (48, 32)
QUICK = {"size": SIZE, "transients": False, "batch": 2, "device": "cpu"}


@pytest.fixture(scope="module", autouse=True)
def encoders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for setting, folder in save_encoders(tmp_path_factory.mktemp("encoders")).items():
            patch.setenv(setting, folder)
        yield


def write_frames(folder, frames):
    for number, frame in enumerate(frames):
        write_image(folder / f"{number}.png", frame)
    return folder


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("frames"), pan(18))


@pytest.fixture(scope="module")
def latents(tmp_path_factory, encoders):
    folder = write_frames(tmp_path_factory.mktemp("long"), pan(66))
    encode_inbetween([folder], folder / "latents.safetensors", size=SIZE, transients=False, device="cpu")
    return folder / "latents.safetensors"


def test_a_video_is_thinned_where_it_rests_and_broken_at_a_cut(tmp_path):
    shots = [*pan(6, step=4), *[pan(6, step=4)[-1]] * 5, *pan(4, step=4, seed=1)]
    with av.open(str(tmp_path / "walk.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=96, height=64)
        for frame in [*(av.VideoFrame.from_ndarray(np.ascontiguousarray(shot)) for shot in shots), None]:
            container.mux(stream.encode(frame))
    (take,) = read_takes(tmp_path / "walk.mp4", SIZE, None, "cpu", SILENT)
    assert [picture.follows for picture in take] == [False, *[True] * 5, False, *[True] * 3]


def test_a_project_gives_its_photos_with_their_masks_and_moves_through_its_splats(project):
    write_mask(SceneFiles(Project(project).scene).mask("02.jpg"), (160, 96), np.array([[0, 0, 80, 96]]))
    photos, *moves = read_takes(project, SIZE, None, "cpu", SILENT)
    assert [round(picture.transient.mean(), 1) for picture in photos] == [0, 0.5, *[0] * 10]
    assert moves
    assert all(len(move) == 17 and all(picture.follows for picture in move[1:]) for move in moves)


def test_whole_clips_have_a_keyframe_every_sixteenth_frame_and_one_light_between(latents):
    objectives, lengths = Objectives(Corpus.read(latents, None), 1, CPU), set()
    for seed in range(120):
        batch = objectives.interpolation(np.random.default_rng(seed), 4, whole=True)
        given = batch.frames
        lengths.add(len(given.index))
        assert given.index.tolist() == list(range(len(given.index)))
        assert torch.equal(given.is_key, given.index % 16 == 0)
        assert not batch.scored[:, given.is_key].any()
        assert (given.lights[:, ~given.is_key] == given.lights[:, 1:2]).all()
        assert torch.equal(given.latents * (given.signal == 1), batch.truth * (given.signal == 1))
    assert lengths == {17, 33, 49, 65}


def test_multiview_inpainting_noises_four_fifths_of_the_target_only(latents):
    batch = Objectives(Corpus.read(latents, None), 2, CPU).multiview(np.random.default_rng(0), 200)
    assert (batch.frames.signal[:, :-1] == 1).all()
    assert batch.scored[:, -1].float().mean() == pytest.approx(0.8, abs=0.04)


def test_transients_are_neither_shown_nor_scored(latents):
    corpus = Corpus.read(latents, None)
    corpus.transient[:, :, 0] = True
    objectives, rng = Objectives(corpus, 1, CPU), np.random.default_rng(0)
    for batch in objectives.multiview(rng, 4), objectives.interpolation(rng, 4, whole=False):
        assert (batch.frames.signal[:, batch.frames.is_key][..., 0] == 0).all()
        wrong = batch.truth.clone()
        wrong[..., 0] += 9
        assert batch.loss(wrong) == 0 < batch.loss(batch.truth + 1)


@pytest.mark.parametrize("device", DEVICES)
def test_training_from_latents_needs_no_encoder_and_lowers_the_loss(latents, tmp_path, monkeypatch, device):
    monkeypatch.setenv("ROOMREEL_VAE", "")
    monkeypatch.setenv("ROOMREEL_LIGHT_ENCODER", "")
    output = tmp_path / "model.safetensors"
    train_inbetween([latents], output, steps=120, scratch=True, **QUICK | {"device": device})
    batch = Objectives(Corpus.read(latents, None), 1, CPU).multiview(np.random.default_rng(9), 32)
    trained, untrained = read_network(output, CPU), read_design(output).build(CPU)
    assert batch.loss(trained(batch.frames)) < 0.95 * batch.loss(untrained(batch.frames))


@pytest.mark.parametrize("device", DEVICES)
def test_a_cancelled_run_resumes_to_the_same_weights(latents, tmp_path, device):
    whole, halted = tmp_path / "whole.safetensors", tmp_path / "halted.safetensors"
    settings, updates, notes = QUICK | {"steps": 5, "scratch": True, "device": device}, [], []
    train_inbetween([latents], whole, **settings)
    with pytest.raises(Cancelled):
        train_inbetween(
            [latents], halted, **settings, progress=Progress(updates.append, print, lambda: len(updates) > 2)
        )
    train_inbetween([latents], halted, **settings, progress=Progress(on_note=notes.append))
    assert notes == ["Resuming training at step 3"]
    assert not halted.with_suffix(".checkpoint").exists()
    torch.testing.assert_close(load_file(halted), load_file(whole), rtol=0, atol=0 if device == "cpu" else 2e-3)


def test_the_ablations_and_adapting(latents, frames, tmp_path):
    dark, adapted = tmp_path / "dark.safetensors", tmp_path / "adapted.safetensors"
    train_inbetween([latents], dark, steps=2, scratch=True, illumination=False, multiview=False, **QUICK)
    assert not any("light" in name for name in load_file(dark))
    assert train_inbetween([latents, frames], adapted, steps=1, start=dark, seed=1, **QUICK).pictures == 66 + 18
    change = (load_file(adapted)["enter.weight"] - load_file(dark)["enter.weight"]).abs().max()
    assert 0 < change < 1e-3


def test_unrelated_photos_train_multiview_inpainting_alone(tmp_path):
    folder, notes = write_frames(tmp_path / "photos", [pan(1, seed=seed)[0] for seed in range(4)]), []
    (folder / "broken.jpg").write_bytes(b"no")
    output, settings = tmp_path / "model.safetensors", QUICK | {"steps": 2, "scratch": True}
    train_inbetween([folder], output, **settings, progress=Progress(on_note=notes.append))
    assert "broken.jpg" in notes[0]
    assert "only multiview" in notes[1]
    with pytest.raises(RoomreelError, match="Add a video"):
        train_inbetween([folder], output, multiview=False, **settings)


@pytest.mark.parametrize("device", DEVICES)
def test_a_lora_on_wan_trains_and_generates(frames, tmp_path, device):
    base, output = save_wan(tmp_path / "wan"), tmp_path / "lora.safetensors"
    train_inbetween([frames], output, steps=3, base=base, **QUICK | {"device": device})
    saved = load_file(output)
    assert all("lora_" in name or name.startswith("frame.") for name in saved)
    assert all(tensor.any() for name, tensor in saved.items() if "lora_B" in name or "frame." in name)
    clip = pan(5)
    guide = holed(clip[1:-1])
    (made,) = generate(clip[::4], 0, 3, [guide], weights=output, seed=0, device=device, progress=SILENT)
    assert np.array_equal(made[guide.seen], guide.frames[guide.seen])
    assert made[~guide.seen].any()


def test_a_perfect_wan_velocity_gives_the_clean_latent(latents, tmp_path):
    network = LoraTransformer(save_wan(tmp_path), None, 2, CPU)
    batch = Objectives(Corpus.read(latents, None), 2, CPU).interpolation(np.random.default_rng(1), 4, whole=False)

    def perfect(_, given, output):  # Wan's own law: the input is truth + level * velocity.
        noisy, truth = given[0], batch.truth.transpose(1, 2)
        level = given[1].view(len(truth), 1, -1, 2, 3).repeat_interleave(2, 3).repeat_interleave(2, 4) / 1000
        velocity = (noisy - truth) / level.clamp(min=1e-6)
        assert (velocity + truth)[level.expand_as(truth) > 0].std() == pytest.approx(1, abs=0.1)
        return replace(output, sample=velocity)

    network.wan.register_forward_hook(perfect)
    torch.testing.assert_close(network.float()(batch.frames), batch.truth, atol=1e-4, rtol=0)


def test_mistakes_are_named(latents, frames, tmp_path, monkeypatch):
    output, junk = tmp_path / "model.safetensors", tmp_path / "junk.safetensors"
    junk.write_bytes(b"junk")
    (tmp_path / "bad.mp4").write_bytes(b"junk")
    wan, other = save_wan(tmp_path / "wan"), save_wan(tmp_path / "i2v", in_channels=12)
    for sources, changes, message in [
        ([], {}, "nothing to train on"),
        ([tmp_path / "gone"], {}, "gone does not exist"),
        ([junk], {}, "does not hold encoded pictures"),
        ([tmp_path / "bad.mp4"], {}, "no two readable pictures"),
        ([latents], {"output": tmp_path / "model.pt"}, "ends in .safetensors"),
        ([shutil.copy(latents, output)], {}, "is one of the sources"),
        ([latents], {"width": 50}, "multiple of 32"),
        ([latents], {"steps": 0}, "at least one step"),
        ([latents], {"size": (64, 32)}, "not encoded at 64x32"),
        ([frames], {"size": (50, 32)}, "multiples of 16"),
        ([latents], {"base": wan}, "Choose one"),
        ([latents], {"scratch": False, "start": junk}, "does not hold an in-between model"),
        ([latents], {"scratch": False, "base": wan}, "encoded for the compact model"),
        ([frames], {"scratch": False, "base": str(frames)}, "cannot be loaded"),
        ([frames], {"scratch": False, "base": other}, "not a text-to-video model"),
    ]:
        with pytest.raises(RoomreelError, match=message):
            train_inbetween(sources, **QUICK | {"output": output, "scratch": True, "steps": 1} | changes)
    monkeypatch.setenv("ROOMREEL_VAE", "")
    with pytest.raises(RoomreelError, match="set ROOMREEL_VAE"):
        train_inbetween([frames], output, scratch=True, **QUICK)
