import shutil

import psycopg
import pytest

import toy
from hpnet_service.storage.tables import policies
from postgres import database_url, shared_postgres
from reviewing import stored
from serving import eventually, serve


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_policy_and_model_reach_the_other_replica(tmp_path, bundle, kind):
    toy.write_bundle(tmp_path / "models/new", classes=("x", "y", "z"))
    same = {"bundle": bundle, "database_url": database_url(kind)}
    with serve(tmp_path, **same) as one, serve(tmp_path, **same) as other:
        one.admin.put("/admin/threshold", json={"threshold": 0.3})
        # Before it has heard of that change, the other builds on it all the same.
        state = other.admin.put("/admin/threshold", json={"budget": 0.5}).json()
        assert (state["version"], state["threshold"]) == (3, 0.3)
        eventually(lambda: one.classify(toy.image())["policy_version"] == 3)
        one.admin.put("/admin/model", json={"bundle": "new"})
        eventually(lambda: other.classify(toy.image())["label"] == "x")
        with serve(tmp_path, **same) as third:
            assert third.classify(toy.image())["label"] == "x"


def test_a_replica_without_the_bundle_serves_the_old_one_and_says_so(tmp_path, bundle):
    toy.write_bundle(tmp_path / "models/new", classes=("x", "y", "z"))
    shutil.copytree(bundle, tmp_path / "models/old")
    with (
        serve(tmp_path, bundle=bundle) as one,
        serve(tmp_path, bundle=bundle, models_dir=tmp_path / "empty") as other,
    ):
        one.admin.put("/admin/model", json={"bundle": "new"})
        eventually(lambda: other.metric("hpnet_policy_in_step") == 0)
        assert other.classify(toy.image())["label"] == "cat"
        one.admin.put("/admin/model", json={"bundle": "old"})
        eventually(lambda: other.metric("hpnet_policy_in_step") == 1)


def test_a_database_that_hangs_counts_as_down(tmp_path, bundle):
    url = shared_postgres().new_database()
    with serve(tmp_path, bundle=bundle, database_url=url) as server:
        with psycopg.connect(url) as connection:
            connection.execute("LOCK TABLE policies")
            eventually(lambda: server.metric("hpnet_database_up") == 0)
            assert server.classify(toy.image())["status"] == "accepted"
        eventually(lambda: server.metric("hpnet_database_up") == 1)


def test_classification_goes_on_while_the_database_is_away(tmp_path, bundle):
    postgres = shared_postgres()
    with serve(tmp_path, bundle=bundle, database_url=postgres.new_database()) as server:
        with postgres.outage():
            eventually(lambda: server.metric("hpnet_database_up") == 0)
            assert server.classify(toy.image())["status"] == "accepted"
            assert server.classify(toy.image(0.9))["review"] == "not_queued"
            assert server.http.get("/readyz").status_code == 200
            refused = server.admin.put("/admin/threshold", json={"threshold": 0.3})
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        eventually(lambda: server.metric("hpnet_database_up") == 1)
        assert server.admin.put("/admin/threshold", json={"threshold": 0.3}).json()["version"] == 2


def test_replicas_follow_a_database_that_is_restored_from_a_backup(start, tmp_path, database):
    one, other = start(), start()
    for threshold in (0.7, 0.9):
        one.admin.put("/admin/threshold", json={"threshold": threshold})
    eventually(lambda: other.classify(toy.image())["threshold"] == 0.9)
    with stored(tmp_path, database) as queue, queue.database.write() as connection:
        connection.execute(policies.delete().where(policies.c.version > 1))
    assert one.admin.put("/admin/threshold", json={"threshold": 0.3}).json()["version"] == 2
    eventually(lambda: other.classify(toy.image())["threshold"] == 0.3, 5)
