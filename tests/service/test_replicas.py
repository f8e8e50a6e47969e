"""Two server processes on one PostgreSQL database, as behind a load balancer."""

from functools import partial

import pytest

import toy
from postgres import database_url
from reviewing import Reviewer, status
from serving import eventually, spawn

WRONG_AUDITS = 12


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, bundle):
    same = {"database_url": database_url("postgresql"), "audit_rate": 1, "target_error": 0.05}
    with (
        spawn(tmp_path_factory.mktemp("one"), bundle, **same) as one,
        spawn(tmp_path_factory.mktemp("other"), bundle, **same) as other,
    ):
        yield one, other


def model(server):
    return server.http.get("/model").json()


def test_a_policy_change_reaches_both_and_a_stale_one_is_refused(replicas):
    one, other = replicas
    seen = {"if-match": other.admin.get("/admin/threshold").headers["etag"]}
    applied = one.admin.put("/admin/threshold", json={"target_error": 0.02}, headers=seen).json()
    stale = other.admin.put("/admin/threshold", json={"target_error": 0.1}, headers=seen)
    assert (applied["error_bound"], stale.status_code) == (0.02, 412)
    eventually(lambda: model(other)["policy"] == applied)
    answers = [server.classify(toy.image(1.0)) for server in replicas]
    decided = {(answer["policy_version"], answer["threshold"]) for answer in answers}
    assert decided == {(applied["version"], applied["threshold"])}


def test_audits_of_both_raise_one_alarm_which_either_can_acknowledge(replicas):
    one, other = replicas
    for number in range(WRONG_AUDITS):
        sender, labeller = replicas[::-1] if number % 2 else replicas
        sender.classify(toy.image(0.1, label=0, unique=number))
        eventually(partial(Reviewer(labeller).label_all, "dog"))
    eventually(lambda: all(model(server)["alarm"] for server in replicas))
    assert model(one)["alarm"] == model(other)["alarm"]
    eventually(lambda: all(server.metric("hpnet_guarantee_broken") for server in replicas))

    Reviewer(one).label_all("dog")
    other.admin.post("/admin/review/alarm/acknowledge").raise_for_status()
    eventually(lambda: not any(model(server)["alarm"] for server in replicas))
    assert status(one)["alarm"]["acknowledged_by"].startswith("admin")
