"""Batches and renders on a real Ray cluster on loopback, whose processes and machines get killed."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pytest

from batch_support import QUICK, make_homes, no_models, pictures, wait_until  # noqa: F401
from roomreel import pipeline
from roomreel.batch import batch, render_on_ray
from roomreel.batch.cluster import connected, require_shared
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import content_hash
from roomreel.core.progress import SILENT, Progress

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="Ray has no local cluster there"),
    pytest.mark.usefixtures("no_models"),
]


@pytest.fixture(scope="module")
def cluster():
    others, folder = psutil.Process().children(recursive=True), tempfile.mkdtemp(prefix="ray")  # Sockets need it short.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system, this keeps Ray to loopback.
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", os.urandom(32).hex())
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before it could be kept to loopback"
        # With the dashboard and usage statistics off, this process still asks cloud metadata services and reports home.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        head = {"num_cpus": 0, "include_dashboard": False, "no_monitor": True, "include_log_monitor": False}
        cluster = Cluster(initialize_head=True, head_node_args=head, shutdown_at_exit=False)
        try:
            assert cluster.address.startswith("127.0.0.1:")
            cluster.add_node(num_cpus=1)
            yield cluster
        finally:
            started = [one for one in psutil.Process().children(recursive=True) if one not in others]
            cluster.shutdown()
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            shutil.rmtree(folder, ignore_errors=True)


def busy_workers(node):
    (raylet,) = node.all_processes["raylet"]
    found = []
    for process in psutil.Process(raylet.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] if "ray::_call" in " ".join(process.cmdline()) else []
    return found


def test_a_batch_outlives_a_worker_killed_midway_and_makes_the_same_films(cluster, tmp_path):
    homes, killed, (node,) = make_homes(tmp_path / "homes", "a", "b"), [], cluster.worker_nodes
    (homes / "c").mkdir()
    (homes / "c" / "cut.jpg").write_text("not a photo")

    def kill_once(update):
        if update.task == "Making the films" and not killed:
            wait_until(lambda: list(tmp_path.glob("homes-films/*/tour.json")))
            assert not list(tmp_path.glob("homes-films/*/tour.mp4"))
            killed.extend(busy_workers(node))
            killed[0].kill()

    made = batch(homes, settings=QUICK, ray=cluster.address, progress=Progress(kill_once))
    assert [home.status for home in made.homes] == ["made", "made", "failed"]
    assert "cut.jpg" in made.homes[2].message
    for home in made.homes[:2]:
        pipeline.tour(home.input, here := tmp_path / f"here-{home.row}", **QUICK)
        # The encoder's bits depend on its number of threads.
        assert np.abs(np.array(pictures(home.film), float) - pictures(here / "tour.mp4")).mean() < 1


def test_a_batch_that_is_stopped_frees_its_homes_for_the_command_to_finish(cluster, tmp_path):
    homes, progress = (
        make_homes(tmp_path / "homes", "a"),
        Progress(is_cancelled=lambda: any(tmp_path.rglob("tour.json"))),
    )
    with pytest.raises(Cancelled):
        batch(homes, settings=QUICK | {"fps": 5}, ray=cluster.address, progress=progress)
    command = [sys.executable, "-m", "roomreel", "batch", homes, "--size", "64x36", "--no-narration", "--json"]
    run = subprocess.run([*command, "--ray", cluster.address], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert len(pictures(json.loads(run.stdout)["homes"][0]["film"])) == 10 * 5


def test_work_gets_the_gpus_and_shared_storage_is_required(cluster, tmp_path):
    def work(function, device):
        return dict(connection.run("", {0: (function, device)}, SILENT))[0]

    gpus = partial(os.getenv, "CUDA_VISIBLE_DEVICES")
    with connected(cluster.address, 0) as connection:
        assert "does not see" in str(work(partial(require_shared, tmp_path), "cpu"))
        with pytest.raises(RoomreelError, match="no machine with a GPU"):
            connection.needs("cuda")
        node = cluster.add_node(num_cpus=1, num_gpus=1)
        try:
            assert connection.needs("cpu") == {"num_cpus": 1, "num_gpus": 0}
            assert work(gpus, "auto") == "0"
            assert "died 1 time" in str(work(partial(os._exit, 1), "auto"))
        finally:
            cluster.remove_node(node)


def test_a_render_split_by_range_outlives_a_machine_and_gives_the_same_frames(cluster, project, tmp_path):
    pipeline.path(project, method="spline", seconds=12, size=(96, 64))
    pipeline.render(project, frames=(5, 15))
    here, (doomed,), lost = shutil.copytree(project, tmp_path / "here"), cluster.worker_nodes, []
    pipeline.render(here, passes=["alpha"])

    def replace_the_machine(update):
        if update.task == "Rendering frames" and not lost:
            wait_until(lambda: list(project.glob("cache/ranges/*/00003.png")))
            lost.extend(busy_workers(doomed))
            lost[0].kill()
            cluster.remove_node(doomed)
            cluster.add_node(num_cpus=1)

    made = render_on_ray(project, cluster.address, passes=["alpha"], progress=Progress(replace_the_machine))
    assert (made.rendered, len(lost)) == (360, 1)
    assert content_hash(project / "shots") == content_hash(here / "shots")
    assert pipeline.render(project, passes=["alpha"]).rendered == 0
    assert not (project / "cache/ranges").exists()


def test_a_wrong_address_is_refused_at_once(cluster, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "local"):
            with pytest.raises(RoomreelError, match="cannot be used"):
                batch(make_homes(tmp_path / "homes", "a"), ray=address)
    assert not (tmp_path / "homes-films").exists()
