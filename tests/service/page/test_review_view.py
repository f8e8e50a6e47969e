"""The Review view."""

import io
import random
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import toy
from browsing import answer, button, go_to, labelled, ready, reject, result, visit
from reviewing import Reviewer
from serving import eventually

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
    page.route("**/preview?*", lambda route: delayed.append(route), times=1)
    with page.expect_request("**/preview?*"):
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
    expect(page.get_by_text("1 skipped image left")).to_be_visible()
    assert labelled(server, first)["label"] == "bird"
    assert result(server, second)["state"] == "queued"

    page.keyboard.press("Control+z")
    ready(page, "1")
    page.keyboard.type("-fox 2\n")
    given = labelled(server, second)
    assert (given["label"], given["proposed"]) == (None, "fox 2")


@pytest.mark.parametrize("screen", ["phone"])
def test_heic_tiff_and_a_blind_audit_show_on_a_phone(page, start):
    server, tiff = start(threshold=0, audit_rate=1), io.BytesIO()
    Image.new("RGB", (300, 200), "orange").save(tiff, "TIFF")
    sent = {"audit": toy.image(0), "heic": HEIC.read_bytes(), "tiff": tiff.getvalue()}
    identities = {name: server.classify(data, reference=name)["id"] for name, data in sent.items()}
    eventually(lambda: server.admin.get("/admin/review/status").json()["backlog"]["items"] == 3)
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
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_skipped_images_are_counted_and_can_be_called_back(page, start):
    server = start()
    reject(server, 3)
    visit(page, server, "review")
    for shown in "012":
        ready(page, shown)
        page.locator("#skip").click()
    expect(page.locator("#idle-title")).to_have_text("3 skipped images left")
    expect(page.locator("#progress")).to_contain_text("3 waiting · 3 skipped")
    button(page, "Show skipped images").click()
    for shown in "012":
        answer(page, shown, "1")
    expect(page.get_by_text("All caught up")).to_be_visible()
    expect(page.locator("#progress")).to_have_text("0 waiting · 3 labelled by you")


def test_images_that_others_hold_are_not_called_done(page, start):
    server = start()
    reject(server, 1)
    Reviewer(server).claim()
    visit(page, server, "review")
    expect(page.locator("#idle-title")).to_have_text("Nothing for you at the moment")
    expect(page.locator("#progress")).to_contain_text("1 waiting")


def test_any_recent_label_is_corrected_alone_after_a_visit_elsewhere_or_a_reload(page, start):
    server = start()
    identities = reject(server, 3)
    visit(page, server, "review")
    for shown in "012":
        answer(page, shown, str(int(shown) + 1))
    expect(page.locator("#recent .saved")).to_have_count(3)
    go_to(page, "Try")
    go_to(page, "Review")
    button(page, "Correct cat").click()
    answer(page, "0", "3")
    expect(page.locator("#recent .saved")).to_have_count(3)
    page.reload()
    button(page, "Correct dog").click()
    answer(page, "1", "1")
    assert [labelled(server, each)["label"] for each in identities] == ["bird", "cat", "bird"]
    untouched = result(server, identities[2])["item"]
    assert len(server.admin.get(f"/admin/review/{untouched}/labels").json()) == 1


def test_a_preview_that_fails_can_be_tried_again(page, start):
    server = start()
    [identity] = reject(server, 1)
    page.refusals = {503}
    page.route("**/preview?*", lambda route: route.fulfill(status=503), times=1)
    visit(page, server, "review")
    button(page, "Retry").click()
    expect(page.locator("#subject img")).to_be_visible()
    answer(page, "0", "2")
    assert labelled(server, identity)["label"] == "dog"


@pytest.mark.parametrize(("screen", "width"), [("desktop", 4000), ("phone", 6000)])
def test_a_photo_is_zoomed_to_its_own_pixels_and_panned(page, start, width):
    server, photo, shown = start(), io.BytesIO(), page.locator("#subject img")
    Image.new("RGB", (width, 1000), (230, 40, 0)).save(photo, "JPEG")
    server.classify(photo.getvalue(), reference="photo")
    visit(page, server, "review")
    ready(page, "photo")
    whole = shown.bounding_box()
    for _ in range(6):
        button(page, "Zoom in").click()
    expect(shown).to_have_js_property("naturalWidth", width)
    close = shown.bounding_box()
    assert close["width"] >= width

    x, y, dragged = whole["x"] + 50, whole["y"] + 50, 100
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + dragged, y)
    page.mouse.up()
    assert shown.bounding_box()["x"] == pytest.approx(close["x"] + dragged, abs=1)
    button(page, "Fit").click()
    assert shown.bounding_box() == whole


@pytest.mark.parametrize("screen", ["phone"])
def test_two_fingers_zoom_the_photo_and_not_the_page(page, start):
    server, shown = start(), page.locator("#subject img")
    reject(server, 1)
    visit(page, server, "review")
    ready(page, "0")
    whole, devtools = shown.bounding_box(), page.context.new_cdp_session(page)
    for step, apart in [("touchStart", 40), ("touchMove", 60), ("touchMove", 80)]:
        fingers = [{"x": 195 + side * apart, "y": whole["y"] + 100} for side in (-1, 1)]
        devtools.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": fingers})
    eventually(lambda: shown.bounding_box()["width"] == pytest.approx(2 * whole["width"]))
    assert page.evaluate("visualViewport.scale") == 1


UNCOVERED = """(elements) => elements.every((element) => {
    const {left, top, right, bottom} = element.getBoundingClientRect();
    const points = [[left + 8, top + 8], [right - 8, bottom - 8]];
    return points.every((point) => element.contains(document.elementFromPoint(...point)));
})"""


@pytest.mark.parametrize("screen", ["phone"])
def test_on_a_phone_nothing_hides_the_photo_the_classes_or_the_buttons(page, start, tmp_path):
    classes = tuple(f"kind {letter}" for letter in "abcdefghijklmnop")
    server = start(bundle=toy.write_bundle(tmp_path / "kinds", classes=classes, size=100))
    reject(server, 2)
    page.refusals = {"net::ERR_FAILED"}
    page.route("**/label", lambda route: route.abort())
    visit(page, server, "review")
    ready(page, "0")
    button(page, "kind p").tap()
    expect(page.locator("#unsaved")).to_contain_text("kind p")
    page.locator("#undo").tap()
    expect(page.locator("#review-notice")).to_contain_text("once it is saved")
    ready(page, "1")
    expect(page.locator("#choices button")).to_have_count(len(classes))
    assert page.locator("#picker button:visible, #subject").evaluate_all(UNCOVERED)

    page.locator("#none").tap()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.locator("#picker button:visible, #subject").evaluate_all(UNCOVERED)
