"""A labelling tool claims many images, and reports what it has for each."""

import random

import pytest

import toy
from hpnet_service.storage.tables import items
from reviewing import Reviewer, classify_all, feed, hire, result, status, stored
from serving import eventually

HOUR = 3600
on_sqlite = pytest.mark.parametrize("database", [None])
"""For rules that run no statement which the other tests don't run on both databases."""


class Tool(Reviewer):
    def claims(self, count=100):
        return self.http.post(f"/review/claims?count={count}", headers=self.headers).json()[
            "claims"
        ]

    def reports(self, *reports):
        response = self.http.post(
            "/review/reports", json={"reports": reports}, headers=self.headers
        )
        assert response.status_code == 200, response.text
        return response.json()["standings"]

    def report(self, claim, label=None, **more):
        return self.reports(about(claim, label, **more))[0]


def about(claim, label=None, **more):
    given = label and {"label": label, "by": "ana@example.com"}
    return {"id": claim["id"], "lease": claim["lease"], "given": given, **more}


@pytest.fixture
def one(start, tmp_path, database):
    """Starts a server, and has a tool claim its one image."""

    def claimed(hardness=0.9, **fields):
        server = start(**fields)
        tool = Tool(server, *hire(tmp_path, database, "studio"))
        answer = server.classify(toy.image(hardness))
        eventually(lambda: status(server)["backlog"]["items"])
        return server, tool, answer, *tool.claims()

    return claimed


@pytest.fixture
def backdate(tmp_path, database):
    """Moves one of every item's times back by two hours."""

    def move(column):
        with stored(tmp_path, database) as queue, queue.locked() as transaction:
            transaction.connection.execute(items.update().values({column: column - 2 * HOUR}))

    return move


def test_a_label_counts_once_and_can_be_corrected_or_taken_back(one):
    server, tool, answer, claim = one()
    assert tool.reports(about(claim, "cat"), about(claim, "cat")) == ["labelled"] * 2
    assert result(server, answer)["by"] == "studio/ana@example.com"
    assert [tool.report(claim, label) for label in ("dog", "dog", None, None)] == [
        *["labelled"] * 2,
        *["held"] * 2,
    ]
    changes = [(each["state"], each["label"]) for each in feed(server)["results"]]
    assert changes == [("labelled", "cat"), ("labelled", "dog"), ("queued", None)]
    assert Reviewer(server).claim() is None


@on_sqlite
def test_asking_for_more_votes_takes_no_label_back(one):
    server, tool, answer, claim = one()
    assert tool.report(claim, partial=True) == "held"
    tool.report(claim, "cat")
    assert tool.report(claim, partial=True) == "labelled"
    assert result(server, answer)["label"] == "cat"


@on_sqlite
def test_an_admins_correction_stands(one):
    server, tool, answer, claim = one()
    tool.report(claim, "cat")
    server.admin.put(f"/admin/review/{claim['id']}/label", json={"label": "bird"})
    assert [tool.report(claim, label) for label in ("dog", None)] == ["closed"] * 2
    assert result(server, answer)["label"] == "bird"


@on_sqlite
@pytest.mark.parametrize("action", ["release", "label"])
def test_a_late_label_waits_for_the_reviewer_who_has_the_image(one, backdate, action):
    server, tool, answer, claim = one()
    backdate(items.c.leased_until)
    reviewer = Reviewer(server)
    theirs = reviewer.claim()
    assert tool.report(claim, "cat") == "busy"
    reviewer.act(action, theirs, **{"label": "dog"} if action == "label" else {})
    expected = ("closed", "dog") if action == "label" else ("labelled", "cat")
    assert (tool.report(claim, "cat"), result(server, answer)["label"]) == expected


@on_sqlite
def test_an_erased_image_is_reported_as_that_and_takes_no_label(one):
    server, tool, answer, claim = one()
    server.admin.delete(f"/admin/review/{claim['id']}/image")
    stranger = {**claim, "id": "0" * 32}
    assert tool.reports(about(claim, "cat"), about(stranger, "cat")) == ["erased", "unknown"]
    assert result(server, answer)["state"] == "deleted"


@on_sqlite
def test_a_tool_keeps_no_image_beyond_the_maximum_age(one, backdate):
    server, tool, answer, claim = one(review_max_age_hours=1)
    backdate(items.c.queued_at)
    assert tool.report(claim) == "closed"
    assert tool.claims() == []
    eventually(lambda: result(server, answer)["state"] == "expired")
    assert tool.report(claim, "cat") == "erased"
    assert result(server, answer)["label"] == "cat"


def test_a_skipped_audit_counts_as_an_error_until_it_is_labelled(one):
    server, tool, _, claim = one(hardness=0.1, audit_rate=1)

    def audited():
        return {key: status(server)["audit"][key] for key in ("waiting", "skipped", "error")}

    assert tool.report(claim, skipped_by=["ana"]) == "skipped"
    assert audited() == {"waiting": 0, "skipped": 1, "error": 1}
    assert tool.claims() == []
    server.classify(toy.image(0.1))
    eventually(lambda: audited()["waiting"])
    tool.report(claim, skipped_by=["ana"])
    assert audited() == {"waiting": 0, "skipped": 2, "error": 1}
    assert tool.report(claim) == "held"
    assert audited() == {"waiting": 2, "skipped": 0, "error": None}
    tool.report(claim, skipped_by=["ana", "bo"])
    reviewer = Reviewer(server)
    reviewer.label(reviewer.claim(), "cat")
    assert audited() == {"waiting": 0, "skipped": 0, "error": 0}


@on_sqlite
def test_a_choice_that_is_no_class_becomes_a_proposal(one):
    server, tool, answer, claim = one()
    assert [tool.report(claim, " red\nfox\0") for _ in range(2)] == ["labelled"] * 2
    [only] = feed(server)["results"]
    assert (only["id"], only["label"], only["proposed"]) == (answer["id"], None, "red fox")


def test_no_place_in_a_batch_tells_an_audit(start):
    audited, server, each = start(audit_rate=1), start(), 100
    classify_all(audited, [toy.image(0.1, unique=number) for number in range(each)])
    classify_all(server, [toy.image(0.9, unique=number) for number in range(each)])
    eventually(lambda: status(server)["backlog"]["items"] == 2 * each)
    tool = Tool(server)
    first = [claim["audit"] for claim in tool.claims(each)]
    assert any(first[:50]) and any(first[50:]) and not all(first[:50]) and not all(first[50:])
    assert 20 <= sum(first) <= 80
    assert (len(tool.claims(each)), tool.claims()) == (each, [])


def test_the_first_images_of_a_server_without_a_model_become_draws(start):
    server = start(bundle=None, classes="cat,dog", target_error="5%")
    classify_all(server, [toy.image(unique=number) for number in range(5)])
    assert [claim["audit"] for claim in Tool(server).claims(3)] == [True] * 3
    assert status(server)["backlog"]["audits"] == 3


def test_the_queue_ends_as_the_last_reports_say_whatever_came_before(start):
    server, chance, count = start(), random.Random(0), 12
    classify_all(server, [toy.image(0.9, unique=number) for number in range(count)])
    tool = Tool(server)
    claims = tool.claims()
    states = [{}, {"label": "cat"}, {"label": "dog"}, {"skipped_by": ["a"]}, {"skipped_by": ["b"]}]
    for _ in range(8):
        reports = [about(claim, **chance.choice(states)) for claim in claims]
        expected = [
            "labelled" if each["given"] else "skipped" if "skipped_by" in each else "held"
            for each in reports
        ]
        assert tool.reports(*reports) == expected
        cursor, seen = feed(server)["cursor"], status(server)
        assert (seen["labelled"], seen["backlog"]["items"]) == (
            expected.count("labelled"),
            count - expected.count("labelled"),
        )
        assert tool.reports(*reports) == expected
        assert feed(server, cursor)["results"] == []
