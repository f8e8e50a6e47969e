"""docker-compose.yml, as Compose reads it. That needs no container engine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = {"HPNET_ADMIN_TOKEN": "a", "POSTGRES_PASSWORD": "b", "GRAFANA_PASSWORD": "c"}


def config(folder, variables, *profiles):
    program = shutil.which("docker-compose") or pytest.skip("needs `docker-compose` on PATH")
    shutil.copy(FILE, folder)
    (folder / ".env").write_text("".join(f"{name}={text}\n" for name, text in variables.items()))
    command = [program, *(f"--profile={name}" for name in profiles), "config", "--format=json"]
    own = {"PATH": os.defpath, "HOME": str(folder)}
    return subprocess.run(command, cwd=folder, env=own, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("profiles", "own"),
    [([], {"hpnet"}), (["gpu"], {"hpnet-gpu"}), (["cpu", "learn"], {"hpnet", "learner"})],
)
def test_each_profile_runs_one_server_and_publishes_only_on_loopback(tmp_path, profiles, own):
    services = json.loads(config(tmp_path, SECRETS, *profiles).stdout)["services"]
    assert set(services) == own | {"postgres", "prometheus", "grafana"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("name", SECRETS)
def test_an_empty_secret_is_named(tmp_path, name):
    done = config(tmp_path, SECRETS | {name: ""})
    assert done.returncode and name in done.stderr
