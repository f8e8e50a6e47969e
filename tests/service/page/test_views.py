"""The page as a whole."""

import re

from playwright.sync_api import expect

import toy
from browsing import compared, labelled, policy, ready, sign_in, upload


def test_from_upload_through_review_to_a_new_threshold(page, start):
    server = start()
    page.goto(server.url)
    upload(page, toy.image(0.2, label=2))
    expect(page.locator("#answer")).to_contain_text(re.compile(r"Accepted\s+bird"))
    page.get_by_label("Reference").fill("order-17")
    answer = upload(page, toy.image(0.6, label=2))
    expect(page.locator("#answer")).to_contain_text(
        re.compile(r"Rejected.*too hard.*Hardness 0.6\s+Threshold 0.5.*Queued", re.S)
    )

    page.get_by_role("link", name="Review").press("Enter")
    sign_in(page)
    ready(page, "order-17")
    expect(page.locator("#choices button").first).to_contain_text("bird")
    assert page.locator("#subject img").bounding_box()["height"] > 200  # of 8 pixels
    page.keyboard.press("2")
    given = labelled(server, answer["id"])
    assert (given["label"], given["reference"], given["by"]) == ("dog", "order-17", "admin")
    page.get_by_role("link", name="Try").press("Enter")
    expect(page.locator("#answer")).to_contain_text("Labelled dog by admin")

    page.get_by_role("link", name="Tune").press("Enter")
    expect(page.locator("#live-rejected")).to_have_text("50%")
    page.get_by_label("Threshold value").fill("0.75")
    page.get_by_label("Images a day").fill("1000")
    dry = server.admin.put("/admin/threshold?dry_run=true", json={"threshold": 0.75}).json()
    a_day = int(1000 * dry["expected_reject_rate"] + 0.5)
    expect(compared(page, "To review a day").last).to_have_text(str(a_day))
    assert policy(server)["threshold"] == 0.5
    page.get_by_label("Threshold value").press("Enter")
    expect(page.locator("#policy-notice")).to_contain_text("Version 2 is now served")
    assert server.classify(toy.image(0.6))["status"] == "accepted"

    page.get_by_label("Roll back to version 1").press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#history li")).to_have_count(3)
    assert policy(server)["threshold"] == 0.5


def test_only_the_pages_own_files_are_served_and_under_a_strict_policy(server):
    response = server.http.get("/")
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]
    cached = {"if-none-match": response.headers["etag"]}
    assert server.http.get("/", headers=cached).status_code == 304
    for path in ("/page/missing.js", "/page/%2e%2e/app.py", "/page/review", "/page/%00"):
        assert server.http.get(path).status_code == 404
