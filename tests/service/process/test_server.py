import os
import shlex
import signal
import socket
import subprocess

import pytest

import toy
from hpnet.policy.intent import Intent
from hpnet_service.models.catalogue import starter
from hpnet_service.models.startup import start
from hpnet_service.process.server import PortTaken, plan_workers, warn_if_open
from hpnet_service.settings import Settings
from postgres import shared_postgres
from serving import HPNET, TOKEN, environment, eventually, serve, spawn

CLOSE = {"connection": "close"}


def thresholds(server, requests=30):
    """Over new connections, so that every worker answers some."""
    sent = (
        server.http.post("/classify", content=toy.image(), headers=CLOSE) for _ in range(requests)
    )
    return {response.json()["threshold"] for response in sent}


def test_workers_share_one_port_and_take_up_a_change_together(tmp_path, bundle):
    with spawn(tmp_path, bundle, workers=2) as server:
        probes = [server.http.get("/healthz", headers=CLOSE) for _ in range(30)]
        assert len({probe.headers["x-request-id"][:12] for probe in probes}) == 2
        with pytest.raises(PortTaken), serve(tmp_path, bundle=bundle, port=server.address[1]):
            pass
        server.admin.put("/admin/threshold", json={"threshold": 0.3}, headers=CLOSE)
        assert thresholds(server) == {0.3}


def test_a_worker_that_dies_is_replaced_and_its_counts_stay(tmp_path, bundle):
    with spawn(tmp_path, bundle, workers=2) as server:
        server.admin.put("/admin/threshold", json={"threshold": 0.3}, headers=CLOSE)
        thresholds(server, requests=30)
        worker = next(line["pid"] for line in server.logged() if line.get("handler") == "/classify")
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: any("replaced" in line["message"] for line in server.logged()))
        assert thresholds(server, requests=30) == {0.3}
        assert server.metric("hpnet_images_total") == 30 + 30
        assert server.metric("hpnet_threshold") == 0.3
        server.process.terminate()
        assert server.process.wait(30) == 0


def test_a_worker_replaced_while_the_database_is_away_keeps_the_model_and_policy(tmp_path, bundle):
    def logged(text):
        return [line for line in server.logged() if text in line["message"]]

    postgres = shared_postgres()
    toy.write_bundle(tmp_path / "models/new", classes=("x", "y", "z"))
    with spawn(tmp_path, bundle, workers=2, database_url=postgres.new_database()) as server:
        server.admin.put("/admin/model", json={"bundle": "new", "policy": {"threshold": 0.3}})
        with postgres.outage():
            os.kill(logged("The threshold is now")[0]["pid"], signal.SIGKILL)
            eventually(lambda: logged("replaced"))
            sent = [
                server.http.post("/classify", content=toy.image(), headers=CLOSE) for _ in range(30)
            ]
    assert len({response.headers["x-request-id"][:12] for response in sent}) == 2
    assert {(r.json()["label"], r.json()["threshold"]) for r in sent} == {("x", 0.3)}


def test_sigterm_fails_readiness_then_drains(tmp_path, bundle):
    data = toy.image()
    arguments = {"port": "tcp://10.0.0.1:8000", "drain_seconds": 2}
    with (
        spawn(tmp_path, bundle, "--port", 0, **arguments) as server,
        socket.create_connection(server.address, 20) as upload,
    ):
        server.admin.post("/classify", content=data, headers={"x-request-id": "trace-7"})
        upload.sendall(b"POST /classify HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % len(data))
        server.process.terminate()
        eventually(lambda: server.http.get("/readyz").status_code == 503)
        assert server.classify(data)["label"] == "cat"
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(2.5)
        upload.sendall(data)
        assert upload.recv(1000).startswith(b"HTTP/1.1 200")
        assert server.process.wait(30) == 0
    assert len(server.logged()) == len(server.log.read_text().splitlines())
    assert [line["status"] for line in server.logged() if line.get("request_id") == "trace-7"] == [
        200
    ]
    assert TOKEN not in server.log.read_text()


def test_a_cheap_model_gets_a_process_for_each_core(tmp_path, bundle):
    active = start(Settings(bundle=bundle, data_dir=tmp_path, device="cpu"))
    assert [plan_workers(active, cores) for cores in (1, 4, 64)] == [1, 4, 8]


def test_with_no_bundle_the_starter_is_served(tmp_path):
    assert start(Settings(data_dir=tmp_path, device="cpu")).model.bundle.path == starter()


def test_the_demo_finds_a_port_and_shows_both_outcomes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*HPNET, "demo", "--exit", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(text in done.stdout for text in ("accepted as bag", "(hard)", "(unfamiliar)"))
    assert not (tmp_path / "data").exists()


def test_the_demo_suggests_a_command_that_runs_outside_its_environment(tmp_path):
    command = [*HPNET, "demo", "--port", "0"]
    with subprocess.Popen(command, env=environment(tmp_path), stdout=subprocess.PIPE) as demo:
        try:
            line = next(line.decode() for line in demo.stdout if b"YOUR_IMAGES" in line)
        finally:
            demo.terminate()
    suggested = [*shlex.split(line), "--help"]
    assert subprocess.run(suggested, env={"PATH": os.defpath}, capture_output=True).returncode == 0


def test_a_bundle_that_missed_its_target_is_served_by_the_printed_command(tmp_path):
    path = toy.write_bundle(tmp_path / "too strict", policy=Intent(target_error=0.0001))
    command = [*HPNET, "serve", path, "--data-dir", tmp_path / "my data", "--budget", "50%"]
    refused = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert refused.returncode == 1
    program, subcommand, *arguments = shlex.split(refused.stderr.splitlines()[-1])
    assert (program, subcommand) == ("hpnet", "serve")
    with spawn(tmp_path, *arguments) as server:
        policy = server.http.get("/model").json()["policy"]
    assert (policy["certified"], policy["intent"]["budget"]) == (True, 0.5)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("address", "keys", "warnings"),
    [
        ("0.0.0.0", {}, 1),
        ("::", {}, 1),
        ("0.0.0.0", {"api_keys": "key"}, 0),
        ("0.0.0.0", {"named_keys": "shop=key"}, 0),
        ("127.0.0.1", {}, 0),
        ("::1", {}, 0),
    ],
)
def test_a_start_warns_if_others_can_classify_without_a_key(caplog, address, keys, warnings):
    warn_if_open(Settings(**keys), address)
    assert caplog.text.count("anyone who reaches") == warnings
