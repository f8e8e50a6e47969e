"""The Review view."""

import io
import random
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import toy
from browsing import labelled, ready, reject, result, upload, visit
from serving import eventually

MARKUP = "<script>alert(1)</script><img src=x>"


HEIC = Path(__file__).parents[2] / "core" / "images" / "heic" / "1.heic"


RECORD_KEYS = """() => {
    const reference = document.getElementById("subject-reference");
    let since = -Infinity;
    window.pressed = [];
    new MutationObserver(() => (since = performance.now())).observe(reference, {childList: true});
    const note = (e) => pressed.push([reference.textContent, e.key, e.timeStamp - since]);
    addEventListener("keydown", note, {capture: true});
}"""


def test_however_fast_one_types_a_label_lands_on_the_image_that_was_seen(page, start):
    server, dice = start(), random.Random(0)
    identities = reject(server, 40)
    visit(page, server, "review")
    ready(page, "0")
    page.evaluate(RECORD_KEYS)
    for _ in range(6):
        for _ in range(6):
            page.keyboard.press(dice.choice("123"))
            page.wait_for_timeout(dice.choice([0, 0, 10, 60]))
        page.locator("#subject[aria-busy=false]").wait_for()
    expect(page.locator("#recent .saving")).to_have_count(0)

    # An image goes when it is labelled, so the last key that it saw is the one that counted.
    last = {shown: (key, seen) for shown, key, seen in page.evaluate("pressed") if shown}
    last.pop(page.locator("#subject-reference").inner_text(), None)
    assert len(last) >= 6
    assert all(milliseconds >= 200 for _, milliseconds in last.values())
    results = [result(server, identity) for identity in identities]
    assert {r["reference"]: r["label"] for r in results if r["label"]} == {
        shown: toy.CLASSES[int(key) - 1] for shown, (key, _) in last.items()
    }


def test_no_label_lands_on_an_image_still_loading_or_under_a_held_key(page, start):
    server, delayed = start(), []
    first, second = reject(server, 2)
    page.route("**/preview", lambda route: delayed.append(route), times=1)
    with page.expect_request("**/preview"):
        visit(page, server, "review")
    page.keyboard.type("111", delay=110)
    delayed[0].continue_()
    ready(page, "0")
    page.keyboard.down("2")
    ready(page, "1")
    page.keyboard.down("2")  # a repeat
    page.keyboard.up("2")
    page.keyboard.press("3")
    assert [labelled(server, identity)["label"] for identity in (first, second)] == ["dog", "bird"]


def test_skip_undo_none_of_these_and_a_queue_that_refills(page, start):
    server = start()
    visit(page, server, "review")
    expect(page.get_by_text("All caught up")).to_be_visible()
    first, second = reject(server, 2)
    for shown, keys in [("0", ["1", "ArrowLeft"]), ("0", ["3"]), ("1", ["ArrowRight"])]:
        ready(page, shown)
        for key in keys:
            page.keyboard.press(key)
    expect(page.get_by_text("All caught up")).to_be_visible()
    assert labelled(server, first)["label"] == "bird"
    assert result(server, second)["state"] == "queued"

    page.keyboard.press("Control+z")
    ready(page, "1")
    page.keyboard.type("-fox 2\n")
    given = labelled(server, second)
    assert (given["label"], given["proposed"]) == (None, "fox 2")


def test_a_lost_lease_is_explained_and_an_idle_page_pauses(page, start):
    server = start()
    first, second = reject(server, 2)
    page.refusals = {409}
    page.clock.install()
    visit(page, server, "review")
    ready(page, "0")
    item = result(server, first)["item"]
    server.admin.put(f"/admin/review/{item}/label", json={"label": "bird"}).raise_for_status()
    page.keyboard.press("1")
    expect(page.locator("#review-notice")).to_contain_text("“cat” was not saved")
    assert result(server, first)["label"] == "bird"

    ready(page, "1")
    with page.expect_response("**/release"):
        page.clock.fast_forward("04:50")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    page.keyboard.press("Enter")
    ready(page, "1")
    page.keyboard.press("2")
    assert labelled(server, second)["label"] == "dog"


def test_a_thousand_classes_are_searched_and_markup_stays_text(page, start, tmp_path):
    classes = (MARKUP, "Crème brûlée", *(f"kind {number}" for number in range(998)))
    server = start(bundle=toy.write_bundle(tmp_path / "many", classes=classes, size=100))
    identities = reject(server, 3)
    marked = server.classify(toy.image(0.9, label=0, classes=1000), reference=MARKUP)["id"]
    visit(page, server, "review")
    for shown, typed in enumerate(["kind 77\n", "BRULEE\n", "/997\n"]):
        ready(page, str(shown))
        page.keyboard.type(typed)
    ready(page, MARKUP)
    expect(page.locator("#choices button").first).to_contain_text(MARKUP)
    page.keyboard.press("1")
    labels = [labelled(server, identity)["label"] for identity in (*identities, marked)]
    assert labels == ["kind 77", "Crème brûlée", "kind 997", MARKUP]

    page.get_by_role("link", name="Try").click()
    page.get_by_label("Reference").fill(MARKUP)
    upload(page, toy.image(label=0, classes=1000), MARKUP)
    expect(page.locator("#answer-label")).to_have_text(MARKUP)
    expect(page.locator("#answer-facts")).to_contain_text(MARKUP)
    assert page.locator("body script, img[src=x]").count() == 0


@pytest.mark.parametrize(("count", "typed", "label"), [(12, "2", "2"), (43, "12\n", "12")])
def test_numbered_classes_are_typed_as_named(page, start, tmp_path, count, typed, label):
    classes = tuple(sorted(map(str, range(count))))
    server = start(bundle=toy.write_bundle(tmp_path / "numbers", classes=classes, size=100))
    [identity] = reject(server, 1)
    visit(page, server, "review")
    ready(page, "0")
    page.keyboard.type(typed)
    assert labelled(server, identity)["label"] == label


def test_a_label_that_the_network_loses_is_asked_for_again(page, start):
    server = start()
    [identity] = reject(server, 1)
    page.refusals = {"net::ERR_FAILED"}
    page.route("**/label", lambda route: route.abort(), times=1)
    visit(page, server, "review")
    ready(page, "0")
    page.keyboard.press("2")
    expect(page.locator("#recent")).to_contain_text("Not saved: dog")
    ready(page, "0")
    page.keyboard.press("2")
    assert labelled(server, identity)["label"] == "dog"


def test_heic_tiff_and_a_blind_audit_show_on_a_phone(page, start):
    server, tiff = start(threshold=0, audit_rate=1), io.BytesIO()
    Image.new("RGB", (300, 200), "orange").save(tiff, "TIFF")
    sent = {"audit": toy.image(0), "heic": HEIC.read_bytes(), "tiff": tiff.getvalue()}
    identities = {name: server.classify(data, reference=name)["id"] for name, data in sent.items()}
    eventually(lambda: server.admin.get("/admin/review/status").json()["backlog"]["items"] == 3)
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, server, "review")
    for name, identity in identities.items():
        ready(page, name)
        expect(page.locator("#subject img")).to_be_in_viewport(ratio=1)
        if name == "audit":
            expect(page.locator("#subject-caption")).to_contain_text("An audit")
            expect(page.locator("#choices .suggested")).to_have_count(0)
        page.locator("#choices button", has_text="dog").click()
        assert labelled(server, identity)["label"] == "dog"
    page.get_by_role("link", name="Tune").click()
    expect(page.locator("#live-audit")).to_have_text("100%")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
