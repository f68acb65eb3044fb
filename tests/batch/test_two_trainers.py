"""`train inbetween` in two processes under Accelerate."""

import json
import os
import socket
import subprocess
import sys

from safetensors.numpy import load_file

from inbetween.tiny_models import pan, save_encoders
from roomreel.core.images import write_image

WATCHED = """
import hashlib, os, sys
from pathlib import Path
from roomreel.cli.main import main
from roomreel.inbetween.kfcw import training

def fit(network, *rest, fit=training._fit):
    loss = fit(network, *rest)
    weights = b"".join(one.detach().numpy().tobytes() for one in network.parameters())
    Path(f"rank-{os.environ['RANK']}").write_text(f'["{hashlib.sha256(weights).hexdigest()}", {loss}]')
    return loss

training._fit = fit
sys.exit(main())
"""


def test_two_processes_see_other_batches_and_end_with_the_same_weights(tmp_path):
    for number, frame in enumerate(pan(18)):
        write_image(tmp_path / "frames" / f"{number}.png", frame)
    (tmp_path / "watched.py").write_text(WATCHED)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2", "--main_process_port", port]
    train = "train inbetween frames -o m.safetensors --scratch --size 48x32 --steps 4 --batch 1 --no-transients"
    environment = os.environ | save_encoders(tmp_path) | {"ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *launch, "watched.py", *train.split(), "--device", "cpu"]
    run = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert run.returncode == 0, run.stderr
    weights, losses = zip(*(json.loads((tmp_path / f"rank-{rank}").read_text()) for rank in (0, 1)), strict=True)
    assert weights[0] == weights[1]
    assert losses[0] != losses[1]
    assert load_file(tmp_path / "m.safetensors")
