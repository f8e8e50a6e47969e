"""One image, sent again and again."""

import threading

import pytest

import toy
from hpnet_service.review.intake import admission
from hpnet_service.review.results import announcements
from reviewing import Reviewer, classify_all, feed, result, status, stored
from serving import eventually

STUCK = toy.image(0.9)
MANY = announcements.FIRST_PAGE + 50


@pytest.fixture
def resume(monkeypatch):
    """The servers announce nothing after the first page, until this is called."""
    resumed, go_on = threading.Event(), announcements.go_on
    monkeypatch.setattr(announcements, "go_on", lambda queue: resumed.is_set() and go_on(queue))
    monkeypatch.setattr(announcements, "_LATER_PAGE", 20)
    return resumed.set


def test_a_label_announces_one_page_and_a_chore_the_rest_once(resume, start):
    server = start()
    answers = classify_all(server, [STUCK] * MANY)
    Reviewer(server).label_all("dog")
    assert len(feed(server)["results"]) == announcements.FIRST_PAGE
    assert {result(server, answer)["label"] for answer in answers[::10]} == {"dog"}
    answers += classify_all(server, [STUCK] * 30)
    resume()
    ids = sorted(answer["id"] for answer in answers)
    eventually(lambda: sorted(each["id"] for each in feed(server)["results"]) == ids)


def test_a_correction_replaces_an_unfinished_announcement(resume, start, tmp_path, database):
    server = start()
    answers = classify_all(server, [STUCK] * MANY)
    reviewer = Reviewer(server)
    [claim] = reviewer.label_all("dog")
    reviewer.label(reviewer.act("undo", claim), "bird")
    resume()
    with stored(tmp_path, database) as queue:
        eventually(lambda: not announcements.go_on(queue))
    last = {each["id"]: each["label"] for each in feed(server)["results"]}
    assert last == {answer["id"]: "bird" for answer in answers}


def test_repeats_past_the_days_limit_are_not_queued_but_other_images_are(start, monkeypatch):
    monkeypatch.setattr(admission, "REPEATS_A_DAY", 5)
    server = start()
    answers = classify_all(server, [STUCK] * 4) + classify_all(server, [STUCK] * 6)
    assert [answer["review"] for answer in answers] == ["queued"] * 6 + ["not_queued"] * 4
    assert server.metric("hpnet_review_not_queued_total", cause="repeated") == 4
    assert server.classify(toy.image(0.9, unique=1))["review"] == "queued"
    Reviewer(server).label_all("dog")
    assert [result(server, answer)["label"] for answer in answers[:6]] == ["dog"] * 6


def test_the_limit_starts_again_each_day(start, monkeypatch):
    monkeypatch.setattr(admission, "REPEATS_A_DAY", 1)
    server = start()
    assert classify_all(server, [STUCK] * 3)[-1]["review"] == "not_queued"
    monkeypatch.setattr(admission, "DAY", admission.DAY / 2)
    assert server.classify(STUCK)["review"] == "queued"


def test_the_limit_takes_no_request_out_of_the_audits(start, monkeypatch):
    monkeypatch.setattr(admission, "REPEATS_A_DAY", 2)
    server, sent = start(audit_rate=1), 20
    classify_all(server, [STUCK, toy.image()] * sent)
    eventually(lambda: server.metric("hpnet_audits_total") == 2 * sent)
    assert status(server)["audit"]["waiting"] == sent
