import math

import toy
from reviewing import Reviewer, classify_all, feed, status
from serving import eventually


def audited(server, images):
    """The response for an accepted image doesn't wait for its audit to be stored."""

    def drawn():
        return server.metric("hpnet_audits_total") + server.metric("hpnet_audits_missed_total")

    before = drawn()
    answers = classify_all(server, images)
    eventually(lambda: drawn() == before + len(images))
    return answers


def cats(count, first=0):
    return [toy.image(unique=n) for n in range(first, first + count)]


def test_audits_are_blind_go_first_and_have_room_of_their_own(start):
    classify_all(start(review_max_items=2), [toy.image(0.9, unique=n) for n in range(3)])
    server = start(review_max_items=1, audit_rate=1, audit_daily_limit=3)
    images = [toy.image(), toy.image(0.9, unique=1), toy.image(0.9), *cats(1), toy.image(0.8)]
    answers = audited(server, images)
    assert [a["review"] for a in answers] == [None, "queued", "queued", None, "not_queued"]
    assert server.metric("hpnet_audits_missed_total", cause="daily_limit") == 2

    claims = Reviewer(server).label_all("cat")
    assert [(c["reference"], c["audit"]) for c in claims] == [
        ("0", True), ("1", True), ("2", True), ("0", False)
    ]  # fmt: skip
    assert all(
        (c["suggestions"], c["reason"], c["hardness"]) == ([], None, None) for c in claims[:3]
    )
    assert feed(server)["results"][0]["id"] == answers[0]["id"]
    assert status(server)["audit"]["labelled"] == 1  # of accepted images


def test_the_error_counts_in_the_order_sampled_and_skips_widen_its_interval(start):
    server = start(audit_rate=1)
    reviewer = Reviewer(server)
    audited(server, cats(20))
    first, second = reviewer.claim(), reviewer.claim()
    reviewer.label_all("cat")
    seen = status(server)["audit"]
    assert [seen[k] for k in ("waiting", "error", "lower", "upper")] == [20, None, 0, 1]
    assert math.isnan(server.metric("hpnet_audit_error"))

    reviewer.act("label", first, none_of_these=True)
    reviewer.act("skip", second)
    skipped = status(server)["audit"]
    assert [skipped[k] for k in ("labelled", "wrong", "skipped", "error")] == [19, 1, 1, 1 / 19]
    reviewer.label(reviewer.act("undo", second), "cat")
    whole = status(server)["audit"]
    assert whole["lower"] < whole["error"] == 1 / 20 < whole["upper"] < skipped["upper"]
    assert server.metric("hpnet_audit_error_upper") == whole["upper"]

    audited(server, cats(1))  # labelled already
    assert [status(server)["audit"][k] for k in ("labelled", "wrong")] == [21, 2]
    server.admin.put("/admin/threshold", json={"threshold": 0.3})
    assert status(server)["audit"]["labelled"] == 0


def test_the_alarm_reaches_every_replica_and_stays_until_acknowledged(start):
    server, other = start(audit_rate=1, target_error=0.02), start(target_error=0.02)
    reviewer = Reviewer(server)
    audited(server, cats(10))
    reviewer.label_all("cat")
    assert status(server)["audit"]["error_bound"] == 0.02
    assert not status(server)["alarm"]["on"]

    audited(server, cats(6, 10))
    claims = reviewer.label_all("dog")
    eventually(lambda: other.metric("hpnet_guarantee_broken") == 1)
    server.admin.put(f"/admin/review/{claims[0]['id']}/label", json={"label": "cat"})
    server.admin.put("/admin/threshold", json={"target_error": 0.03})
    assert status(server)["alarm"]["on"]

    alarm = other.admin.post("/admin/review/alarm/acknowledge").json()["alarm"]
    assert (alarm["on"], alarm["acknowledged_by"]) == (False, "admin@127.0.0.1")
    audited(server, cats(1, 20))
    reviewer.label_all("cat")
    assert not status(server)["alarm"]["on"]
    audited(server, cats(8, 30))
    reviewer.label_all("dog")
    assert status(server)["alarm"]["on"]
