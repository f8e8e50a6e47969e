import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import toy
from hpnet import Client
from hpnet.inference.cores import usable_cores
from hpnet.inference.model import Model
from hpnet.inference.networks import Networks
from hpnet_service.classify.scheduler import Capacity, Scheduler
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from serving import eventually, serve


@pytest.fixture
def gate(monkeypatch):
    """Inference waits until this is set, as a slow model would."""
    opened, decide = threading.Event(), Networks.decide

    def slowly(*arguments):
        opened.wait(30)
        return decide(*arguments)

    monkeypatch.setattr(Networks, "decide", slowly)
    return opened


def post(server, data, length=None):
    link = socket.create_connection(server.address, 20)
    head = f"POST /classify HTTP/1.1\r\nhost: x\r\ncontent-length: {length or len(data)}\r\n\r\n"
    link.sendall(head.encode() + data)
    return link


def test_excess_is_shed_while_probes_answer_and_the_client_retries(tmp_path, bundle, gate):
    with serve(tmp_path, bundle=bundle, max_queue=2) as server, ThreadPoolExecutor() as pool:
        admitted = [pool.submit(server.classify, toy.image()) for _ in range(2)]
        eventually(lambda: server.metric("hpnet_queue_depth") == 2)
        shed = server.http.post("/classify", content=toy.image())
        assert (shed.status_code, shed.headers["retry-after"]) == (503, "1")
        assert server.http.get("/readyz").status_code == 200
        with Client(server.url) as client:
            patient = pool.submit(client.predict, toy.image())
            eventually(lambda: server.metric("hpnet_shed_requests_total", cause="images") == 2)
            gate.set()
            assert patient.result().label == "cat"
        assert [each.result()["label"] for each in admitted] == ["cat", "cat"]


def test_bytes_in_flight_are_bounded_but_announcing_takes_no_room(tmp_path, bundle):
    large = toy.image() + bytes(700_000)
    with serve(tmp_path, bundle=bundle, max_upload_mib=1) as server:
        with post(server, b"x", 60_000_000):
            assert server.classify(large)["label"] == "cat"
        with post(server, large, 800_000):
            eventually(lambda: server.metric("hpnet_upload_bytes") == len(large))
            assert server.http.post("/classify", content=large).status_code == 503
            assert server.classify(toy.image())["label"] == "cat"
        eventually(lambda: server.metric("hpnet_upload_bytes") == 0)
        assert server.classify(large * 3)["label"] == "cat"


@pytest.mark.parametrize("padding", [0, 300_000])
def test_work_for_a_client_that_left_is_dropped(fresh, gate, padding):
    with ExitStack() as stack:
        for busy in range(1, usable_cores() + 1):
            stack.enter_context(post(fresh, toy.image()))
            eventually(lambda n=busy: fresh.metric("hpnet_queue_depth") == n)
        with post(fresh, toy.image() + bytes(padding)):
            eventually(lambda: fresh.metric("hpnet_queue_depth") == usable_cores() + 1)
        time.sleep(0.1)  # only a request that waits this long is watched
        fresh.http.get("/healthz")  # by now the server has seen the hang-up
        gate.set()
        eventually(lambda: fresh.metric("hpnet_shed_requests_total", cause="client_gone") == 1)
        eventually(lambda: fresh.metric("hpnet_queue_depth") == 0)
    assert fresh.metric("hpnet_stage_images_total", stage="hpnet") == usable_cores()


def test_slow_clients_time_out_but_slow_answers_do_not(tmp_path, bundle, gate):
    with (
        serve(tmp_path, bundle=bundle, read_timeout_seconds=0.5) as server,
        post(server, toy.image()) as waiting,
        post(server, b"half", 1000) as upload,
        socket.create_connection(server.address, 20) as headers,
        socket.create_connection(server.address, 20) as silent,
    ):
        headers.sendall(b"POST /classify HTTP/1.1\r\nhos")
        assert upload.recv(1000).startswith(b"HTTP/1.1 408")
        assert headers.recv(1000).startswith(b"HTTP/1.1 408")
        assert silent.recv(1000) == b""
        gate.set()
        assert waiting.recv(1000).startswith(b"HTTP/1.1 200")


def test_with_one_lane_as_on_a_gpu_decoding_overlaps_inference(bundle, gate):
    model, metrics = Model.load(bundle, "cpu"), Metrics()
    active = ActiveModel(model, model.resolve(model.bundle.manifest.policy), 1)
    scheduler = Scheduler(Capacity(threads=3, lanes=1, queue=100, wait_seconds=100), metrics)

    async def until_decoded(count):
        line = f'hpnet_stage_images_total{{stage="decode"}} {count}.0'.encode()
        await asyncio.to_thread(eventually, lambda: line in metrics.render())

    async def run():
        scheduler.start()
        futures = scheduler.submit([toy.image()], active, bool)
        await until_decoded(1)
        futures += scheduler.submit([toy.image(0.1, i % 3) for i in range(30)], active, bool)
        await until_decoded(31)
        gate.set()
        return await asyncio.gather(*futures)

    decisions = asyncio.run(run())
    scheduler.stop()
    assert [each.guesses[0].label for each in decisions] == ["cat", *toy.CLASSES * 10]
    assert b"hpnet_batch_size_count 2.0" in metrics.render()


def test_a_failing_network_fails_only_its_requests(fresh, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Networks, "decide", lambda *_: 1 / 0)
        response = fresh.http.post("/classify", content=toy.image())
    assert response.status_code == 500
    assert "division" not in response.text
    assert "x-request-id" in response.headers
    assert fresh.metric("hpnet_upload_bytes") == 0
    assert fresh.classify(toy.image())["label"] == "cat"
