"""The commands that a newcomer copies, run as they stand in the docs."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest
from PIL import Image

import hpnet
from dataset_files import save
from hpnet.bundle.files import Bundle
from serving import eventually
from shapes import pattern, write_classes

ROOT = Path(__file__).parents[2]
STARTER = ROOT / "models/starter"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def guide(page, language):
    return blocks(f"docs/guide/{page}.md", language)


def assert_shows(shown, printed, figures):
    """Without `figures`, the docs' numbers are from another model, and any may be printed."""
    for key, value in shown.items():
        if isinstance(value, dict):
            assert_shows(value, printed[key], figures)
        elif isinstance(value, float):
            assert printed[key] == pytest.approx(value, abs=0.001 if figures else 1), key
        else:
            assert printed[key] == value, key


class Terminal(ExitStack):
    """A shell in a folder. It differs from the docs in the port, and in training briefly."""

    def __init__(self, folder):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        kept = {name: text for name, text in os.environ.items() if not name.startswith("HPNET_")}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        own = {"PATH": path, "HPNET_PORT": str(port), "HPNET_DRAIN_SECONDS": "0", "no_proxy": "*"}
        self.options = {"cwd": folder, "env": kept | own}
        self.http = self.enter_context(
            httpx2.Client(base_url=f"http://{self.address}", trust_env=False)
        )

    def run(self, block):
        if block.startswith("hpnet serve"):
            server = self.enter_context(subprocess.Popen(block.split(), **self.options))
            self.callback(server.terminate)
            eventually(self.ready, 60)
            return ""
        script = 'curl() { command curl --silent --fail-with-body "$@" && echo; }\n'
        script += block.replace("localhost:8000", self.address)
        script = script.replace("hpnet train", "hpnet train --epochs 4")
        done = subprocess.run(["bash", "-ec", script], capture_output=True, **self.options)
        assert done.returncode == 0, (block, done.stdout, done.stderr)
        return done.stdout.decode()

    def answers(self, block):
        return [json.loads(line) for line in self.run(block).splitlines()]

    def replay(self, block, figures=True):
        """Run a console block, whose commands print the JSON that it shows."""
        lines = block.splitlines()
        script = "\n".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
        shown = [json.loads(line.replace(", ...", "")) for line in lines if line.startswith("{")]
        for document, printed in zip(shown, self.answers(script), strict=True):
            assert_shows(document, printed, figures)

    def transcript(self, block):
        """Run a console block of one command, which prints the lines that it shows."""
        command, *shown = block.splitlines()
        assert set(shown) - {"..."} <= set(self.run(command.removeprefix("$ ")).splitlines())

    def ready(self):
        with suppress(httpx2.TransportError):
            return self.http.get("/readyz").is_success


def test_from_labels_through_review_to_a_swap(tmp_path):
    write_classes(tmp_path / "photos", {"tulips": 700, "roses": 700})
    save(tmp_path / "tulip.jpg", pattern(0, 700), quality=95)
    save(tmp_path / "bottle.jpg", Image.new("L", (28, 28), 255))
    train, serve, _ = guide("labels", "sh")
    add, read, retrain, compare, swap = guide("review", "sh")
    assert train + serve in blocks("README.md", "sh")

    with Terminal(tmp_path) as terminal:
        terminal.run(train)
        assert (tmp_path / "models/photos-report.html").exists()
        terminal.run(serve)
        for block in [guide("labels", "console")[1], *blocks("README.md", "console")]:
            terminal.replay(block, figures=False)

        reviewer = {"authorization": f"Bearer {terminal.run(add).strip()}"}
        while (claim := terminal.http.post("/review/claim", headers=reviewer)).status_code == 200:
            label = {"lease": claim.json()["lease"], "label": "roses"}
            terminal.http.post(f"/review/{claim.json()['id']}/label", json=label, headers=reviewer)
        [page] = terminal.answers(read)
        assert ("order-17", "roses") in [(r["reference"], r["label"]) for r in page["results"]]

        terminal.run(retrain)
        assert "coverage" in terminal.run(compare)
        terminal.run(swap)
        model = terminal.http.get("/model").json()
        assert model["id"] == Bundle.open(tmp_path / "models/photos-2").id
        assert model["policy"]["certified"] and model["policy"]["intent"]["target_error"] == 0.02

        terminal.transcript(guide("review", "console")[-1])
        [page] = terminal.answers(read)
        assert "order-17" not in [result["reference"] for result in page["results"]]


def test_starting_with_no_labels_queues_every_image(tmp_path):
    shutil.copytree(STARTER / "samples/ankle-boot", tmp_path / "photos")
    serve, classify = guide("no-labels", "sh")
    assert serve in blocks("README.md", "sh")
    with Terminal(tmp_path) as terminal:
        terminal.run(serve)
        answers = terminal.answers(classify)
        assert {(each["reason"], each["review"]) for each in answers} == {("untrained", "queued")}
        terminal.replay(*guide("no-labels", "console"))


def test_tuning_the_starter_gives_the_figures_shown(tmp_path):
    with Terminal(tmp_path) as terminal:
        terminal.run("hpnet serve")
        for block in guide("tune", "console") + guide("one-class", "console"):
            terminal.replay(block)


def test_the_starter_is_refused_a_promise_in_the_words_shown():
    with pytest.raises(hpnet.Uncertifiable) as refusal:
        hpnet.Predictor.load(STARTER, max_miss={"shirt": "0.1%"})
    [shown] = guide("one-class", "text")
    assert " ".join(shown.split()) in str(refusal.value)


def test_the_guides_keys_let_in_only_their_applications(tmp_path):
    image = (STARTER / "samples/ankle-boot/0.png").read_bytes()
    with Terminal(tmp_path) as terminal:
        script = guide("deploy", "sh")[0] + 'echo "$shop" && printenv HPNET_NAMED_KEYS'
        shop, terminal.options["env"]["HPNET_NAMED_KEYS"] = terminal.run(script).split()
        terminal.run("hpnet serve")
        keyed = {"authorization": f"Bearer {shop}"}
        assert terminal.http.post("/classify", content=image, headers=keyed).is_success
        assert terminal.http.post("/classify", content=image).status_code == 401


def test_the_starter_without_a_server(tmp_path, monkeypatch, capsys):
    shutil.copytree(STARTER, tmp_path / "models/starter")
    with Terminal(tmp_path) as terminal:
        terminal.transcript(guide("labels", "console")[0])
        terminal.run(guide("labels", "sh")[-1])
    assert (tmp_path / "results.csv").exists() and any((tmp_path / "sorted/rejected").iterdir())

    monkeypatch.chdir(tmp_path)
    [example] = guide("labels", "python")
    exec(example, {})
    assert example.endswith(f"# {capsys.readouterr().out}")
