"""`train narrator` on a tiny Qwen2-VL: its two stages, its files, stopping, and two processes."""

import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from narrator_support import bend, pictures, save_tiny_qwen
from safetensors.torch import load_file

from roomreel.cli.main import main
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.images import write_image
from roomreel.core.progress import Progress
from roomreel.narration.spatial.narrator import Narrator
from roomreel.narration.spatial.recipe import Recipe
from roomreel.narration.spatial.training import Example, train
from roomreel.narration.spatial.weights import WEIGHTS
from roomreel.paths.pose_text import write_poses

TURNS = [Example("turn", pictures(2), bend(2, turn), "LR"[turn < 0], "Way?") for turn in (-1.5, -1, 1, 1.5)]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(save_tiny_qwen(tmp_path_factory.mktemp("qwen")))


@pytest.fixture
def tours(tmp_path):
    for number in range(3):
        folder = tmp_path / "tours" / f"home {number}"
        for frame, pixels in enumerate(pictures(3, number)):
            write_image(folder / f"{frame}.png", pixels)
        (folder / "listing.txt").write_text(f"This home has {number + 1} bright rooms.")
    write_poses(folder / "poses.txt", np.arange(3.0), np.array(bend(3, 1.0)))
    return folder.parent


def options(tours, output, base):
    small = ["--side", "64", "--rank", "4", "--epochs", "2", "2", "--batch", "1", "--no-scrub", "--device", "cpu"]
    return ["train", "narrator", str(tours), "-o", str(output), "--base", base, *small]


def test_a_trained_narrator_tells_the_turn_from_poses_alone(base, tmp_path):
    recipe = Recipe(base=base, side=64, rank=8, epochs=(20, 60), rates=(1e-2, 1e-2, 5e-3))
    result = train(TURNS, tmp_path / "made", recipe, "cpu")
    assert result.steps == [20, 60] and result.losses[1] < result.losses[0]
    narrator = Narrator.load((tmp_path / "made").rename(tmp_path / "moved"), "cpu")
    assert [narrator.write(pictures(2), bend(2, turn), "Way?", most_tokens=1) for turn in (-1.2, 1.2)] == ["R", "L"]
    assert {file.suffix for file in narrator.folder.iterdir()} == {".safetensors"}
    narrator.design.diffuser_file(narrator.folder).unlink()
    with pytest.raises(RoomreelError, match="whole folder"):
        Narrator.load(narrator.folder, "cpu")


def test_an_adapter_that_saw_no_pose_is_neither_kept_nor_used(base, tmp_path):
    unposed = [Example("flat", pictures(2), [None, None], "Bright.")]
    result = train(unposed, tmp_path, Recipe(base=base, frames=2, side=64, rank=4, epochs=(2, 2)), "cpu")
    assert result.steps == [2] and result.posed == 0
    assert all(".lora_" in name for name in load_file(tmp_path / WEIGHTS))
    narrator, read = Narrator.load(tmp_path, "cpu"), []
    narrator.network.adapter.register_forward_pre_hook(lambda _, given: read.append(len(given[0])))
    texts = {narrator.write(pictures(5), poses, "Way?", most_tokens=4) for poses in (bend(5, 1.0), [None] * 5)}
    assert len(texts) == 1 and read == [0, 0]


def test_a_stopped_run_resumes_and_ends_as_an_unbroken_one(base, tmp_path):
    recipe, updates, notes = Recipe(base=base, side=64, rank=4, batch=2, epochs=(1, 2)), [], []
    train(TURNS, tmp_path / "whole", recipe, "cpu")
    stopping = Progress(updates.append, is_cancelled=lambda: any("trajectory" in update.task for update in updates))
    with pytest.raises(Cancelled):
        train(TURNS, tmp_path / "broken", recipe, "cpu", stopping)
    with pytest.raises(RoomreelError, match="does not hold a narrator"):
        Narrator.load(tmp_path / "broken", "cpu")
    train(TURNS, tmp_path / "broken", recipe, "cpu", Progress(on_note=notes.append))
    assert notes == ["Resuming training at step 3"]
    torch.testing.assert_close(*(load_file(tmp_path / name / WEIGHTS) for name in ("whole", "broken")), rtol=0, atol=0)


def test_a_tour_of_ninety_six_frames_trains(base, tmp_path):
    long = [Example("long", pictures(96), bend(96, 5.0), "A long walk through every room. " * 6)]
    train(long, tmp_path, Recipe(base=base, side=64, rank=4, epochs=(1, 2)), "cpu")
    learnt = load_file(tmp_path / WEIGHTS)
    assert all(tensor.any() for tensor in learnt.values())


def test_the_command_trains_and_keeps_an_earlier_narrator(tours, base, capsys):
    output = tours / "narrator"
    assert main([*options(tours, output, base), "--json"]) == 0
    result, first = json.loads(capsys.readouterr().out), (output / WEIGHTS).read_bytes()
    assert (result["tours"], result["posed"], result["steps"]) == (3, 1, [6, 6])
    assert main([*options(tours, output, base), "--seed", "1"]) == 0
    assert "3 tour(s), 1 with poses, in 12 steps" in capsys.readouterr().out
    assert (output / "narrator.edited-1.safetensors").read_bytes() == first != (output / WEIGHTS).read_bytes()


@pytest.mark.parametrize(
    ("extra", "cause"),
    [(["--frames", "97"], "frames"), (["--side", "100"], "multiple of 64"), (["--base", "."], "cannot be loaded")],
)
def test_mistakes_get_one_message(tours, base, tmp_path, capsys, extra, cause):
    assert main([*options(tours, tmp_path / "out", base), *extra]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_narrator_for_another_model_is_refused(base, tmp_path):
    own = shutil.copytree(base, tmp_path / "base")
    train(TURNS[:1], tmp_path / "made", Recipe(base=str(own), side=64, rank=4, epochs=(1, 1)), "cpu")
    config = json.loads((own / "config.json").read_text())
    config["text_config"] |= {"num_hidden_layers": 1, "layer_types": ["full_attention"]}
    (own / "config.json").write_text(json.dumps(config))
    with pytest.raises(RoomreelError, match="does not fit the model"):
        Narrator.load(tmp_path / "made", "cpu")


def test_two_processes_share_the_steps(tours, base, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", "--main_process_port", port]
    command = [sys.executable, *launch, "-m", "roomreel", *options(tours, tmp_path / "out", base), "--json"]
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count('"steps":[3,3]') == 2
    assert (
        len(list((tmp_path / "out").iterdir())) == 2
        and load_file(tmp_path / "out" / WEIGHTS)["adapter.linear.weight"].any()
    )
