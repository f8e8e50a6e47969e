import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

import toy
from hpnet_service.errors import DatabaseAway
from hpnet_service.review.export import export
from postgres import shared_postgres
from reviewing import Reviewer, result, stored
from serving import eventually, serve


def replace_with_a_copy(folder):
    shutil.copy(folder / "hpnet.db", folder / "copy").replace(folder / "hpnet.db")


LOSSES = {
    "deleted": lambda folder: (folder / "hpnet.db").unlink(),
    "log deleted": lambda folder: (folder / "hpnet.db-wal").unlink(),
    "folder deleted": shutil.rmtree,
    "replaced": replace_with_a_copy,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_nothing_is_called_queued_once_the_file_is_gone(loss, fresh, tmp_path, caplog):
    assert fresh.classify(toy.image(0.9))["review"] == "queued"
    LOSSES[loss](tmp_path / "data")
    answers = [fresh.classify(toy.image(0.9, unique=n)) for n in range(20)]
    assert {answer["review"] for answer in answers} == {"not_queued"}
    eventually(lambda: fresh.metric("hpnet_database_up") == 0)
    assert fresh.classify(toy.image())["label"] == "cat"
    assert "was deleted or replaced. Restart the server." in caplog.text


def test_a_file_that_goes_during_a_transaction_fails_it(tmp_path):
    with stored(tmp_path) as queue:
        queue.database.migrate()
        with pytest.raises(DatabaseAway), queue.locked() as transaction:
            transaction.totals.ticket()
            (tmp_path / "data/hpnet.db").unlink()


def test_a_corrupt_page_shows_in_the_gauge_while_other_tables_answer(tmp_path, bundle):
    file = tmp_path / "data/hpnet.db"
    with stored(tmp_path) as queue:
        queue.database.migrate()
    with closing(sqlite3.connect(file)) as connection:
        [(page, size)] = connection.execute(
            "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'images'"
        )
    with file.open("r+b") as pages:
        pages.seek((page - 1) * size)
        pages.write(b"\xff" * size)
    with serve(tmp_path, bundle=bundle) as server:
        assert server.classify(toy.image(0.9))["review"] == "not_queued"
        assert server.admin.get("/admin/threshold/history").status_code == 200
        assert server.metric("hpnet_database_up") == 0


def test_a_database_that_takes_no_writes_is_exported_and_not_called_sound(tmp_path, bundle):
    url = shared_postgres().new_database()
    with serve(tmp_path, bundle=bundle, database_url=url, audit_rate=0) as server:
        server.classify(toy.image(0.9))
        Reviewer(server).label_all("dog")
    with psycopg.connect(url) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = on")
    with stored(tmp_path, url) as queue:
        done = export(queue, tmp_path / "out")
        assert (done.training, done.recorded, queue.database.health.sound) == (1, False, False)


def test_everything_is_queued_and_labelled_behind_pgbouncer(tmp_path, bundle):
    postgres, images = shared_postgres(), [toy.image(0.9, unique=n) for n in range(60)]
    with (
        postgres.pooled(postgres.new_database()) as url,
        serve(tmp_path, bundle=bundle, database_url=url, review_wait_seconds=30) as server,
        ThreadPoolExecutor(3) as pool,
    ):
        answers = list(pool.map(server.classify, images))
        assert {answer["review"] for answer in answers} == {"queued"}
        Reviewer(server).label_all("dog")
        assert {result(server, answer)["label"] for answer in answers} == {"dog"}
