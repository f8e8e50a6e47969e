"""What a person does on the web page, for the tests that drive it in Chromium."""

from playwright.sync_api import expect

import toy
from serving import TOKEN, eventually


def sign_in(page, token=TOKEN):
    expect(page.get_by_label("Token", exact=True)).to_be_focused()
    page.keyboard.insert_text(f" {token} ")
    page.keyboard.press("Enter")


def visit(page, server, view, token=TOKEN):
    page.goto(f"{server.url}/#/{view}")
    sign_in(page, token)


def button(page, name):
    return page.get_by_role("button", name=name)


def go_to(page, view):
    page.get_by_role("link", name=view).click()


def lose_reply(page, address, method="POST"):
    """The server acts on the next such request, and the page hears nothing of it."""

    def lose(route):
        if route.request.method != method or lost:
            return route.fallback()
        lost.append(route.fetch())
        return route.abort()

    lost = []
    page.route(address, lose)


def soon(page, expectation):
    """Spares the wait for the page's next look at the server."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    return expect(expectation)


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


def answer(page, reference, keys):
    ready(page, reference)
    page.keyboard.type(keys)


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
