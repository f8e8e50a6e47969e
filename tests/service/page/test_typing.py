"""Finding a class by typing its name."""

import pytest
from playwright.sync_api import expect

import toy
from browsing import answer, button, labelled, ready, reject, result, upload, visit

MARKUP = "<script>alert(1)</script><img src=x>"
CLOTHES = ("t-shirt", "shirt", "coat", "raincoat", "coat hanger", "3-piece suit", "-1", "Écharpe")


@pytest.mark.parametrize("others", [0, 22])
def test_a_typed_name_gives_that_class_and_no_other(page, start, tmp_path, others):
    classes = (*CLOTHES, *(f"kind {number}" for number in range(others)))
    server = start(bundle=toy.write_bundle(tmp_path / "clothes", classes=classes, size=100))
    typed = {"t-shirt": "t-shirt", "coat": "coat", "3-piece suit": "3-piece suit", "-1": "-1"}
    typed |= {"T shirt": "t-shirt", "echa": "Écharpe"}
    *identities, last = reject(server, len(typed) + 1)
    visit(page, server, "review")
    for shown, name in enumerate(typed):
        answer(page, str(shown), f"{name}\n")
    assert [labelled(server, each)["label"] for each in identities] == list(typed.values())
    ready(page, str(len(typed)))
    assert result(server, last)["state"] == "queued"


def test_an_unclear_or_unknown_name_is_asked_about(page, start, tmp_path):
    server = start(bundle=toy.write_bundle(tmp_path / "clothes", classes=CLOTHES, size=100))
    [identity] = reject(server, 1)
    visit(page, server, "review")
    for unclear in ("coa", "anger"):
        answer(page, "0", f"{unclear}\n")
        expect(page.locator("#choices-rest")).to_contain_text("Which one?")
        page.keyboard.press("Escape")
    answer(page, "0", "poncho\n")
    expect(page.get_by_label("Proposed class")).to_have_value("poncho")
    assert result(server, identity)["state"] == "queued"
    page.get_by_label("Proposed class").fill("rain\tponcho")
    page.keyboard.press("Enter")
    assert labelled(server, identity)["proposed"] == "rain poncho"


def test_a_proposal_that_is_a_class_is_queried(page, start):
    server = start()
    [identity] = reject(server, 1)
    visit(page, server, "review")
    answer(page, "0", "- Dog \n")
    expect(page.get_by_text("“dog” is a class already")).to_be_visible()
    assert result(server, identity)["state"] == "queued"
    button(page, "Label as dog").click()
    assert labelled(server, identity)["label"] == "dog"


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
