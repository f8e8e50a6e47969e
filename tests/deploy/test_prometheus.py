"""The alerts and the dashboard, against a real Prometheus that scrapes a real server."""

import itertools
import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

import toy
from serving import eventually, spawn

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "deploy" / "prometheus"
RULES = (CONFIG / "alerts.yml").read_text()
ALERTS = re.findall(r"- alert: (\w+)", RULES)
DASHBOARD = json.loads((ROOT / "deploy" / "grafana" / "dashboards" / "hpnet.json").read_text())


def program(name):
    return shutil.which(name) or pytest.skip(f"needs `{name}` (Debian's `prometheus`)")


@contextmanager
def scraping(folder, server):
    """A client of Prometheus under the shipped configuration, sped up and pointed at `server`."""
    config = (CONFIG / "prometheus.yml").read_text().replace("15s", "250ms")
    (folder / "prometheus.yml").write_text(
        config.replace("hpnet:8000", "{}:{}".format(*server.address))
    )
    shutil.copy(CONFIG / "alerts.yml", folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [
        program("prometheus"),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=samples",
        f"--web.listen-address={address}",
    ]
    with (
        subprocess.Popen(command, cwd=folder) as process,
        httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=30) as client,
    ):

        def ready():
            assert process.poll() is None
            try:
                return client.get("/-/ready").is_success
            except httpx2.ConnectError:
                return False

        try:
            eventually(ready)
            yield client
        finally:
            process.terminate()


def query(prometheus, expression):
    response = prometheus.get("/api/v1/query", params={"query": expression})
    assert response.is_success, (expression, response.text)
    return [float(series["value"][1]) for series in response.json()["data"]["result"]]


def use(server, serial):
    """Two images accepted, one rejected and one unreadable, and a label for all that waits."""
    for hardness in (0.1, 0.2, 0.9):
        server.classify(toy.image(hardness, unique=next(serial)))
    assert server.http.post("/classify", content=b"text").status_code == 415
    while (claimed := server.admin.post("/review/claim")).status_code == 200:
        claim = claimed.json()
        label = {"lease": claim["lease"], "label": "cat"}
        server.admin.post(f"/review/{claim['id']}/label", json=label).raise_for_status()


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    program("prometheus")
    folder, serial = tmp_path_factory.mktemp("watched"), itertools.count()
    bundle = toy.write_bundle(folder / "toy")
    with (
        spawn(folder, bundle, workers=2, audit_rate=1, audit_daily_limit=10**6) as server,
        scraping(folder, server) as client,
    ):

        def seen():
            use(server, serial)
            rounds = query(client, 'increase(hpnet_images_total{status="error"}[1m]) > 3')
            return rounds and query(client, "hpnet_audit_error >= 0")

        eventually(seen, 40)
        yield client


def test_promtool_passes_the_alert_tests():
    command = [program("promtool"), "test", "rules", "alerts.test.yml"]
    done = subprocess.run(command, cwd=CONFIG, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tested_and_has_a_line_in_the_runbook():
    tested = re.findall(r"alertname: (\w+)\n", (CONFIG / "alerts.test.yml").read_text())
    page = (ROOT / "docs/reference/monitoring.md").read_text()
    runbook = re.findall(r"^\| `(Hpnet\w+)`", page, re.M)
    assert set(ALERTS) == set(tested) == set(runbook)


def test_every_dashboard_query_returns_a_number(prometheus):
    queries = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
    assert queries
    filled = [q.replace("$namespace", ".*").replace("$__rate_interval", "1m") for q in queries]
    assert [q for q in filled if not any(map(math.isfinite, query(prometheus, q)))] == []


def test_the_rules_select_series_that_the_server_exports(prometheus):
    """promtool's series are made up, so a renamed metric or label would pass there."""
    selectors = set(re.findall(r"(?<![\w:])(?:hpnet_\w+|up(?=\{))(?:\{.*?\})?", RULES))
    missing = {selector for selector in selectors if not query(prometheus, selector)}
    assert missing == {'hpnet_requests_total{code="500"}'}


def test_the_rules_evaluate_and_a_healthy_server_fires_none(prometheus):
    def evaluated():
        groups = prometheus.get("/api/v1/rules").json()["data"]["groups"]
        rules = [rule for group in groups for rule in group["rules"]]
        return all(rule["health"] == "ok" for rule in rules) and rules

    alerts = [rule for rule in eventually(evaluated) if rule["type"] == "alerting"]
    assert sorted(rule["name"] for rule in alerts) == sorted(ALERTS)
    assert [rule["name"] for rule in alerts if rule["state"] == "firing"] == []
    assert eventually(lambda: query(prometheus, "namespace:hpnet_reject_rate_gap:15m > -1"))
