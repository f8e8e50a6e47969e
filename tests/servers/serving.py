"""Real servers on free loopback ports, for any test.

    with serve(tmp_path, bundle=path, threshold=0.3) as server:
        server.http.post("/classify", content=data)
        server.admin.put("/admin/threshold", json={"threshold": 0.5})

`serve` runs on a thread and takes `Settings` fields. `spawn` runs `hpnet serve` as a process and
takes its arguments and variables. Servers given the same folder share a database.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from hpnet_service.models.startup import start
from hpnet_service.process.server import running
from hpnet_service.settings import Settings

TOKEN = "admin-token-of-the-tests"
HPNET = [sys.executable, "-c", "from hpnet_cli.main import main; main()"]


@dataclass
class Server:
    url: str
    http: httpx2.Client
    admin: httpx2.Client
    process: subprocess.Popen | None = None
    log: Path | None = None

    @property
    def address(self):
        url = httpx2.URL(self.url)
        return url.host, url.port

    def classify(self, data, **query):
        response = self.http.post("/classify", content=data, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == name]
        assert samples, f"no metric {name}"
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    def logged(self):
        return _json_lines(self.log)


def eventually(condition, seconds=20):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return value


@contextmanager
def _connect(url, **more):
    options = {"base_url": url, "timeout": 60, "trust_env": False, "verify": False}
    with (
        httpx2.Client(**options) as http,
        httpx2.Client(**options, headers={"authorization": f"Bearer {TOKEN}"}) as admin,
    ):
        yield Server(url, http, admin, **more)


def _defaults(folder):
    folders = {"data_dir": folder / "data", "models_dir": folder / "models"}
    return folders | {"device": "cpu", "port": 0, "admin_token": TOKEN}


def restart(folder, **fields):
    """What a server would serve, without running one."""
    return start(Settings(**_defaults(folder) | fields))


@contextmanager
def serve(folder, **fields):
    with running(Settings(**_defaults(folder) | fields)) as url, _connect(url) as server:
        yield server


def environment(folder, **variables):
    """`variables` are settings by name. One that is None is left unset."""
    settings = {**_defaults(folder), "drain_seconds": 0, **variables}
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("HPNET_")}
    return inherited | {f"HPNET_{n.upper()}": str(v) for n, v in settings.items() if v is not None}


@contextmanager
def spawn(folder, *arguments, workers=1, **variables):
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as file:
        log = Path(file.name)
        process = subprocess.Popen(
            [*HPNET, "serve", *map(str, arguments)],
            env=environment(folder, workers=workers, **variables),
            stderr=file,
            start_new_session=True,
        )

    def announced():
        assert process.poll() is None, log.read_text()
        return next((line["url"] for line in _json_lines(log) if "url" in line), None)

    try:
        with _connect(eventually(announced, 60), process=process, log=log) as server:
            yield server
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _json_lines(log):
    return [json.loads(line) for line in log.read_text().split("\n")[:-1] if line.startswith("{")]
