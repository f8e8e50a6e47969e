"""Databases of released revisions, with every kind of row, and what their servers answered then."""

import json
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

import toy
from hpnet_service.storage.tables import items
from reviewing import Reviewer, feed, result, status, stored
from serving import eventually

MODELS = Path(__file__).parents[2] / "core" / "bundle" / "format-1"
ARGUMENTS = {"bundle": MODELS / "bundle", "models_dir": MODELS, "reject_rate": 0.3}


@pytest.fixture(params=["revision-0002", "revision-0006"])
def then(request, tmp_path, database):
    """Fills the database, and gives the answers."""
    dump = Path(__file__).with_name(request.param) / (
        "postgresql.sql" if database else "sqlite.sql"
    )
    if database:
        with psycopg.connect(database) as connection:
            connection.execute(dump.read_text())
    else:
        (tmp_path / "data").mkdir()
        with closing(sqlite3.connect(tmp_path / "data" / "hpnet.db")) as connection:
            connection.executescript(dump.read_text())
    return json.loads(dump.with_suffix(".json").read_text())


def includes(document, older):
    """Documents may gain fields."""
    if isinstance(older, dict):
        return all(includes(document[name], value) for name, value in older.items())
    return document == older


def whole_feed(server, then):
    """Once the repeat whose label had yet to be announced is in it."""
    changed = {each["id"] for each in then["results"] if each["revision"]}
    eventually(lambda: {each["id"] for each in feed(server)["results"]} == changed)
    return feed(server)["results"]


def test_the_migrations_keep_every_value(then, tmp_path, database):
    with stored(tmp_path, database) as queue:
        old = sa.MetaData()
        old.reflect(queue.database.engine, only=lambda name, _: name != "alembic_version")

        def rows():
            with queue.database.read() as connection:
                return {
                    name: connection.execute(table.select().order_by(*table.primary_key)).all()
                    for name, table in old.tables.items()
                }

        before = rows()
        queue.database.migrate()
        assert all(before.values())
        assert rows() == before
        with queue.database.read() as connection:
            erased = set(connection.scalars(sa.select(items.c.reference).where(items.c.erased)))
    assert erased == {"deleted", "audit erased"} & {each["reference"] for each in then["results"]}


def test_it_is_served_as_before_and_work_goes_on(then, start, other_resolver):
    other_resolver()
    server = start(**ARGUMENTS)
    assert includes(server.admin.get("/admin/threshold").json(), then["policy"])
    history = server.admin.get("/admin/threshold/history").json()
    assert all(includes(*pair) for pair in zip(history, then["history"], strict=True))
    assert all(includes(result(server, each), each) for each in then["results"])
    changes = [[each["id"], each["revision"]] for each in whole_feed(server, then)]
    assert changes[: len(then["feed"])] == then["feed"]
    audit = then.get("audit", {"labelled": 2, "wrong": 1, "waiting": 1})
    assert includes(status(server)["audit"], audit)
    assert includes(server.admin.get("/admin/learning").json(), then.get("learning", {}))

    assert Reviewer(server, then["revoked_token"]).get("/whoami").status_code == 401
    reviewer = Reviewer(server, then["reviewer_token"])
    claims = {claim["reference"]: claim for claim in reviewer.label_all("cat")}
    assert claims.keys() == {"audit waiting", "queued", "skipped"}
    original = reviewer.get(f"/review/{claims['queued']['id']}/image").content
    assert server.classify(original)["reason"] == "always_review"
    assert server.classify(toy.image(0.1, 2))["review"] == "queued"
    assert status(server)["backlog"]["items"] == 1

    looser = start(**ARGUMENTS | {"reject_rate": None, "target_error": 0.2})
    assert includes(looser.admin.get("/admin/threshold").json(), then["policy"])


def test_the_webhooks_that_waited_are_tried_again(then, start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        server = start(**ARGUMENTS, webhook_url=url, webhook_secret="whsec_" + "A" * 32)
        rejections = sum(not each["audit"] for each in then["results"])
        waiting = rejections + len(whole_feed(server, then))
        eventually(lambda: server.metric("hpnet_webhook_backlog") == waiting)
        eventually(lambda: server.metric("hpnet_webhook_deliveries_total", outcome="failed"))
