import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import toy
from hpnet.errors import BundleError, Uncertifiable
from hpnet.intent import Intent
from hpnet_service import tables
from hpnet_service.database import Database
from hpnet_service.problems import StartError
from hpnet_service.settings import Settings
from hpnet_service.startup import start
from postgres import database_url
from serving import serve


def restart(folder, **arguments):
    fields = {"data_dir": folder / "data", "models_dir": folder / "models", "device": "cpu"}
    return start(Settings(**fields, admin_token="token", **arguments))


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
        serving = restart(tmp_path, **arguments)
        assert (serving.model.bundle.path, serving.policy.threshold) == (second, 0.5)
    assert restart(tmp_path, bundle=third).model.bundle.path == third
    assert restart(tmp_path, bundle=bundle).policy.threshold == 0.2


def test_a_vanished_model_is_named(tmp_path):
    path = toy.write_bundle(tmp_path / "mine")
    restart(tmp_path, bundle=path)
    path.rename(tmp_path / "moved")
    with pytest.raises(BundleError, match="mine"):
        restart(tmp_path)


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


def test_postgresql_needs_a_token_and_its_password_stays_out_of_errors(tmp_path, bundle):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgres://me:SECRET@127.0.0.1:{closed.getsockname()[1]}/hpnet"
        with pytest.raises(StartError, match="HPNET_ADMIN_TOKEN"):
            start(Settings(bundle=bundle, database_url=url))
        with pytest.raises(StartError, match="Can't use the database") as refusal:
            restart(tmp_path, bundle=bundle, database_url=url)
    assert "SECRET" not in str(refusal.value)


def test_settings_from_the_environment(monkeypatch):
    monkeypatch.setenv("HPNET_PORT", "tcp://10.0.0.1:80")
    monkeypatch.setenv("HPNET_TARGET_ERROR", "2%")
    assert Settings.load().port == 8000
    assert Settings.load().change.target_error == 0.02
    assert Settings.load(threshold="0.3").change.goals == ["threshold"]
    monkeypatch.setenv("HPNET_WORKERS", "many")
    with pytest.raises(StartError, match="HPNET_WORKERS"):
        Settings.load()
