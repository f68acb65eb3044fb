"""Downloads from a mock hub on loopback: announced, cut short, cancelled, and not needed again."""

import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants, file_download

from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.jobs import checked
from roomreel.core.models import ModelUnavailable, hub_file, load_named, model_folder
from roomreel.core.progress import SILENT, Progress

NAME, COMMIT = "tiny/model", "a" * 40
FILES = {
    "model.safetensors": safetensors.numpy.save({"weights": np.arange(500_000, dtype=np.float32)}),
    "config.json": b"{}",
    "vocab.txt": b"a\nb\n",
    **dict.fromkeys(("pytorch_model.bin", "modeling.py", "model.fp16.safetensors", "onnx/config.json"), b"unwanted"),
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition("/resolve/main/")[2]
        self.server.log.append((self.command, name))
        listing = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": file} for file in FILES]}
        body = json.dumps(listing).encode() if self.path.startswith(f"/api/models/{NAME}") else FILES.get(name)
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD()[: self.server.most_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.log, server.most_bytes, address = [], None, f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_ASSETS_CACHE": str(tmp_path / "assets"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr(file_download, "time", type("NoPause", (), {"sleep": staticmethod(lambda _: None)}))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@checked
def job(progress: Progress = SILENT):
    """Loading is handed no `progress`, and here happens on a thread of its own."""
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(
            load_named, NAME, lambda _, folder: safetensors.numpy.load_file(f"{folder}/model.safetensors")
        )
        return loading.result()["weights"][-1]


def test_the_size_is_said_first_and_a_cached_model_needs_no_network(hub, tmp_path):
    fractions = []
    assert job(Progress(lambda update: fractions.append(update.fraction), hub.log.append)) == 499_999
    (said,) = [entry for entry in hub.log if isinstance(entry, str)]
    assert said.startswith("Downloading 2.0 MB of tiny/model")
    fetched = [entry[1] for entry in hub.log[hub.log.index(said) :] if entry[0] == "GET"]
    assert fetched == ["config.json", "vocab.txt", "model.safetensors"]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    hub.log.clear()
    assert job(Progress(on_note=hub.log.append)) == 499_999
    assert hub_file(NAME, "vocab.txt").read_bytes() == FILES["vocab.txt"]
    assert not hub.log

    # A cache that was copied from another machine comes without our record of it.
    shutil.rmtree(tmp_path / "assets")
    hub.shutdown()
    hub.server_close()
    assert job() == 499_999
    with pytest.raises(ModelUnavailable, match="not cached"):
        load_named("tiny/other", print)


def test_a_download_cut_short_stops_the_job_and_is_made_whole_by_the_next(hub, monkeypatch):
    hub.most_bytes = 1_000_000
    with pytest.raises(RoomreelError, match=r"download of tiny/model \(2.0 MB\) broke off.*run this again"):
        job()
    with monkeypatch.context() as patch, pytest.raises(ModelUnavailable):
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        job()
    hub.most_bytes = None
    assert job() == 499_999


def test_a_download_can_be_cancelled(hub):
    with pytest.raises(Cancelled):
        job(Progress(is_cancelled=lambda: ("GET", "model.safetensors") in hub.log))
    assert job() == 499_999


def test_a_model_that_does_not_fit_the_gpu_stops_the_job_instead_of_being_left_out(hub):
    def load(transformers, folder):
        raise RuntimeError("CUDA error: out of memory")

    with pytest.raises(RoomreelError, match="GPU ran out of memory"):
        checked(lambda: load_named(model_folder(NAME), load))()
