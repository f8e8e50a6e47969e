"""A real Label Studio on loopback, which reports to nobody. `make label-studio` installs one."""

import os
import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from serving import eventually

PROGRAM = "HPNET_TEST_LABEL_STUDIO"
QUIET = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


class Studio(httpx2.Client):
    email, password, token = "ana@example.com", "password-of-the-tests", "token0of0the0tests"

    def __init__(self, url):
        headers = {"authorization": f"Token {self.token}"}
        super().__init__(base_url=f"{url}/api/", headers=headers, trust_env=False, timeout=60)
        self.url = url

    def call(self, method, path, body=None, **query):
        response = self.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json() if response.content else None


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    if not (program := os.environ.get(PROGRAM)):
        pytest.skip(f"needs {PROGRAM} to name the program; `make label-studio` sets it")
    folder = tmp_path_factory.mktemp("label-studio")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    folders = dict.fromkeys(["HOME", "LABEL_STUDIO_BASE_DATA_DIR"], str(folder))
    command = [program, "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port), "--user-token", Studio.token]
    command += ["--username", Studio.email, "--password", Studio.password]
    log, environment = folder / "log", {"PATH": os.environ["PATH"], **folders, **QUIET}

    def ready():
        assert process.poll() is None, log.read_text()
        with suppress(httpx2.TransportError):
            return client.get("projects/").is_success

    with (
        log.open("wb") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as process,
        Studio(f"http://127.0.0.1:{port}") as client,
    ):
        try:
            eventually(ready, 600)
            yield client
        finally:
            process.terminate()
