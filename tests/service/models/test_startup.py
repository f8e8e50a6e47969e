import os
import socket
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import toy
from hpnet.errors import BundleError, Uncertifiable
from hpnet.policy.intent import Intent
from hpnet_service.errors import StartError
from hpnet_service.models.startup import start
from hpnet_service.settings import Settings
from hpnet_service.storage import tables
from hpnet_service.storage.database import Database
from postgres import database_url
from serving import restart, serve


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_an_argument_wins_only_when_it_differs_from_the_last_start(tmp_path, bundle, kind):
    same = {"bundle": bundle, "database_url": database_url(kind)}
    with serve(tmp_path, threshold=0.2, **same) as server:
        server.admin.put("/admin/threshold", json={"threshold": 0.7}).raise_for_status()
    assert restart(tmp_path, threshold=0.2, **same).policy.threshold == 0.7
    assert restart(tmp_path, threshold="20%", budget=0.5, **same).policy.threshold == 0.7
    assert restart(tmp_path, threshold=0.2, override=True, **same).policy.threshold == 0.2
    assert restart(tmp_path, threshold=0.3, **same).policy.threshold == 0.3
    last = restart(tmp_path, database_url=same["database_url"])
    assert last.policy.intent == Intent(threshold=0.3, budget=0.5)


def test_a_swap_survives_a_restart_until_another_bundle_is_named(tmp_path, bundle):
    second, third = (toy.write_bundle(tmp_path / "models" / str(n), seed=n) for n in (2, 3))
    with serve(tmp_path, bundle=bundle, threshold=0.2) as server:
        server.admin.put("/admin/model", json={"bundle": "2"}).raise_for_status()
    for arguments in ({"bundle": bundle, "threshold": 0.2}, {}):
        active = restart(tmp_path, **arguments)
        assert (active.model.bundle.path, active.policy.threshold) == (second, 0.5)
    assert restart(tmp_path, bundle=third).model.bundle.path == third
    assert restart(tmp_path, bundle=bundle).policy.threshold == 0.2


def test_a_vanished_model_is_named(tmp_path):
    path = toy.write_bundle(tmp_path / "mine")
    restart(tmp_path, bundle=path)
    path.rename(tmp_path / "moved")
    with pytest.raises(BundleError, match="mine"):
        restart(tmp_path)
    restart(tmp_path, bundle=tmp_path / "moved", override=True)
    assert restart(tmp_path).model.bundle.path == tmp_path / "moved"


def test_an_uncertifiable_bundle_prints_a_command_that_works(tmp_path):
    path = toy.write_bundle(tmp_path / "strict", policy=Intent(target_error=0.0001))
    with pytest.raises(Uncertifiable) as refusal:
        restart(tmp_path, bundle=path)
    *command, target = str(refusal.value).splitlines()[-1].split()
    assert command == ["hpnet", "serve", str(path), "--target-error"]
    assert restart(tmp_path, bundle=path, target_error=target).policy.certified


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_replicas_start_together_on_tables_that_match_the_code(tmp_path, bundle, kind):
    url = database_url(kind)
    with ThreadPoolExecutor(4) as pool:
        starts = [pool.submit(restart, tmp_path, bundle=bundle, database_url=url) for _ in range(4)]
    assert [each.result().version for each in starts] == [1] * 4
    database = Database(Settings(data_dir=tmp_path / "data", database_url=url))
    with closing(database), database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_made_token_is_private_and_lasts(tmp_path, bundle):
    file, tokens = tmp_path / "data" / "admin-token", set()
    for _ in range(2):
        with serve(tmp_path, bundle=bundle, admin_token=None) as server:
            tokens.add(token := file.read_text().strip())
            headers = {"authorization": f"Bearer {token}"}
            assert server.http.get("/admin/threshold", headers=headers).status_code == 200
            assert server.admin.get("/admin/threshold").status_code == 401
    assert len(tokens) == 1
    assert os.name != "posix" or stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.skipif(os.name != "posix", reason="reads POSIX permissions")
def test_queued_images_are_private_in_a_folder_that_is_not(tmp_path, bundle):
    (tmp_path / "data").mkdir(0o755)
    with serve(tmp_path, bundle=bundle) as server:
        server.classify(toy.image(0.9))
        modes = {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "data").iterdir()}
    assert modes == {0o600}


@pytest.mark.parametrize("form", ["me:SECRET@{}/hpnet", "{}/hpnet?user=me&password=SECRET"])
def test_postgresql_needs_a_token_and_its_password_stays_out_of_errors(tmp_path, bundle, form):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = "postgres://" + form.format(f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(StartError, match="HPNET_ADMIN_TOKEN"):
            start(Settings(bundle=bundle, database_url=url))
        with pytest.raises(StartError, match="Can't use the database") as refusal:
            restart(tmp_path, bundle=bundle, database_url=url)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("password", ["my@SECRET", "my@SECRET/too"])
def test_a_password_with_an_at_sign_is_not_taken_for_the_host(password):
    with pytest.raises(StartError, match="%40") as refusal:  # before any connection is tried
        Database(Settings(database_url=f"postgresql://me:{password}@127.0.0.1/hpnet"))
    assert "SECRET" not in str(refusal.value)


def test_a_database_that_cannot_be_ours_is_explained(tmp_path, bundle):
    (tmp_path / "notes").write_text("These are no database. " * 50)
    with pytest.raises(StartError, match="not a database"):
        restart(tmp_path, bundle=bundle, database_url=f"sqlite:///{tmp_path}/notes")

    with closing(sqlite3.connect(tmp_path / "shop")) as shop:
        shop.executescript("CREATE TABLE alembic_version AS SELECT 'ae1027a6' AS version_num")
    with pytest.raises(StartError, match="another program"):
        restart(tmp_path, bundle=bundle, database_url=f"sqlite:///{tmp_path}/shop")


def test_a_postgresql_user_who_may_not_create_tables_is_told_so(tmp_path, bundle):
    url = database_url("postgresql")
    with psycopg.connect(url) as owner:
        owner.execute("CREATE USER guest; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(StartError, match="permission denied"):
        restart(tmp_path, bundle=bundle, database_url=url.replace("hpnet@", "guest@"))


def test_settings_from_the_environment(monkeypatch):
    monkeypatch.setenv("HPNET_PORT", "tcp://10.0.0.1:80")
    monkeypatch.setenv("HPNET_TARGET_ERROR", "2%")
    assert Settings.load().port == 8000
    assert Settings.load().change.target_error == 0.02
    assert Settings.load(threshold="0.3").change.goals == ["threshold"]
    monkeypatch.setenv("HPNET_WORKERS", "many")
    with pytest.raises(StartError, match="HPNET_WORKERS"):
        Settings.load()


def test_a_threshold_given_for_one_bundle_never_lands_on_another(tmp_path, bundle):
    toy.write_bundle(tmp_path / "models/new", seed=2, policy=Intent(target_error=0.02))
    with serve(tmp_path, bundle=bundle, threshold=0.2) as server:
        server.admin.put("/admin/model", json={"bundle": "new"}).raise_for_status()
    active = restart(tmp_path, bundle=bundle, threshold=0.9)
    assert (active.model.bundle.path.name, active.policy.error_bound) == ("new", 0.02)
    assert restart(tmp_path, bundle=bundle, target_error=0.03).policy.error_bound == 0.03
