"""The commands that a newcomer copies, run as they stand in the docs."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
from PIL import Image

from dataset_files import save
from hpnet.bundle.files import Bundle
from serving import eventually
from shapes import pattern, write_classes

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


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

    def ready(self):
        with suppress(httpx2.TransportError):
            return self.http.get("/readyz").is_success


def test_the_quick_start_and_the_readme_from_training_to_a_swap(tmp_path):
    write_classes(tmp_path / "photos", {"tulips": 700, "roses": 700})
    save(tmp_path / "tulip.jpg", pattern(0, 700), quality=95)
    save(tmp_path / "bottle.jpg", Image.new("L", (28, 28), 255))
    train, serve, classify, tune, add, read, retrain, swap = blocks("docs/quickstart.md", "sh")
    assert blocks("README.md", "sh")[0].endswith(train + serve)
    shown = blocks("README.md", "console")[0].splitlines()

    with Terminal(tmp_path) as terminal:
        terminal.run(train)
        assert (tmp_path / "models/photos-report.html").exists()
        terminal.run(serve)
        assert [each["status"] for each in terminal.answers(classify)] == ["accepted", "rejected"]
        for command, printed in zip(shown[::2], shown[1::2], strict=True):
            [answer] = terminal.answers(command.removeprefix("$ "))
            for key, value in json.loads(printed.replace(", ...", "")).items():
                assert type(answer[key]) is float if type(value) is float else answer[key] == value

        preview, policy = terminal.answers(tune)
        assert policy["certified"] and policy["version"] == preview["version"] + 1

        reviewer = {"authorization": f"Bearer {terminal.run(add).strip()}"}
        while (claim := terminal.http.post("/review/claim", headers=reviewer)).status_code == 200:
            label = {"lease": claim.json()["lease"], "label": "roses"}
            terminal.http.post(f"/review/{claim.json()['id']}/label", json=label, headers=reviewer)
        [page] = terminal.answers(read)
        assert ("order-17", "roses") in [(r["reference"], r["label"]) for r in page["results"]]

        terminal.run(retrain)
        _, model = terminal.answers(swap)
        assert model["id"] == Bundle.open(tmp_path / "models/photos-2").id
        assert model["policy"]["certified"] and model["policy"]["intent"]["target_error"] == 0.02


def test_the_first_examples_without_a_server(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(blocks("docs/in-process.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("accepted ankle-boot 0.")
    with Terminal(ROOT) as terminal:
        [answer] = terminal.answers(blocks("docs/in-process.md", "sh")[0])
    assert answer["label"] == Path(answer["path"]).parent.name


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, path)
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
