"""One round through an installed hpnet, with nothing but its base dependencies.

`make lowest` runs it on the oldest versions that pyproject.toml allows.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

import hpnet
from hpnet_service.process.server import running
from hpnet_service.settings import Settings

STARTER = Path(__file__).parents[1] / "models" / "starter"
TOKEN = "admin-token-of-the-smoke-test"


def command(*arguments):
    subprocess.run([Path(sys.executable).with_name("hpnet"), *map(str, arguments)], check=True)


def queue_and_label(url, sample):
    headers = {"authorization": f"Bearer {TOKEN}"}
    with (
        hpnet.Client(url, token=TOKEN) as client,
        httpx2.Client(base_url=url, headers=headers, trust_env=False) as http,
    ):
        for path in ("/", "/docs", "/openapi.json", "/metrics", "/model", "/admin/review/status"):
            http.get(path).raise_for_status()
        http.put("/admin/threshold", json={"threshold": 1}).raise_for_status()
        form = {"image": (sample.name, sample.read_bytes())}
        assert http.post("/classify", files=form).json()["status"] == "accepted"
        http.put("/admin/threshold", json={"threshold": 0}).raise_for_status()
        answer = client.predict(sample)
        assert answer.review == "queued"
        claim = http.post("/review/claim").json()
        choice = {"lease": claim["lease"], "label": "bag"}
        http.post(f"/review/{claim['id']}/label", json=choice).raise_for_status()
        assert client.result(answer.id).label == "bag"


def main(folder):
    bundle, data, samples = folder / "bundle", folder / "data", STARTER / "samples"
    sample = min(samples.glob("bag/*"))
    command("calibrate", STARTER, samples, "--add", "--out", bundle)
    command("classify", bundle, sample)
    settings = Settings(bundle=bundle, data_dir=data, port=0, admin_token=TOKEN, audit_rate=0)
    with running(settings) as url:
        queue_and_label(url, sample)
    command("review", "export", "--out", folder / "export", "--data-dir", data)
    command("review", "purge", "--data-dir", data)
    assert [file.read_bytes() for file in folder.glob("export/bag/*")] == [sample.read_bytes()]


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
