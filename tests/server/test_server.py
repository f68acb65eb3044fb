"""`roomreel serve` as a real process, with real workers, driven through the client."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import sys
import time

import msgpack
import numpy as np
import psutil
import pytest
import zmq

from batch_support import wait_until
from roomreel import pipeline
from roomreel.server.lane import MOST_FOLLOWERS, MOST_WAITING
from roomreel_protocol import messages as m
from roomreel_protocol.client import Client
from roomreel_protocol.codec import decode, encode
from roomreel_protocol.connection import Connection
from roomreel_protocol.errors import BackendUnavailable, RequestFailed
from server_support import raw_socket, serve_command, serving

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")


def assert_no_process_is_left(server):
    """Workers inherit the server's stdout, which closes only when the last of them has gone."""
    server.communicate(timeout=10)


def failure(call):
    with pytest.raises(RequestFailed) as caught:
        call.result()
    return caught.value


def job_of(client, call):
    return next(job for job in client.send(m.ListJobs()).result().jobs if job.id == call.id)


def start_long_job(client, project):
    """Submit a render of several minutes, and wait until it reports."""
    poses = np.tile(pipeline.read_scene(project).views[0].camera.world_from_camera, (5000, 1, 1))
    poses[:, 2, 3] += np.linspace(0, 0.1, len(poses))
    path = m.CameraPath(30.0, (1280, 720), poses, np.tile([900.0, 900, 640, 360], (len(poses), 1)), [])
    client.send(m.WritePath(str(project), "long", path)).result()
    events = []
    call = client.send(m.Submit("render", {"project": project, "name": "long"}), events.append)
    wait_until(lambda: client.poll() or call.done or any(getattr(event, "fraction", 0) for event in events))
    assert not call.done, call.outcome
    return call


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("server") / "connection.json"
    with serving(file):
        yield file


@pytest.fixture
def client(file):
    with Client(file) as client:
        yield client
        for job in client.send(m.ListJobs()).result().jobs:
            client.send(m.Cancel(job.id)).result()


@pytest.fixture
def preview(project):
    camera = pipeline.read_scene(project).views[0].camera
    return m.Preview(str(project), m.Camera(camera.world_from_camera, camera.lens, camera.size))


def test_jobs_report_progress_and_return_their_summary(client, project):
    planned = client.run("path", project=project, seconds=1, fps=6, size=(64, 48))
    events = []
    rendered = client.send(m.Submit("render", {"project": project}), events.append).result().value
    assert len(rendered["files"]) == planned["frames"]
    assert all((project / rendered["folder"] / name).is_file() for name in rendered["files"])
    assert [event.fraction for event in events if isinstance(event, m.Progress)][-1] == 1


def test_in_betweens_are_a_job_too(client, project, tmp_path):
    photos = [str(project / "photos" / name) for name in ("03.jpg", "05.jpg")]
    made = client.run("inbetween", sources=photos, output=tmp_path, generator="guide", count=2, masks="off")
    assert made["gaps"][0]["files"] == sorted(file.name for file in (tmp_path / "frames").iterdir())


def test_scenes_and_previews_equal_those_of_the_python_api(client, project, preview):
    scene, sent = pipeline.read_scene(project), client.send(m.ReadScene(str(project))).result()
    assert set(map(tuple, sent.points)) == set(map(tuple, scene.points.astype(np.float32)))
    assert [project / view.file for view in sent.views] == [view.file for view in scene.views]
    expected = pipeline.preview(project, scene.views[0].camera)
    assert expected.std() > 5
    np.testing.assert_array_equal(client.send(preview).result().pixels, expected)


def test_a_preview_gives_depth_on_request_and_freed_memory_comes_back(client, project, preview):
    plain = client.send(preview).result()
    client.send(m.FreeMemory()).result()
    deep = client.send(m.Preview(preview.project, preview.camera, preview.device, depth=True)).result()
    assert plain.depth is None
    assert np.abs(deep.pixels - plain.pixels.astype(int)).max() <= 1
    # The round room's wall is 3 m from its middle, and the camera is under a metre from there.
    assert 2 < np.median(deep.depth) < 4


def test_freeing_memory_ends_idle_workers_only(client, project, preview):
    server = psutil.Process(client.send(m.Hello()).result().pid)
    call = start_long_job(client, project)
    before = set(server.children())
    client.send(m.FreeMemory()).result()
    (ended,) = before - set(server.children())
    assert ended.pid != job_of(client, call).worker_pid
    call.cancel()
    assert failure(call).kind == "cancelled"


def test_a_written_path_reads_back(client, project, preview):
    poses, lenses = np.tile(preview.camera.world_from_camera, (4, 1, 1)), np.tile([50.0, 52, 30, 20], (4, 1))
    client.send(m.WritePath(str(project), "mine", m.CameraPath(30 / 1.001, (64, 48), poses, lenses, [2]))).result()
    path = client.send(m.ReadPath(str(project), "mine")).result()
    assert (path.fps, path.size, path.cuts) == (30 / 1.001, (64, 48), [2])
    np.testing.assert_allclose(path.world_from_camera, poses, atol=1e-5)
    np.testing.assert_allclose(path.lens, lenses)


def test_mistakes_come_back_as_messages(client, project, preview):
    sheared = m.CameraPath(30.0, (64, 48), np.ones((1, 4, 4)), np.ones((1, 4)), [])
    for request, words in [
        (m.Submit("paint", {}), "no job named 'paint'"),
        (m.Submit("render", {"project": project / "absent"}), "absent does not exist"),
        (m.Submit("render", {"project": project, "colour": 1}), "colour"),
        (m.WritePath(str(project), "bad", sheared), "pose"),
        (dataclasses.replace(preview, camera=dataclasses.replace(preview.camera, size=(0, -4))), "size"),
        (m.Watch("absent"), "no job with the id absent"),
    ]:
        error = failure(client.send(request))
        assert (error.kind, error.details) == ("input", ""), request
        assert words in str(error)


def test_previews_and_paths_do_not_wait_for_a_job_and_stale_ones_are_dropped(client, project, preview):
    job = start_long_job(client, project)
    *older, newest = [client.send(preview) for _ in range(30)]
    assert newest.result().pixels.shape == (*preview.camera.size[::-1], 3)
    dropped = [call.outcome.kind for call in older if isinstance(call.outcome, RequestFailed)]
    assert len(dropped) > 15
    assert set(dropped) == {"stale"}
    assert client.run("path", project=project, seconds=1)["frames"] > 0
    assert job_of(client, job).state == "running"


def test_cancel_stops_a_queued_job_and_a_running_one(client, project):
    running = start_long_job(client, project)
    queued = client.send(m.Submit("encode", {"project": project}))
    assert job_of(client, queued).state == "queued"
    for call in (queued, running):
        call.cancel()
        assert failure(call).kind == job_of(client, call).state == "cancelled"


@posix_only
def test_cancel_kills_a_worker_that_does_not_listen(client, project):
    call = start_long_job(client, project)
    os.kill(job_of(client, call).worker_pid, signal.SIGSTOP)
    call.cancel()
    assert failure(call).kind == "cancelled"


@posix_only
def test_a_killed_worker_fails_its_own_job_only(client, project):
    doomed = start_long_job(client, project)
    following = client.send(m.Submit("render", {"project": project, "name": "long", "frames": (0, 2)}))
    os.kill(job_of(client, doomed).worker_pid, signal.SIGKILL)
    error = failure(doomed)
    assert (error.kind, job_of(client, doomed).state) == ("crashed", "failed")
    assert "memory" in str(error)
    assert len(following.result().value["files"]) == 2


def test_a_client_that_reconnects_finds_its_job(file, client, project):
    with Client(file) as first:
        job_id = start_long_job(first, project).id
    (job,) = [job for job in client.send(m.ListJobs()).result().jobs if job.state == "running"]
    assert (job.id, job.name, job.arguments["project"]) == (job_id, "render", str(project))
    events = []
    watch = client.send(m.Watch(job.id), events.append)
    wait_until(lambda: client.poll() or len(events) > 1)
    client.send(m.Cancel(job.id))
    assert failure(watch).kind == failure(client.send(m.Watch(job.id))).kind == "cancelled"


def test_a_client_with_another_key_is_refused(file, client, tmp_path):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    other = dataclasses.replace(Connection.from_file(file), client_public_key=public, client_secret_key=secret)
    other.write(tmp_path / "other.json")
    with Client(tmp_path / "other.json") as stranger, pytest.raises(BackendUnavailable, match="refused this client's"):
        stranger.send(m.Shutdown()).result()
    assert client.send(m.Hello()).result().pid


def test_a_client_without_keys_is_not_heard(file, client):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        socket.connect(client.endpoint)
        with contextlib.suppress(zmq.Again):
            socket.send_multipart(encode("1", m.Shutdown()), zmq.NOBLOCK)
        assert not socket.poll(500)
    assert client.send(m.Hello()).result().pid


def test_malformed_messages_are_answered_with_a_reason(file):
    with raw_socket(file) as socket:
        for frames, words in [
            ([b"hello"], "Not a Roomreel message"),
            ([msgpack.packb({"version": m.VERSION + 1, "id": "1"})], "same release"),
            (encode("2", m.Note("")), "not a request"),
        ]:
            socket.send_multipart(frames)
            _, error = decode(socket.recv_multipart())
            assert error.kind == "protocol"
            assert words in error.message


def test_a_second_server_leaves_the_first_one_its_file(file):
    before = file.read_text()
    second = subprocess.run(serve_command(file), capture_output=True, text=True, timeout=30)
    assert second.returncode == 2
    assert "already serving" in " ".join(second.stderr.split())
    assert file.read_text() == before


@pytest.mark.parametrize(
    ("name", "words"), [("notes", "not a connection"), ("", "not a connection"), ("notes/c", "cannot be")]
)
def test_a_server_takes_no_other_file_for_its_own(tmp_path, name, words):
    (tmp_path / "notes").write_text("Mine")
    ended = subprocess.run(serve_command(tmp_path / name), capture_output=True, text=True, timeout=60)
    assert (ended.returncode, words in ended.stderr) == (2, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Mine"]


def test_requests_past_the_limit_are_refused_until_there_is_room(tmp_path, project):
    with serving(tmp_path / "c.json"), Client(tmp_path / "c.json", patience=60) as client:
        running, job = start_long_job(client, project), m.Submit("encode", {"project": project})
        for request, most in ((m.Watch(running.id), MOST_FOLLOWERS), (job, MOST_WAITING)):
            *taken, refused = [client.send(request) for _ in range(most + 1)]
            assert (failure(refused).kind, str(most) in str(refused.outcome)) == ("busy", True)
        assert len(client.send(m.ListJobs()).result().jobs) == MOST_WAITING + 1
        taken[0].cancel()
        assert job_of(client, client.send(job)).state == "queued"


def test_a_killed_server_is_noticed_at_once_and_leaves_no_worker(tmp_path, project):
    with serving(tmp_path / "c.json") as server, Client(tmp_path / "c.json") as client:
        call = start_long_job(client, project)
        server.kill()
        start = time.monotonic()
        with pytest.raises(BackendUnavailable, match="has stopped"):
            call.result()
        assert time.monotonic() - start < 2
        assert_no_process_is_left(server)


@posix_only
def test_a_frozen_server_counts_as_dead(tmp_path):
    with serving(tmp_path / "c.json") as server, Client(tmp_path / "c.json", patience=1) as client:
        client.send(m.Hello()).result()
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        with pytest.raises(BackendUnavailable, match="has stopped"):
            client.send(m.Hello()).result()


@pytest.mark.parametrize(
    "way", ["request", "parent", *(pytest.param(s, marks=posix_only) for s in ("SIGTERM", "SIGINT"))]
)
def test_the_server_cleans_up_when_it_stops(tmp_path, way):
    file = tmp_path / "c.json"
    with (
        subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as parent,
        serving(file, "--parent-pid", str(parent.pid)) as server,
        Client(file) as client,
    ):
        client.send(m.Submit("encode", {"project": tmp_path}))
        wait_until(lambda: client.send(m.ListJobs()).result().jobs[0].state != "queued")
        if way == "request":
            client.send(m.Shutdown()).result()
        elif way == "parent":
            parent.communicate()
        else:
            server.send_signal(getattr(signal, way))
        assert_no_process_is_left(server)
        assert server.returncode in ((0, 130) if way == "SIGINT" else (0,))
        assert not file.exists()
