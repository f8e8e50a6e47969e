"""Signing in and out."""

from playwright.sync_api import expect

import toy
from browsing import answer, button, go_to, upload, visit
from reviewing import hire


def test_signing_out_reaches_every_tab_even_one_that_is_elsewhere(page, start):
    server = start()
    tabs = open_, elsewhere = page.context.new_page(), page.context.new_page()
    for tab in (*tabs, page):
        visit(tab, server, "tune")
        expect(tab.locator("#who")).to_have_text("admin")
    elsewhere.goto("about:blank")
    button(page, "Sign out").click()
    expect(open_.get_by_label("Token", exact=True)).to_be_visible()
    elsewhere.goto(f"{server.url}/#/tune")
    expect(elsewhere.get_by_label("Token", exact=True)).to_be_visible()


def test_nothing_of_one_person_is_left_for_the_next(page, start, tmp_path):
    server = start()
    visit(page, server, "sign-in")
    page.get_by_label("Reference").fill("patient-17")
    upload(page, toy.image(0.9))
    go_to(page, "Review")
    answer(page, "patient-17", "2")
    expect(page.locator("#recent .saved")).to_have_count(1)
    go_to(page, "Try")
    page.get_by_label("Reference").fill("patient-18")
    button(page, "Sign out").click()
    expect(page.locator("#no-answer")).to_be_visible()
    expect(page.get_by_label("Reference")).to_have_value("")
    expect(page.locator("main img")).to_have_count(0)
    expect(page.locator("body")).not_to_contain_text("patient")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0

    visit(page, server, "review", *hire(tmp_path, None, "bo"))
    expect(page.locator("#progress")).to_have_text("0 waiting · 0 labelled by you")
    expect(page.locator("#recent li")).to_have_count(0)


def test_a_visit_while_the_server_is_away_signs_in_when_it_is_back(page, start):
    page.refusals = {"net::ERR_FAILED"}
    page.clock.install()
    visit(page, start(), "tune")
    expect(page.locator("#who")).to_have_text("admin")
    page.route("**/whoami", lambda route: route.abort(), times=1)
    page.reload()
    expect(page.locator("#sign-in-notice")).to_contain_text("as soon as it is back")
    page.clock.fast_forward("00:03")
    expect(page.locator("#who")).to_have_text("admin")
