"""Chromium, and real servers for it to visit."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from serving import serve

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 740}, "has_touch": True, "is_mobile": True},
}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs `chromium` on PATH")
    offline = ["--disable-background-networking", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def start(tmp_path, bundle):
    """Starts a server without audits, which would add random images to the queue."""
    with ExitStack() as servers:
        yield lambda **fields: servers.enter_context(
            serve(tmp_path, **{"bundle": bundle, "audit_rate": 0, **fields})
        )


@pytest.fixture
def screen():
    """A test that is parametrized by `screen` runs on those of `SCREENS`."""
    return "desktop"


@pytest.fixture
def page(browser, start, screen):
    """Fails the test on any error in the console but the refusals in `page.refusals`.

    `page.warnings` counts the times that the browser asked whether to leave.
    """
    with browser.new_context(**SCREENS[screen]) as context:
        page, errors = context.new_page(), []
        page.refusals, page.warnings = set(), 0

        def answer(dialog):
            if dialog.type == "beforeunload":
                page.warnings += 1
            else:
                errors.append(dialog.message)
            dialog.accept()

        def note(line):
            if line.type == "error":
                errors.append(f"{line.text} at {line.location['url']}")

        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("dialog", answer)
        page.on("console", note)
        yield page
    assert not [e for e in errors if not any(f" {code}" in e for code in page.refusals)]
