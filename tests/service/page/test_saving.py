"""No label is lost, whatever becomes of the token, the server, the network or the lease."""

import signal

from playwright.sync_api import expect

from browsing import answer, button, labelled, lose_reply, ready, reject, result, sign_in, visit
from hpnet_service.review import reviewers
from reviewing import hire, stored
from serving import spawn

NETWORK_FAULT = "net::ERR_FAILED"


def label_with_a_revoked_token(page, server, folder):
    """Gives the id of the image that ana called a dog."""
    [identity], [token] = reject(server, 1), hire(folder, None, "ana")
    page.refusals = {401}
    visit(page, server, "review", token)
    ready(page, "0")

    def revoke(route):
        with stored(folder) as store:
            reviewers.revoke(store.database, "ana")
        route.continue_()

    page.route("**/label", revoke, times=1)
    page.keyboard.press("2")
    expect(page.get_by_text("Your token is no longer valid")).to_be_visible()
    expect(page.locator("#unsaved")).to_contain_text("1 label not saved yet: “dog” for 0")
    return identity


def test_a_label_under_a_revoked_token_is_saved_after_signing_in(page, start, tmp_path):
    server = start()
    identity = label_with_a_revoked_token(page, server, tmp_path)
    sign_in(page, *hire(tmp_path, None, "ana"))
    expect(page.locator("#unsaved")).to_contain_text("now saved: “dog”")
    given = result(server, identity)
    assert (given["label"], given["by"]) == ("dog", "ana")


def test_somebody_else_is_asked_before_it_is_saved_as_theirs(page, start, tmp_path):
    server = start()
    identity = label_with_a_revoked_token(page, server, tmp_path)
    sign_in(page, *hire(tmp_path, None, "bo"))
    expect(page.locator("#unsaved")).to_contain_text("Given by ana")
    assert result(server, identity)["state"] == "queued"
    button(page, "Save as bo").click()
    expect(page.locator("#unsaved")).to_contain_text("now saved: “dog”")
    given = result(server, identity)
    assert (given["label"], given["by"]) == ("dog", "bo")


def test_labels_given_to_a_hung_server_are_saved_on_the_next_visit(page, tmp_path, bundle):
    page.refusals = {409}
    page.clock.install()
    with spawn(tmp_path, bundle, audit_rate=0) as server:
        identities = reject(server, 3)
        with page.expect_response("**/review/queue"):  # by when all three are loaded
            visit(page, server, "review")
        # What the server has been sent before it hangs, it would act on when it wakes.
        page.route("**/label", lambda route: None)
        server.process.send_signal(signal.SIGSTOP)
        try:
            for shown in "012":
                answer(page, shown, "2")
            page.clock.fast_forward("00:11")
            expect(page.locator("#unsaved")).to_contain_text("3 labels not saved yet")
            expect(page.locator("#unsaved")).to_contain_text("The server isn't answering")
            expect(page.locator("#idle-title")).to_have_text("The server isn't answering")
            page.goto("about:blank")
            assert page.warnings == 1
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert {result(server, each)["state"] for each in identities} == {"queued"}

        returned = page.context.new_page()
        returned.goto(f"{server.url}/#/review")
        expect(returned.locator("#unsaved")).to_contain_text("3 labels not saved yet")
        sign_in(returned)
        expect(returned.locator("#unsaved")).to_contain_text("3 labels from earlier now saved")
        assert {result(server, each)["label"] for each in identities} == {"dog"}


def test_a_label_that_the_network_loses_is_sent_again(page, start):
    server = start()
    [identity] = reject(server, 1)
    page.refusals = {NETWORK_FAULT}
    page.route("**/label", lambda route: route.abort(), times=1)
    visit(page, server, "review")
    answer(page, "0", "2")
    expect(page.locator("#recent .saved")).to_have_text("dog")
    assert result(server, identity)["label"] == "dog"


def test_a_save_and_an_undo_whose_replies_are_lost_can_be_repeated(page, start):
    server = start()
    [identity] = reject(server, 1)
    page.refusals = {NETWORK_FAULT}
    lose_reply(page, "**/label")
    lose_reply(page, "**/undo")
    visit(page, server, "review")
    answer(page, "0", "2")
    expect(page.locator("#recent .saved")).to_have_text("dog")
    expect(page.locator("#unsaved")).to_be_hidden()

    page.keyboard.press("ArrowLeft")
    expect(page.locator("#review-notice")).to_contain_text("Undo “dog” again")
    page.keyboard.press("ArrowLeft")
    answer(page, "0", "3")
    history = server.admin.get(f"/admin/review/{labelled(server, identity)['item']}/labels").json()
    assert [each["label"] for each in history] == ["dog", None, "bird"]


def test_a_label_that_is_refused_is_named_until_that_is_seen(page, start):
    server = start()
    [identity] = reject(server, 1)
    page.refusals = {409}
    visit(page, server, "review")
    ready(page, "0")
    item = result(server, identity)["item"]
    server.admin.put(f"/admin/review/{item}/label", json={"label": "bird"}).raise_for_status()
    page.keyboard.press("1")
    expect(page.locator("#unsaved")).to_contain_text("Not saved: “cat” for 0")
    page.reload()
    button(page, "OK").click()
    expect(page.locator("#unsaved")).to_be_hidden()
    expect(page.locator("#progress")).to_contain_text("0 labelled by you")
    assert result(server, identity)["label"] == "bird"


def test_typing_renews_the_lease_and_a_long_thought_loses_no_text(page, start):
    server = start()
    [identity] = reject(server, 1)
    page.clock.install()
    visit(page, server, "review")
    answer(page, "0", "-red ")
    page.clock.fast_forward("06:00")
    with page.expect_response("**/renew") as renewal:
        page.keyboard.type("fox")
    assert renewal.value.ok
    page.keyboard.press("Enter")
    assert labelled(server, identity)["proposed"] == "red fox"


def test_an_image_taken_during_an_absence_is_not_replaced_unasked(page, start):
    server = start()
    first, second = reject(server, 2)
    page.refusals = {409}
    page.clock.install()
    with page.expect_response("**/review/queue"):
        visit(page, server, "review")
    ready(page, "0")
    with page.expect_response("**/release"):  # of the image that was loaded ahead
        page.clock.fast_forward("04:50")
    item = result(server, first)["item"]
    server.admin.put(f"/admin/review/{item}/label", json={"label": "bird"}).raise_for_status()
    page.mouse.move(100, 200)
    expect(page.get_by_text("somebody else took this image")).to_be_visible()
    button(page, "Resume").click()
    answer(page, "1", "2")
    assert labelled(server, second)["label"] == "dog"
