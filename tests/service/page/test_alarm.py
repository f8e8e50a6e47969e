"""The alarm, which every view shows."""

from playwright.sync_api import expect

import toy
from browsing import visit
from reviewing import Reviewer, status
from serving import eventually

WRONG_AUDITS = 12


def break_the_promise(server):
    reviewer = Reviewer(server)
    for number in range(WRONG_AUDITS):
        server.classify(toy.image(0.1, label=0, unique=number))
        reviewer.label(eventually(reviewer.claim), "dog")
    eventually(lambda: status(server)["alarm"]["on"])


def test_every_view_says_that_the_promise_is_broken_until_that_is_acknowledged(page, start):
    server, alarm = start(target_error=0.02, audit_rate=1), page.locator("#alarm")
    page.goto(server.url)
    expect(page.locator("#guarantee")).to_contain_text("at most 2%")
    expect(alarm).to_be_hidden()

    break_the_promise(server)
    expect(alarm).to_contain_text("The guarantee is broken. The promise is at most 2%")
    expect(page.locator("#guarantee")).to_be_empty()
    visit(page, server, "review")
    expect(page.get_by_text("All caught up")).to_be_visible()
    expect(alarm).to_be_in_viewport()
    page.get_by_role("link", name="Tune").click()
    expect(page.locator("#live-bound-note")).to_contain_text("Broken")
    expect(page.locator("#live-audit-note")).to_contain_text(f"{WRONG_AUDITS} counted")
    expect(alarm).to_be_in_viewport()

    page.get_by_role("button", name="Acknowledge").press("Enter")
    expect(alarm).to_be_hidden()
    expect(page.locator("#live-bound-note")).to_have_text("With 95% confidence")
    expect(page.locator("#acknowledged")).to_contain_text("acknowledged by admin")
    assert not status(server)["alarm"]["on"]
