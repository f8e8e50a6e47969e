"""The demo: its link, its samples, and what its views have to show."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

import toy
from browsing import button, go_to, upload
from serving import HPNET, TOKEN, environment


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    command, own = [*HPNET, "demo", "--port", "0"], environment(tmp_path_factory.mktemp("demo"))
    with subprocess.Popen(command, env=own, stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield next(line.strip() for line in demo.stdout if "#demo=" in line)
        finally:
            demo.terminate()


def test_the_link_signs_in_and_leaves_no_secret_in_the_address(page, link):
    page.goto(link)
    expect(page.locator("#who")).to_have_text("admin")
    assert page.url == link.partition("#")[0] + "#/try"


def test_the_queue_and_tune_have_something_to_show(page, link):
    page.goto(link)
    expect(page.locator("#who")).to_have_text("admin")
    go_to(page, "Review")
    expect(page.locator("#subject img")).to_be_visible()
    go_to(page, "Tune")
    for tile in ("#live-audit", "#live-rejected"):
        expect(page.locator(tile)).to_have_text(re.compile(r"\d%"))
    expect(page.locator("#alarm")).to_be_hidden()


def test_a_photo_is_rejected_with_what_the_starter_knows(page, link):
    page.goto(link)
    button(page, "trouser").click()
    expect(page.locator("#answer-label")).to_have_text("trouser")
    expect(page.locator("#answer-starter")).to_be_hidden()
    button(page, "photo of a cat").click()
    expect(page.locator("#answer-status")).to_have_text("Rejected")
    expect(page.locator("#answer-starter")).to_be_visible()


def test_no_link_signs_in_to_a_real_server(page, start):
    page.refusals = {401}
    server = start()
    page.goto(f"{server.url}/#demo={TOKEN}")
    expect(page.locator("#try-notice")).to_contain_text("another run of the demo")
    expect(page.locator("#sign-in-link")).to_be_visible()
    assert TOKEN not in page.url


def test_another_model_gets_no_samples(page, start):
    with page.expect_request_finished(lambda request: request.url.endswith("/page/gallery")):
        page.goto(start().url)
    assert upload(page, toy.image(0.1))["status"] == "accepted"
    expect(page.locator("#gallery")).to_be_hidden()
