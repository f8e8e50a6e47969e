"""Late, repeated and renewed requests of a reviewer."""

import time

import pytest

import toy
from reviewing import Reviewer, feed, hire, result, status
from serving import eventually

SHORT_LEASE = 0.05


def queue(server, count=1):
    return [server.classify(toy.image(0.9, unique=number)) for number in range(count)]


def test_a_late_label_is_taken_while_nobody_else_has_the_image(start):
    server = start(review_lease_seconds=SHORT_LEASE)
    [answer], reviewer = queue(server), Reviewer(server)
    claim = reviewer.claim()
    time.sleep(2 * SHORT_LEASE)
    reviewer.label(claim, "cat")
    assert result(server, answer)["label"] == "cat"


def test_a_renewed_lease_keeps_others_off_and_passes_to_the_caller(start, tmp_path, database):
    hasty, server = start(review_lease_seconds=SHORT_LEASE), start()
    ana, bo = hire(tmp_path, database, "ana", "bo")
    [answer], claim = queue(server), Reviewer(hasty, ana).claim()
    time.sleep(2 * SHORT_LEASE)
    assert Reviewer(server, bo).act("renew", claim)["lease"] == claim["lease"]
    assert Reviewer(server).claim() is None
    Reviewer(server, ana).label(claim, "cat", 409)
    Reviewer(server, bo).label(claim, "dog")
    Reviewer(server, bo).act("renew", claim, 409)
    assert result(server, answer)["by"] == "bo"


@pytest.mark.parametrize("choice", [{"label": "cat"}, {"none_of_these": True, "proposed": "fox"}])
def test_a_repeated_label_changes_nothing(start, choice):
    server = start()
    queue(server)
    reviewer = Reviewer(server)
    claim = reviewer.claim()
    assert reviewer.act("label", claim, **choice) == reviewer.act("label", claim, **choice)
    reviewer.act("label", claim, 409, none_of_these=True)
    assert len(feed(server)["results"]) == server.metric("hpnet_review_labels_total") == 1


def test_an_undo_can_be_repeated_and_no_late_copy_spoils_the_correction(start):
    server = start()
    [answer], reviewer = queue(server), Reviewer(server)
    claim = reviewer.claim()
    reviewer.label(claim, "cat")
    again = reviewer.act("undo", claim)
    assert reviewer.act("undo", claim)["lease"] == again["lease"]
    reviewer.label(claim, "cat", 409)
    reviewer.label(again, "dog")
    reviewer.label(claim, "cat", 409)
    reviewer.act("undo", claim, 409)
    assert [each["label"] for each in feed(server)["results"]] == ["cat", None, "dog"]
    assert result(server, answer)["label"] == "dog"


def test_a_repeated_skip_is_not_an_audits_second(start, tmp_path, database):
    server = start(audit_rate=1)
    ana, bo = (Reviewer(server, token) for token in hire(tmp_path, database, "ana", "bo"))
    for number in range(2):
        server.classify(toy.image(0.1, unique=number))
    eventually(lambda: status(server)["backlog"]["audits"] == 2)
    first = ana.claim()
    for _ in range(2):
        ana.act("skip", first)
    assert bo.claim()["id"] == first["id"]  # a second skip would have sent it to the back


def test_skips_are_counted_and_recalled_for_each_reviewer(start, tmp_path, database):
    server = start()
    ana, bo = (Reviewer(server, token) for token in hire(tmp_path, database, "ana", "bo"))
    queue(server, 2)
    for reviewer in (ana, ana, bo):
        reviewer.act("skip", reviewer.claim())
    assert (ana.get("/review/queue").json(), ana.claim()) == ({"waiting": 2, "skipped": 2}, None)
    server.http.post("/review/recall", headers=ana.headers).raise_for_status()
    assert ana.claim()["id"] != ana.claim()["id"]
    assert [each.get("/review/queue").json()["skipped"] for each in (ana, bo)] == [0, 1]
