import subprocess

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import expect

from browsing import button, go_to, soon, upload, visit
from dataset_files import save
from reviewing import Reviewer
from serving import HPNET, eventually, spawn

CLASSES = ("good", "scratch", "dent")


def part(kind, seed):
    """A grey plate with nothing, a line or a dark spot on it."""
    random = np.random.default_rng([kind, seed])
    pixels, at = random.normal(170, 8, (28, 28)), random.integers(8, 14)
    if kind == 1:
        pixels[at : at + 2] = 255
    if kind == 2:
        pixels[at : at + 8, at : at + 8] = 40
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def test_from_two_commands_to_a_first_accepted_answer(page, tmp_path):
    for kind, name in enumerate(CLASSES):
        for seed in range(130):
            save(tmp_path / "photos" / name / f"{seed}.png", part(kind, seed), "PNG")
    arguments = "--classes", ",".join(CLASSES), "--target-error", "5%", "--learn", "--no-promote"
    with spawn(tmp_path, *arguments, workers=2) as server:

        def learning():
            return server.admin.get("/admin/learning").json()

        command = [*HPNET, "classify", server.url, tmp_path / "photos"]
        sent = subprocess.run(command, capture_output=True, text=True, check=True)
        assert sent.stdout.count('"untrained"') == 390

        visit(page, server, "review")
        page.locator("#subject[aria-busy=false]").wait_for()
        shown = page.locator("#subject-reference").text_content()
        button(page, next(name for name in CLASSES if f"/{name}/" in shown)).click()
        eventually(lambda: learning()["labels"] == 1)
        go_to(page, "Tune")
        expect(page.locator("#learning-step")).to_contain_text("too few labels")

        parent = psutil.Process(server.process.pid)
        [learner] = (child for child in parent.children() if child.nice() > parent.nice())
        learner.suspend()  # so that one round sees all the labels
        reviewer = Reviewer(server)
        for _ in range(340):
            claim = reviewer.claim()
            reviewer.label(claim, claim["reference"].split("/")[-2])
        learner.resume()
        eventually(lambda: learning()["offered"], 300)
        soon(page, button(page, "Promote learned-")).to_be_visible()
        button(page, "Promote learned-").click()
        expect(page.locator("#live-bound")).to_have_text("≤ 5%")

        eventually(lambda: server.admin.get("/admin/review/status").json()["backlog"]["items"] < 25)
        go_to(page, "Try")
        save(tmp_path / "new.png", part(2, 1000), "PNG")
        assert upload(page, (tmp_path / "new.png").read_bytes())["label"] == "dent"
        expect(page.locator("#answer-status")).to_have_text("Accepted")
        page.close()
    eventually(lambda: not learner.is_running() or learner.status() == psutil.STATUS_ZOMBIE)
