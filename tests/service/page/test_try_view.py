"""The Try view."""

import base64
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

import toy
from browsing import sign_in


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
