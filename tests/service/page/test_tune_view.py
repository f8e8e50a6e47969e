"""The Tune view."""

import re

from playwright.sync_api import expect

from browsing import compared, policy, visit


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
