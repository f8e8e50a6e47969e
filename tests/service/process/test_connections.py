import socket
import time
from contextlib import ExitStack

import pytest

import toy
from serving import eventually, serve

GET = b"GET /healthz HTTP/1.1\r\nhost: x\r\n"
POST = b"POST /classify HTTP/1.1\r\nhost: x\r\n"


def upload(server, length, sent):
    link = socket.create_connection(server.address, 10)
    link.sendall(POST + b"content-length: %d\r\n\r\n" % length + sent)
    return link


def status(link):
    return int(link.recv(1000).split()[1])


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (GET + b"x: %b\r\n" % (b"a" * 60_000) * 100 + b"\r\n", 431),
        (GET + b"x: a\r\n" * 12_000 + b"\r\n", 431),
        (GET + b"x: " + b"a" * 70_000, 431),
        (GET + b"x: " + b"a" * 5_000_000, 431),
        (b"GET /" + b"a" * 5_000_000, 414),
        (b"GET /" + b"a" * 70_000 + b" HTTP/1.1\r\n\r\n", 414),
        (POST + b"transfer-encoding: chunked\r\n\r\n0\r\nx: " + b"a" * 600_000, 431),
        (GET + b"cookie: " + b"a" * 60_000 + b"\r\n\r\n", 200),
    ],
    ids=["large", "many", "unended", "endless", "endless URL", "long URL", "trailer", "cookie"],
)
def test_headers_are_bounded(server, sent, expected):
    with socket.create_connection(server.address, 10) as link:
        link.sendall(sent)
        assert status(link) == expected


def test_bytes_earn_no_time_to_be_silent_in(tmp_path, bundle):
    size = 4_000_000
    with (
        serve(tmp_path, bundle=bundle, read_timeout_seconds=0.3) as server,
        upload(server, size, bytes(size - 1)) as silent,
    ):
        assert status(silent) == 408
        eventually(lambda: server.metric("hpnet_upload_bytes") == 0)


def test_a_slow_but_steady_upload_gets_through(tmp_path, bundle):
    data, piece = toy.image().ljust(8000, b"\0"), 200
    with (
        serve(tmp_path, bundle=bundle, read_timeout_seconds=0.7) as server,
        upload(server, len(data), b"") as link,
    ):
        for start in range(0, len(data), piece):
            time.sleep(0.05)
            link.sendall(data[start : start + piece])
        assert status(link) == 200


def test_large_uploads_leave_room_for_small_ones(tmp_path, bundle):
    size = 2**19
    with serve(tmp_path, bundle=bundle, max_upload_mib=1) as server, ExitStack() as stack:
        stack.enter_context(upload(server, size, bytes(size - 1)))
        eventually(lambda: server.metric("hpnet_upload_bytes") == size - 1)
        assert status(stack.enter_context(upload(server, size, b""))) == 503
        assert server.classify(toy.image())["label"] == "cat"
