"""The Tune view."""

import re

import pytest
from playwright.sync_api import expect

import toy
from browsing import button, compared, lose_reply, policy, reject, soon, visit
from hpnet.policy.intent import Intent
from reviewing import Reviewer, status
from serving import eventually

APPLY = "**/admin/threshold"


def put(server, **intent):
    return server.admin.put("/admin/threshold", json=intent).raise_for_status().json()


def figures(cell):
    """The whole numbers in a cell of the comparison."""
    return [int(number.replace(",", "")) for number in re.findall(r"[\d,]+", cell.inner_text())]


def set_target(page, percent):
    with page.expect_response(lambda response: "dry_run" in response.url):
        page.get_by_label("Target error in percent").fill(percent)
    expect(page.locator("#comparison")).to_have_attribute("aria-busy", "false")


def test_an_unlikely_target_warns_and_its_refusal_offers_another(page, start):
    server = start()
    page.refusals = {422}
    visit(page, server, "tune")
    page.get_by_role("radio", name="Target error").check()
    page.get_by_role("slider", name="Target error").press("Home")
    expect(compared(page, "Target certified").last).to_have_text("Unlikely")
    expect(page.locator("#preview-notice")).to_contain_text("If it passes, it goes live")
    button(page, "Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text("0.1% can't be certified")
    button(page, "instead").click()
    page.get_by_label("Routing budget").fill("40")
    expect(compared(page, "Classifier cost").last).to_have_text(re.compile(r"^(39\.\d|40)%"))
    button(page, "Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text("Version 2 is now served")
    assert (policy(server)["certified"], policy(server)["intent"]["budget"]) == (True, 0.4)


def test_a_forecast_stands_beside_a_forecast_and_stricter_is_never_cheaper(page, start):
    visit(page, start(bundle=None, target_error=0.02), "tune")  # the starter model
    served, preview = (compared(page, "To review a day").nth(column) for column in (0, 1))
    expect(page.locator("#volume-about")).to_contain_text("No traffic yet")
    forecasts = []
    for stricter in ("1.9", "1.5", "1"):
        set_target(page, stricter)
        forecasts.append(figures(preview))
    expect(page.locator("thead")).to_contain_text(re.compile(r"Served forecast\s*Preview forecast"))
    forecasts.insert(0, figures(served))
    assert all(low <= likely <= high for likely, low, high in forecasts)
    assert all(list(column) == sorted(column) for column in zip(*forecasts, strict=True))


def test_a_rollback_to_a_target_shows_the_figures_that_it_had(page, start):
    server = start(target_error=0.02)
    visit(page, server, "tune")
    rejected = compared(page, "Rejected").first.inner_text()
    put(server, target_error=0.05)
    soon(page, page.locator("#live-bound")).to_have_text("≤ 5%")
    page.get_by_label("Roll back to version 1").click()
    expect(page.locator("#comparison-about")).to_contain_text("known from version 1")
    expect(compared(page, "Rejected").last).to_have_text(rejected)
    button(page, "Apply").click()
    expect(compared(page, "Rejected").first).to_have_text(rejected)


def test_during_an_edit_what_is_shown_as_served_is_served(page, start):
    server = start(target_error=0.03)
    visit(page, server, "tune")
    set_target(page, "2")
    page.keyboard.press("Enter")
    expect(page.locator("#policy-notice")).to_contain_text("at most 2%")
    put(server, target_error=0.05)
    soon(page, page.locator("#live-bound")).to_have_text("≤ 5%")
    expect(page.locator("#policy-notice")).to_be_empty()

    set_target(page, "4")
    put(server, target_error=0.1)
    soon(page, page.locator("#live-bound")).to_have_text("≤ 10%")
    expect(page.get_by_label("Target error in percent")).to_have_value("4")
    button(page, "Take theirs").click()
    expect(page.get_by_label("Target error in percent")).to_have_value("10")


@pytest.mark.parametrize("network_fails", [False, True])
def test_another_admins_change_is_shown_and_only_my_edit_applied(page, start, network_fails):
    server = start(target_error=0.02, budget=1)
    page.refusals = {412, "net::ERR_FAILED"}
    visit(page, server, "tune")
    page.get_by_label("Routing budget").fill("40")

    def get_ahead(route):
        put(server, target_error=0.1)
        route.abort() if network_fails else route.continue_()

    page.route(APPLY, get_ahead, times=1)
    field = page.get_by_label("Target error in percent")
    field.press("Enter")
    expect(page.locator("#conflict")).to_contain_text(
        re.compile(r"admin.*from “Target error 2%, budget 100%” to “Target error 10%, budget 100%”")
    )
    field.press("Enter")
    expect(button(page, "Apply")).to_be_disabled()
    assert policy(server)["version"] == 2

    button(page, "Keep my edit").click()
    button(page, "Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text("Version 3 is now served")
    intent = policy(server)["intent"]
    assert (intent["target_error"], intent["budget"]) == (0.1, 0.4)


def test_a_change_whose_reply_is_lost_is_shown_as_applied(page, start):
    server = start()
    page.refusals = {"net::ERR_FAILED"}
    lose_reply(page, APPLY, "PUT")
    visit(page, server, "tune")
    page.get_by_label("Threshold value").fill("0,25")
    page.keyboard.press("Enter")
    expect(page.locator("#policy-notice")).to_contain_text("Version 2 is now served")
    assert policy(server)["threshold"] == 0.25


def test_a_percent_field_speaks_in_percent(page, start):
    visit(page, start(target_error=0.02), "tune")
    for impossible in ("0", "100", "0.000001", "two"):
        set_target(page, "2.5 %")
        expect(page.locator("#preview-notice")).to_be_empty()
        page.get_by_label("Target error in percent").fill(impossible)
        expect(page.locator("#preview-notice")).to_contain_text("Give a percentage")


@pytest.mark.parametrize(
    ("settings", "reviews", "note"),
    [
        ({"review_sample_rate": 0.1}, lambda rate: 100 * rate, "Only 10% of rejected"),
        ({"review": False}, lambda rate: 0, "Review is off"),
        (
            {"audit_rate": 0.5, "audit_daily_limit": 100},
            lambda rate: 1000 * rate + 100 * (1 - rate),
            "include audits",
        ),
    ],
    ids=["sampled", "off", "audited"],
)
def test_the_estimate_follows_the_review_settings(page, start, settings, reviews, note):
    server = start(**settings)
    reject(server, 2)
    visit(page, server, "tune")
    expect(page.locator("#volume-about")).to_contain_text("Extrapolated from 2 images")
    expect(page.locator("#volume-about")).to_contain_text(note)
    page.get_by_label("Threshold value").fill("0.75")
    page.get_by_label("Images a day").fill("1000")
    page.keyboard.press("Enter")
    a_day = int(reviews(policy(server)["expected_reject_rate"]) + 0.5)
    expect(compared(page, "To review a day").first).to_have_text(str(a_day))
    expect(compared(page, "Threshold").last).to_have_text("0.75")
    assert policy(server)["version"] == 1


def test_audits_behind_one_that_is_held_are_labelled_but_not_counted(page, start):
    server, audits = start(audit_rate=1), 5
    reviewer = Reviewer(server)
    for number in range(audits):
        server.classify(toy.image(0.1, label=0, unique=number))
    eventually(lambda: status(server)["backlog"]["audits"] == audits)
    held = reviewer.claim()
    reviewer.label_all("cat")
    visit(page, server, "tune")
    note = page.locator("#live-audit-note")
    expect(note).to_contain_text("4 labelled, 0 counted, 1 waiting")
    reviewer.label(held, "cat")
    soon(page, note).to_contain_text("5 labelled, 5 counted, 0 waiting")


def test_promises_for_classes_are_added_and_withdrawn(page, start):
    server = start(target_error=0.05, max_wrong="cat=3%")
    visit(page, server, "tune")
    expect(page.locator("#audited-promises")).to_contain_text("3% of the answers “cat” are wrong")
    button(page, "Remove").click()
    button(page, "Add a promise").click()
    page.get_by_label("Class", exact=True).select_option("dog")
    page.get_by_label("At most, in percent").fill("2,5")
    set_target(page, "")
    expect(compared(page, "Target certified").last).to_have_text("Likely")

    button(page, "Apply").click()
    expect(page.locator("#policy-notice")).to_contain_text(
        "2.5% of the images that truly are “dog”"
    )
    assert Intent(**policy(server)["intent"]) == Intent(max_miss={"dog": 0.025}, budget=1)
