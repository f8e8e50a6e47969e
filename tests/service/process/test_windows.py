"""What differs on Windows, as far as another system can show it."""

import asyncio
import mimetypes
import sys

import uvicorn

import toy
from hpnet_service.process import worker
from serving import eventually, serve, spawn


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(tmp_path, bundle):
    mimetypes.add_type("text/plain", ".js")
    with serve(tmp_path, bundle=bundle) as server:
        served = server.http.get("/page/main.js").headers["content-type"]
    assert served.startswith("text/javascript")


def test_several_workers_get_a_loop_that_can_share_a_socket(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        name = worker.event_loop(workers=2)
    config = uvicorn.Config("unused:app", loop=name, log_config=None)
    assert config.get_loop_factory() is asyncio.SelectorEventLoop


def test_workers_drain_without_being_sent_a_signal(tmp_path, bundle, monkeypatch):
    program = "import os; del os.kill; from hpnet_cli.main import main; main()"
    monkeypatch.setattr("serving.HPNET", [sys.executable, "-c", program])
    with spawn(tmp_path, bundle, workers=2, drain_seconds=1) as server:
        server.process.terminate()
        eventually(lambda: server.http.get("/readyz").status_code == 503)
        assert server.classify(toy.image())["label"] == "cat"
        assert server.process.wait(30) == 0
