"""The web page, in Chromium, against real servers."""

import base64
import io
import json
import random
import re
import shutil
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import toy
from serving import TOKEN, eventually, serve

MARKUP = "<script>alert(1)</script><img src=x>"
HEIC = Path(__file__).parents[1] / "core" / "heic" / "1.heic"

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
def page(browser, start):
    """Fails the test on any error in the console but the refusals in `page.refusals`."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.refusals = set()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page
    assert not [e for e in errors if not any(f" {code}" in e for code in page.refusals)]


def sign_in(page, token=TOKEN):
    expect(page.get_by_label("Token", exact=True)).to_be_focused()
    page.keyboard.insert_text(f" {token} ")
    page.keyboard.press("Enter")


def visit(page, server, view):
    page.goto(f"{server.url}/#/{view}")
    sign_in(page)


def upload(page, data, name="photo.png"):
    with page.expect_response(lambda response: "/classify" in response.url) as answered:
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        page.locator("#file").set_input_files(file)
    return answered.value.json()


def reject(server, count, **image):
    """Queues images whose references are 0, 1, ..., and returns their ids."""
    images = [toy.image(0.9, unique=number, **image) for number in range(count)]
    return [server.classify(data, reference=str(n))["id"] for n, data in enumerate(images)]


def ready(page, reference):
    """Waits until this image has been on show for long enough to be answered."""
    expect(page.locator("#subject-reference")).to_have_text(reference)
    page.locator("#subject[aria-busy=false]").wait_for()


def result(server, identity):
    return server.admin.get(f"/results/{identity}").json()


def labelled(server, identity):
    eventually(lambda: result(server, identity)["state"] == "labelled")
    return result(server, identity)


def policy(server):
    return server.admin.get("/admin/threshold").json()


def compared(page, name):
    """The served and the previewed value."""
    return page.locator("#comparison tr", has_text=name).locator("td")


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
    page.keyboard.press("Enter")
    expect(page.locator("#policy-notice")).to_contain_text("Version 2 is now served")
    assert server.classify(toy.image(0.6))["status"] == "accepted"

    page.get_by_label("Roll back to version 1").press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#history li")).to_have_count(3)
    assert policy(server)["threshold"] == 0.5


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


@contextmanager
def behind(prefix, server):
    """A reverse proxy that serves `server` under `prefix`, and nothing else."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers["content-length"] or 0))
            path, headers = self.path.removeprefix(prefix), self.headers.items()
            response = server.http.request(self.command, path, content=body, headers=headers)
            self.send_response_only(response.status_code)
            for header in response.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(response.content)

        do_GET = do_POST = forward

    class Proxy(ThreadingHTTPServer):
        request_queue_size = 32  # a browser opens more connections at once than the default

    with Proxy(("127.0.0.1", 0), Forward) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}/"
        finally:
            proxy.shutdown()


HAND_OVER = """([type, encoded]) => {
    const files = new DataTransfer();
    files.items.add(new File([Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0))], "a.png"));
    const Kind = type === "drop" ? DragEvent : ClipboardEvent;
    const details = {bubbles: true, dataTransfer: files, clipboardData: files};
    document.body.dispatchEvent(new Kind(type, details));
}"""


def test_drop_and_paste_with_an_application_key_behind_a_prefix(page, start):
    page.refusals = {401, 415}
    with behind("/team/hpnet", start(api_keys="key-of-the-shop")) as url:
        page.goto(url)
        sign_in(page, "a-wrong-key")
        expect(page.get_by_text("doesn't know that token")).to_be_visible()
        sign_in(page, "key-of-the-shop")
        expect(page.locator("#knows")).to_contain_text("cat, dog, bird")
        for how, data, shown in [
            ("drop", toy.image(label=1), "#answer-label:text('dog')"),
            ("paste", toy.image(label=2), "#answer-label:text('bird')"),
            ("drop", b"%PDF-1.7 and so on", "#try-notice:has-text('PDF')"),
        ]:
            page.evaluate(HAND_OVER, [how, base64.b64encode(data).decode()])
            expect(page.locator(shown)).to_be_visible()
        page.goto(f"{url}#/review")
        page.reload()
        expect(page.get_by_text("lacks the reviewer role")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_only_the_pages_own_files_are_served_and_under_a_strict_policy(server):
    response = server.http.get("/")
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]
    cached = {"if-none-match": response.headers["etag"]}
    assert server.http.get("/", headers=cached).status_code == 304
    for path in ("/page/missing.js", "/page/%2e%2e/app.py", "/page/review", "/page/%00"):
        assert server.http.get(path).status_code == 404
