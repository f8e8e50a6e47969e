"""Finding and erasing by reference."""

import random
import sqlite3
import subprocess
from contextlib import closing

import pytest
import sqlalchemy as sa

import toy
from hpnet import Client
from hpnet.inference.model import Model
from hpnet_service.audits.pace import Draw
from hpnet_service.models.active import ActiveModel
from hpnet_service.review.erasure import erasing, recent
from hpnet_service.review.intake.admission import admit
from hpnet_service.review.intake.arrivals import Arrival
from hpnet_service.review.results import feed
from hpnet_service.review.results.search import Selection, find
from hpnet_service.storage import remnants, tables
from hpnet_service.upload import Upload
from reviewing import Reviewer, result, status, stored
from serving import TOKEN, eventually

ERASE = "/admin/review/erase"


@pytest.fixture
def queue(tmp_path, database):
    with stored(tmp_path, database) as queue:
        queue.database.migrate()
        yield queue


@pytest.fixture(scope="module")
def arrival(bundle):
    """Makes a rejection that has had its response, and waits for the intake."""
    model = Model.load(bundle, "cpu")
    active = ActiveModel(model, model.resolve(model.bundle.manifest.policy), 1)
    [decision] = model.networks.decide([model.networks.decode(toy.image(0.9))], active.policy)

    def make(data, reference, application=None, drawn=None):
        answer = decision.answer(model.bundle.id, active.policy, 1)
        answer = answer.model_copy(update={"reference": reference})
        return Arrival(Upload(data, reference), answer, [], active, True, drawn, application)

    return make


def column(queue, which):
    with queue.database.read() as connection:
        return list(connection.scalars(sa.select(which)))


def on_disk(folder):
    """Read by another process: closing a file here would drop SQLite's locks on it."""
    files = set(folder.glob("data/hpnet.db*")) - {folder / "data/hpnet.db-reserve"}
    return subprocess.check_output(["cat", *files])


def test_an_erasure_takes_bytes_and_references_and_tells_who_waited(start):
    server = start()
    images = [toy.image(0.9, unique=number) for number in range(3)]
    labelled = server.classify(images[0], reference="ana/1")
    reviewer = Reviewer(server)
    reviewer.label_all("cat")
    first = server.classify(images[1], reference="bo/1")
    repeat = server.classify(images[1], reference="ana/2")
    other = server.classify(images[2], reference="anabel/1")
    held = reviewer.claim()

    with Client(server.url, TOKEN) as admin:
        assert [each.id for each in admin.find(prefix="ana/")] == [labelled["id"], repeat["id"]]
        counts = {"results": 2, "images": 2, "bytes": len(images[0] + images[1]), "shared": 1}
        for dry_run in (True, False):
            assert counts.items() <= dict(admin.erase(prefix="ana/", dry_run=dry_run)).items()
        assert admin.erase(prefix="ana/").results == 0
        assert "ana/" not in admin.results().model_dump_json()
        told = {each.id for each in admin.results().results if each.state == "deleted"}
    assert told == {first["id"], repeat["id"]}
    found = [result(server, each) for each in (labelled, first, repeat, other)]
    codes = [reviewer.get(f"/review/{each['item']}/image").status_code for each in found]
    assert [(e["state"], e["reference"], c) for e, c in zip(found, codes, strict=True)] == [
        ("labelled", None, 404),
        ("deleted", "bo/1", 404),
        ("deleted", None, 404),
        ("queued", "anabel/1", 200),
    ]
    reviewer.label(held, "cat", expect=409)

    assert server.classify(images[1], reference="ana/3")["review"] == "queued"
    assert {each["reference"] for each in reviewer.label_all("dog")} == {"ana/3", "anabel/1"}


def test_a_prefix_is_plain_text(queue, arrival):
    generator, letters = random.Random(0), "aA%_\\'*é\ud7ff\U0010ffff "
    texts = ["".join(generator.choices(letters, k=generator.randint(1, 4))) for _ in range(200)]
    admit(queue, [arrival(b"image", text) for text in texts])

    def found(**which):
        page = find(queue, Selection(**which), "", 1000)
        return sorted(each.reference for each in page.results)

    for text in [*letters, *texts[:20]]:
        assert found(prefix=text) == sorted(each for each in texts if each.startswith(text))
        assert found(reference=text) == [each for each in texts if each == text]


def test_a_search_gives_each_result_once_over_its_pages(queue, arrival):
    admit(queue, sent := [arrival(b"image", "same") for _ in range(5)])
    first = find(queue, Selection(reference="same"), "", 3)
    second = find(queue, Selection(reference="same"), first.cursor, 3)
    assert (first.more, second.more) == (True, False)
    assert [e.id for e in first.results + second.results] == sorted(e.answer.id for e in sent)


@pytest.mark.parametrize("which", [{"reference": "7"}, {"prefix": "77", "application": "unnamed"}])
def test_a_search_uses_the_index(queue, arrival, which):
    admit(queue, [arrival(b"image", str(number)) for number in range(1000)])
    query = feed.PRESENT.where(Selection(**which).condition).order_by(tables.results.c.at)
    text = query.compile(queue.database.engine, compile_kwargs={"literal_binds": True})
    with queue.database.write() as connection:
        connection.exec_driver_sql("ANALYZE")
        explain = "EXPLAIN QUERY PLAN" if queue.database.sqlite else "EXPLAIN"
        assert "ix_results_reference" in str(connection.exec_driver_sql(f"{explain} {text}").all())


def test_a_selection_that_is_empty_or_unclear_erases_nothing(fresh):
    answer = fresh.classify(toy.image(0.9), reference="a")
    bodies = [{}, {"prefix": ""}, {"reference": ""}, {"prefix": None}, {"application": "shop"}]
    bodies += [{"prefix": "a", name: ""} for name in ("reference", "application", "dry_run")]
    bodies += [{"prefix": "\0"}, {"prefix": "a" * 257}]
    assert {fresh.admin.post(ERASE, json=body).status_code for body in bodies} == {422}
    assert fresh.admin.post(ERASE, content=rb'{"prefix": "\ud800"}').status_code == 422
    assert fresh.admin.post(f"{ERASE}?dry-run=true", json={"prefix": "a"}).status_code == 422
    for query in ("prefix=", "reference=%00", "prefix=a&after=1", f"after={answer['id']}"):
        assert fresh.admin.get(f"/results?{query}").status_code == 422
    assert result(fresh, answer)["reference"] == "a"


def test_an_erasure_can_keep_to_one_application(queue, arrival):
    admit(queue, [arrival(str(name).encode(), "17", name) for name in ("shop", "lab", None)])
    for name in ("shop", "unnamed"):
        assert erasing.erase(queue, Selection(reference="17", application=name), "a").images == 1
    assert column(queue, tables.images.c.data) == [b"lab"]


def test_images_on_their_way_to_the_database_are_erased_too(queue, arrival):
    admit(queue, [arrival(b"stored", "ana/1", "shop")])
    waiting = [
        arrival(b"audit", "ana/2", "shop", Draw(chance=1, allowance=10)),
        arrival(b"stored", "bo/1", "shop"),
        arrival(b"foreign", "ana/3", "lab"),
    ]
    erasing.erase(queue, Selection(prefix="ana/", application="shop"), "admin")
    admit(queue, [*waiting, arrival(b"later", "ana/4", "shop")])
    assert sorted(column(queue, tables.images.c.data)) == [b"foreign", b"later"]
    assert set(column(queue, tables.results.c.reference)) == {None, "bo/1", "ana/3", "ana/4"}
    assert set(column(queue, tables.items.c.reference)) == {None, "ana/3", "ana/4"}
    assert column(queue, tables.audits.c.verdict) == ["unknown"]


@pytest.mark.parametrize("database", [None])
def test_the_record_of_an_erasure_goes_after_a_while(queue, monkeypatch):
    erasing.erase(queue, Selection(reference="a"), "admin")
    recent.drop_old(queue)
    assert column(queue, tables.erasures.c.kind) == ["reference"]
    monkeypatch.setattr(recent, "KEPT_SECONDS", 0)
    recent.drop_old(queue)
    assert column(queue, tables.erasures.c.kind) == []


@pytest.mark.parametrize("database", [None])
def test_no_erasure_improves_the_audits(start):
    server = start(audit_rate=1, audit_daily_limit=10**7)
    reviewer = Reviewer(server)
    for reference, label in (("right", "cat"), ("wrong", "dog")):
        server.classify(toy.image(unique=reference), reference=reference)
        reviewer.label(eventually(reviewer.claim), label)
    server.classify(toy.image(), reference="waiting")
    eventually(reviewer.claim)
    assert server.admin.post(ERASE, json={"prefix": "w"}).json()["audits"] == 2
    audit = status(server)["audit"]
    assert (audit["wrong"], audit["skipped"], audit["error"]) == (1, 1, 2 / 3)


@pytest.fixture
def filled(tmp_path, arrival):
    """An SQLite queue, and pieces of the references and images that begin with "gone"."""
    generator = random.Random(0)
    with stored(tmp_path) as queue:
        queue.database.migrate()
        sent = {
            f"{generator.choice(['gone', 'kept'])}-{generator.randbytes(8).hex()}": (
                generator.randbytes(generator.randrange(300, 9000))
            )
            for _ in range(300)
        }
        admit(queue, [arrival(data, text) for text, data in sent.items()])
        gone = [(t.encode(), d[:16], d[-16:]) for t, d in sent.items() if t.startswith("gone")]
        yield queue, [piece for pieces in gone for piece in pieces]


def remaining(folder, pieces):
    files = on_disk(folder)
    return sum(piece in files for piece in pieces)


def test_nothing_is_left_in_the_file_or_its_log(filled, tmp_path):
    queue, pieces = filled
    assert remaining(tmp_path, pieces[:30]) > 25
    assert erasing.erase(queue, Selection(prefix="gone"), "admin").overwritten
    assert remaining(tmp_path, pieces) == 0


def test_a_reader_only_puts_the_overwriting_off(filled, tmp_path, monkeypatch):
    queue, pieces = filled
    monkeypatch.setattr(remnants, "_READERS_MILLISECONDS", 1)
    with closing(sqlite3.connect(tmp_path / "data/hpnet.db")) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM images")
        assert not erasing.erase(queue, Selection(prefix="gone"), "admin").overwritten
    assert remnants.overwrite(queue)
    assert remaining(tmp_path, pieces) == 0


def test_a_large_file_is_written_anew_only_on_request(filled, tmp_path, monkeypatch):
    queue, pieces = filled
    monkeypatch.setattr(remnants, "REWRITTEN_BYTES", 0)
    assert not erasing.erase(queue, Selection(prefix="gone"), "admin").overwritten
    remnants.compact(queue)
    assert remaining(tmp_path, pieces) == 0
