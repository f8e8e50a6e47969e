"""The Try view."""

import base64
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

import toy
from browsing import answer, button, go_to, ready, sign_in, soon, upload, visit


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
            ("drop", b"%PDF-1.7 and so on", "#answer-fault:has-text('PDF')"),
        ]:
            page.evaluate(HAND_OVER, [how, base64.b64encode(data).decode()])
            expect(page.locator(shown)).to_be_visible()
        page.goto(f"{url}#/review")
        page.reload()
        expect(page.get_by_text("lacks the reviewer role")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_an_undone_label_and_a_replaced_policy_show_on_the_answer(page, start):
    server = start(target_error=0.1)
    visit(page, server, "sign-in")
    expect(page.locator("#stored")).to_contain_text("audits")
    page.get_by_label("Reference").fill("order\t17")
    upload(page, toy.image(1.0))
    expect(page.get_by_label("Reference")).to_have_value("")
    go_to(page, "Review")
    answer(page, "order 17", "2")
    go_to(page, "Try")
    expect(page.locator("#answer-review")).to_have_text("Labelled dog by admin.")
    go_to(page, "Review")
    button(page, "Correct dog").click()
    ready(page, "order 17")
    go_to(page, "Try")
    expect(page.locator("#answer-review")).to_contain_text("waiting for a person")

    server.admin.put("/admin/threshold", json={"target_error": 0.02}).raise_for_status()
    soon(page, page.locator("#guarantee")).to_contain_text("at most 2%")
    expect(page.locator("#answer-outdated")).to_contain_text("doesn't cover it")
    button(page, "Send again").click()
    expect(page.locator("#answer")).to_be_visible()
    expect(page.locator("#answer-outdated")).to_be_empty()


def test_an_upload_shows_progress_and_its_answer_explains_itself(page, start):
    held = []
    page.route("**/classify", lambda route: held.append(route))
    page.goto(start().url)
    with page.expect_request("**/classify"):
        file = {"name": "a.png", "mimeType": "image/png", "buffer": toy.image()}
        page.locator("#file").set_input_files(file)
    expect(page.get_by_role("progressbar", name="Sending")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#answer")).to_contain_text("Hardness is how difficult")
    expect(page.locator("#answer-facts")).to_contain_text("classifier")
    expect(page.locator("#try")).not_to_contain_text(re.compile("calibration|Route|HP-Net"))


def drop_folder(page, folder):
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 300, "data": data})


def choose_folder(page, folder):
    page.locator("#folder").set_input_files(folder)


@pytest.mark.parametrize("give", [drop_folder, choose_folder])
def test_a_folder_gives_a_row_for_each_file(page, start, tmp_path, give):
    files = {
        "2.png": (toy.image(label=1), "Accepted.*dog"),
        "10.png": (toy.image(0.9), "Rejected.*Needs a person"),
        "empty.png": (b"", "Failed.*The file is empty"),
        "more/bird.png": (toy.image(label=2), "Accepted.*bird"),
        "notes.json": (b'{"image": 1}', "Failed.*Use an image in one of these formats"),
    }
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    for name, (data, _) in {**files, ".DS_Store": (b"\0", None)}.items():
        (folder / name).write_bytes(data)
    page.refusals = {415}
    page.goto(start().url)
    expect(page.locator("#knows")).to_contain_text("cat")
    give(page, folder)
    rows = [re.compile(f"photos/{name}{outcome}") for name, (_, outcome) in files.items()]
    expect(page.locator("#rows li")).to_have_text(rows)
    expect(page.locator("#batch-tally")).to_have_text("2 accepted · 1 rejected · 2 failed")
    button(page, "bird.png").click()
    expect(page.locator("#answer-label")).to_have_text("bird")
