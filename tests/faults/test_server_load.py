"""A real server under a flood of bad messages, and with many clients."""

import random
from concurrent.futures import ThreadPoolExecutor

import msgpack
import psutil
import pytest
import zmq

from roomreel import pipeline
from roomreel.server.main import MAX_FRAME_BYTES
from roomreel_protocol import messages as m
from roomreel_protocol.client import Client
from roomreel_protocol.codec import decode, encode
from server_support import raw_socket, serving


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("load") / "connection.json"
    with serving(file):
        yield file


def megabytes(file):
    with Client(file) as client:
        return psutil.Process(client.send(m.Hello()).result().pid).memory_info().rss / 1e6


def malformed(rng):
    header = {"version": m.VERSION, "id": "1", "type": "Watch", "body": {"job_id": "none"}}
    odd = rng.choice([None, -1, 2**63, 1.5, b"x", [[]], {"": {}}, msgpack.ExtType(1, rng.randbytes(9))])
    whole = msgpack.packb(header)
    return rng.choice(
        [
            [rng.randbytes(rng.randrange(200))],
            [whole[: rng.randrange(len(whole))]],
            [msgpack.packb(header | {rng.choice(list(header)): odd})],
            [msgpack.packb(header | {"body": {"job_id": odd}})],
            [msgpack.packb(header | {"type": "x" * 20_000})],
            [b"\xdd\xff\xff\xff\xff"],  # A list that claims four billion items.
            [b"\x91" * 5000],  # Lists nested 5,000 deep.
            [b""] * 50,
        ]
    )


def test_ten_thousand_malformed_messages_are_each_answered_in_flat_memory(file):
    rng, sizes = random.Random(0), []
    with raw_socket(file) as socket:
        for count in range(100):
            for _ in range(100):
                socket.send_multipart(malformed(rng))
            for _ in range(100):
                _, error = decode(socket.recv_multipart())
                assert (error.kind, bool(error.message)) == ("protocol", True)
            sizes += [megabytes(file)] if count in (9, 99) else []
    assert sizes[1] - sizes[0] < 5


def test_oversized_messages_and_replies_that_nobody_reads_cost_no_lasting_memory(file):
    before, huge = megabytes(file), bytes(MAX_FRAME_BYTES + 1)
    for _ in range(3):
        with raw_socket(file) as socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            socket.send(huge, copy=False)
            assert monitor.poll(60_000)
            socket.disable_monitor()
    with raw_socket(file) as socket:
        for _ in range(5000):
            socket.send_multipart(encode("1", m.Watch("x" * 1000)))
        assert megabytes(file) - before < 20
    with raw_socket(file) as socket:
        socket.send(b"\xdd" + (8 << 20).to_bytes(4) + b"\x90" * (8 << 20))  # Eight million empty lists.
        assert decode(socket.recv_multipart())[1].kind == "protocol"
    assert megabytes(file) - before < 50


def test_twenty_clients_at_once_each_get_their_own_answers(file, project):
    camera = pipeline.read_scene(project).views[0].camera

    def use(number):
        with Client(file, patience=60) as client:
            seen = camera.resized(size := (32 + number, 24))
            for _ in range(5):
                frame = client.send(m.Preview(str(project), m.Camera(seen.world_from_camera, seen.lens, size), "cpu"))
                job = client.send(m.Submit("read_settings", {"project": project}))
                assert frame.result().pixels.shape == (24, 32 + number, 3)
                assert job.result().value["storyboard"]["size"] == [1920, 1080]

    sizes = []
    with ThreadPoolExecutor(20) as pool:
        for _ in range(3):
            list(pool.map(use, range(20)))
            sizes.append(megabytes(file))
    assert sizes[2] - sizes[0] < 10
