"""The Tune view."""

import json
import re

from playwright.sync_api import expect

import toy
from browsing import compared, policy, visit
from serving import eventually


def test_tune_explains_conflicts_and_refusals_and_sets_the_budget(page, start):
    server = start()
    page.refusals = {412, 422}
    visit(page, server, "tune")
    page.get_by_role("radio", name="Target error").check()
    page.get_by_role("slider", name="Target error").press("Home")
    expect(compared(page, "Target certified").last).to_have_text("Unlikely")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text("0.1% can't be certified")
    page.get_by_role("button", name="instead").click()
    page.get_by_label("Routing budget").fill("40")
    expect(compared(page, "Classifier cost").last).to_have_text(re.compile(r"^(39\.\d|40)%"))

    server.admin.put("/admin/threshold", json={"threshold": 0.25}).raise_for_status()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text("somebody else changed the policy")
    expect(compared(page, "Threshold").first).to_have_text("0.25")
    assert policy(server)["version"] == 2
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text("Version 3 is now served")
    assert policy(server)["certified"]
    assert policy(server)["intent"]["budget"] == 0.4


def test_the_alarm_shows_until_acknowledged(page, start):
    server = start(target_error=0.02, audit_rate=1)

    def alarm():
        return server.admin.get("/admin/review/status").json()["alarm"]["on"]

    for number in range(12):
        server.classify(toy.image(0.1, label=0, unique=number))
        claim = json.loads(eventually(lambda: server.admin.post("/review/claim").content))
        wrong = {"lease": claim["lease"], "label": "dog"}
        server.admin.post(f"/review/{claim['id']}/label", json=wrong).raise_for_status()
    eventually(alarm)
    visit(page, server, "tune")
    expect(page.get_by_text("The guarantee is broken")).to_be_visible()
    expect(page.locator("#live-audit-note")).to_contain_text("from 12 audits")
    page.get_by_role("button", name="Acknowledge").press("Enter")
    expect(page.get_by_text("The guarantee is broken")).to_be_hidden()
    assert not alarm()
