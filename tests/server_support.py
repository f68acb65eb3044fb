"""What the tests of a real `roomreel serve` share."""

import subprocess
import sys
from contextlib import contextmanager

import zmq

from roomreel_protocol.connection import Connection


def serve_command(file, *options):
    return [sys.executable, "-m", "roomreel", "serve", "--connection-file", str(file), *options]


@contextmanager
def serving(file, *options):
    with subprocess.Popen(serve_command(file, *options), stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield server
        finally:
            server.kill()


@contextmanager
def raw_socket(file):
    """With the client's keys, but free to send anything."""
    connection = Connection.from_file(file)
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 60_000
        socket.curve_serverkey = connection.server_public_key.encode()
        socket.curve_publickey = connection.client_public_key.encode()
        socket.curve_secretkey = connection.client_secret_key.encode()
        socket.connect(connection.endpoint)
        yield socket
