"""The connection file, and what a client says when it leads nowhere."""

import os
import socket
import time

import pytest
import zmq

from roomreel_protocol.client import Client
from roomreel_protocol.connection import Connection
from roomreel_protocol.errors import BackendUnavailable
from roomreel_protocol.messages import Hello


@pytest.fixture
def port():
    """A loopback port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.fixture
def file(tmp_path, port):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    Connection(f"tcp://127.0.0.1:{port.getsockname()[1]}", public, public, secret).write(tmp_path / "connection.json")
    return tmp_path / "connection.json"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_only_its_user_can_read_the_file(file):
    assert file.stat().st_mode & 0o777 == 0o600
    assert list(file.parent.iterdir()) == [file]


def test_a_missing_file_says_how_to_start_a_backend(tmp_path):
    with pytest.raises(BackendUnavailable, match=r"absent\.json does not exist\. Run 'roomreel serve'"):
        Client(tmp_path / "absent.json")


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: "[]", lambda text: text.replace('y": "', 'y": "x')]
)
def test_a_damaged_file_is_named(file, damage):
    file.write_text(damage(file.read_text()))
    with pytest.raises(BackendUnavailable, match=r"connection\.json"):
        Client(file)


def test_a_file_left_by_a_dead_backend_fails_at_once(file):
    start = time.monotonic()
    with Client(file) as client, pytest.raises(BackendUnavailable, match="is not running"):
        client.send(Hello()).result()
    assert time.monotonic() - start < 3


def test_a_port_that_never_answers_fails_in_time(file, port):
    port.listen()
    with Client(file, patience=0.2) as client:
        for _ in range(2):
            with pytest.raises(BackendUnavailable, match="does not answer"):
                client.send(Hello()).result()
