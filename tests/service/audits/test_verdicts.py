import math
import time

import pytest

import toy
from hpnet_service.audits import verdicts
from reviewing import Reviewer, classify_all, feed, hire, status, stored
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
    server = start(review_max_items=1, audit_rate=1)
    answers = audited(server, [toy.image(), toy.image(0.9, unique=1), toy.image(0.9)])
    assert [a["review"] for a in answers] == [None, "queued", "queued"]

    claims = Reviewer(server).label_all("cat")
    assert [(c["reference"], c["audit"]) for c in claims] == [
        ("0", True), ("1", True), ("2", True), ("0", False)
    ]  # fmt: skip
    assert all(
        (c["suggestions"], c["reason"], c["hardness"]) == ([], None, None) for c in claims[:3]
    )
    assert feed(server)["results"][0]["id"] == answers[0]["id"]
    assert status(server)["audit"]["labelled"] == 1  # of accepted images


def test_a_rush_at_the_start_leaves_audits_for_the_rest_of_the_day(start):
    limit = 20
    server = start(audit_rate=1, audit_daily_limit=limit)
    audited(server, cats(200))
    taken = server.metric("hpnet_audits_total")
    assert 0 < taken < limit
    assert server.metric("hpnet_audits_missed_total", cause="daily_limit") == 200 - taken


def test_the_error_counts_in_the_order_sampled_and_skips_widen_its_interval(start):
    server = start(audit_rate=1)
    reviewer = Reviewer(server)
    audited(server, cats(20))
    first, second = reviewer.claim(), reviewer.claim()
    reviewer.label_all("cat")
    seen = status(server)["audit"]
    assert seen.items() >= {"waiting": 20, "error": None, "lower": 0, "upper": 1}.items()
    assert math.isnan(server.metric("hpnet_audit_error"))

    reviewer.act("label", first, none_of_these=True)
    reviewer.act("skip", second)
    skipped = status(server)["audit"]
    assert skipped.items() >= {"labelled": 19, "wrong": 1, "skipped": 1, "error": 2 / 20}.items()
    reviewer.label(reviewer.act("undo", second), "cat")
    whole = status(server)["audit"]
    assert whole["lower"] < whole["error"] == 1 / 20 < whole["upper"] < skipped["upper"]
    assert server.metric("hpnet_audit_error_upper") == whole["upper"]

    audited(server, cats(1))  # labelled already
    assert status(server)["audit"].items() >= {"labelled": 21, "wrong": 2}.items()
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


def team(server, tmp_path, database):
    return [Reviewer(server, token) for token in hire(tmp_path, database, "ana", "ben")]


def skip_all(reviewer):
    while claim := reviewer.claim():
        reviewer.act("skip", claim)


def test_a_skipped_audit_goes_to_the_next_reviewer_ahead_of_rejections(start, tmp_path, database):
    classify_all(start(), [toy.image(0.9)])
    server = start(audit_rate=1)
    ana, ben = team(server, tmp_path, database)
    audited(server, cats(1))
    ana.act("skip", skipped := ana.claim())
    assert ben.claim()["id"] == skipped["id"]
    assert not ana.claim()["audit"]


def test_skips_stall_the_audits_but_raise_no_alarm_if_others_label_them(start, tmp_path, database):
    server = start(audit_rate=1, target_error=0.02)
    ana, ben = team(server, tmp_path, database)
    audited(server, cats(30))
    for index in range(30):
        ana.act("skip", ana.claim()) if index % 3 == 0 else ana.label(ana.claim(), "cat")
    seen = status(server)
    assert (seen["audit"]["stalled"], seen["audit"]["error"]) == (True, 1 / 3)
    assert server.metric("hpnet_audits_stalled") == 1

    ben.label_all("cat")
    seen = status(server)
    assert (seen["audit"]["stalled"], seen["audit"]["error"]) == (False, 0)
    assert not seen["alarm"]["on"]


def test_audits_that_two_people_skip_count_as_wrong(start, tmp_path, database):
    server = start(audit_rate=1, target_error=0.02)
    audited(server, cats(6))
    for reviewer in team(server, tmp_path, database):
        assert not status(server)["alarm"]["on"]
        skip_all(reviewer)
    assert status(server)["alarm"]["on"]


def test_skipped_audits_count_as_wrong_after_a_day(start, tmp_path, database, monkeypatch):
    server = start(audit_rate=1, target_error=0.02)
    audited(server, cats(6))
    skip_all(Reviewer(server))
    with stored(tmp_path, database) as queue:
        verdicts.give_up(queue)
        assert not status(server)["alarm"]["on"]
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_401)
        verdicts.give_up(queue)
    assert status(server)["alarm"]["on"]


def test_expired_audits_count_as_wrong(start):
    server = start(audit_rate=1, target_error=0.02, review_max_age_hours=1e-6)
    audited(server, cats(6))
    eventually(lambda: status(server)["alarm"]["on"])


def test_audits_that_nobody_looks_at_stall_without_an_alarm(start, monkeypatch):
    server = start(audit_rate=1, target_error=0.02)
    audited(server, cats(6))
    assert not status(server)["audit"]["stalled"]
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_401)
    seen = status(server)
    assert (seen["audit"]["stalled"], seen["alarm"]["on"]) == (True, False)
    assert server.metric("hpnet_audit_oldest_age_seconds") > 86_400


def test_an_audit_that_waits_does_not_hold_up_the_alarm(start):
    server = start(audit_rate=1, target_error=0.02)
    audited(server, cats(7))
    Reviewer(server).claim()
    Reviewer(server).label_all("dog")
    assert status(server)["alarm"]["on"]


def test_without_room_a_known_hard_image_is_no_likelier_to_be_audited(start):
    hard = toy.image(0.9)
    classify_all(start(), [hard])
    server = start(audit_rate=1, review_max_mib=1e-4)
    Reviewer(server).label_all("cat")
    audited(server, [*cats(2), hard])
    assert server.metric("hpnet_audits_missed_total", cause="full") == 2
    assert status(server)["audit"]["stalled"]


def test_a_rejection_that_stops_waiting_for_the_database_is_still_audited(start):
    server = start(audit_rate=1, review_wait_seconds=1e-6)
    for hardness in (0.9, 0.8, 0.7):
        audited(server, [toy.image(hardness)])
    assert server.metric("hpnet_audits_total") == 3


def test_the_alarm_names_the_class_that_is_missed(start):
    server = start(audit_rate=1, max_miss="dog=2%", max_wrong="bird=5%")
    reviewer = Reviewer(server)
    audited(server, cats(10))
    reviewer.label_all("bird")  # wrong, but no promise counts them
    audited(server, [toy.image(0.95, unique=n) for n in range(2)])
    reviewer.label_all("dog")  # rejected, so not missed
    seen = status(server)
    missed = seen["promises"][0]
    assert (seen["alarm"]["on"], missed["images"], missed["errors"]) == (False, 2, 0)
    assert missed["days_to_alarm"] > 0

    audited(server, cats(6, 10))
    reviewer.label_all("dog")
    assert status(server)["alarm"]["broken"] == [{"kind": "max_miss", "label": "dog", "rate": 0.02}]
    assert 'truly are "dog"' in server.admin.get("/model").json()["alarm"]["message"]
    assert server.metric("hpnet_answers_total", label="cat") == 16


@pytest.mark.parametrize("database", [None])
def test_erased_audits_that_could_hide_misses_stall_the_audits_for_a_day(start, monkeypatch):
    server = start(audit_rate=1, max_miss="dog=2%")
    audited(server, cats(6))
    assert not status(server)["audit"]["stalled"]
    for reference in "012345":
        server.admin.post("/admin/review/erase", json={"reference": reference}).raise_for_status()
    seen = status(server)
    assert (seen["audit"]["stalled"], seen["alarm"]["on"]) == (True, False)

    monkeypatch.setattr(verdicts, "PATIENCE_SECONDS", 0)
    audited(server, cats(1, 6))
    Reviewer(server).label_all("cat")
    assert not status(server)["audit"]["stalled"]
