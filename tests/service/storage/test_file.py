"""On a real disk of 16 MiB."""

import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from typer.testing import CliRunner

import toy
from hpnet.errors import HpnetError
from hpnet_cli.main import app
from hpnet_service.review.export import export
from reviewing import Reviewer, stored
from serving import eventually, serve

IMAGE_BYTES = 300_000


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def large(number):
    return toy.image(0.9, unique=f"{number:0{IMAGE_BYTES}}")


def fill(disk):
    with suppress(OSError):
        (disk / "other").write_bytes(bytes(shutil.disk_usage(disk).total))
    assert shutil.disk_usage(disk).free == 0


def review(disk, *arguments):
    words = ["review", *map(str, arguments), "--data-dir", str(disk / "data")]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def label(folder, bundle, count):
    with serve(folder, bundle=bundle, audit_rate=0) as server:
        assert {server.classify(large(n))["review"] for n in range(count)} == {"queued"}
        Reviewer(server).label_all("dog")


def test_a_queue_that_filled_its_disk_can_be_labelled_purged_and_used_again(disk, tmp_path, bundle):
    with serve(disk, bundle=bundle, audit_rate=0) as server:
        queued = sum(server.classify(large(n))["review"] == "queued" for n in range(60))
        assert 0 < queued < 60
        eventually(lambda: server.metric("hpnet_database_up") == 0)
        assert len(Reviewer(server).label_all("dog")) == queued
        review(disk, "export", "--out", tmp_path / "out")
        assert f"Purged {queued} exported" in review(disk, "purge")
        eventually(lambda: server.metric("hpnet_database_up") == 1)
        eventually(lambda: server.classify(large(60))["review"] == "queued")


def test_export_and_purge_work_on_a_disk_that_another_program_filled(disk, tmp_path, bundle):
    count = 15
    label(disk, bundle, count)
    fill(disk)
    review(disk, "export", "--out", tmp_path / "out")
    assert f"Purged {count} exported" in review(disk, "purge")
    assert len(list(tmp_path.glob("out/dog/*.png"))) == count
    assert shutil.disk_usage(disk).free > 0.9 * count * IMAGE_BYTES


def test_a_file_that_cannot_shrink_reuses_the_room_of_a_purge(disk, tmp_path, bundle):
    (disk / "data").mkdir()
    with closing(sqlite3.connect(disk / "data/hpnet.db")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    count = 15
    label(disk, bundle, count)
    fill(disk)
    review(disk, "export", "--out", tmp_path / "out")
    assert f"Purged {count} exported" in review(disk, "purge")
    with serve(disk, bundle=bundle, audit_rate=0) as server:
        assert server.classify(large(count))["review"] == "queued"


def test_an_export_that_fills_its_disk_leaves_nothing_and_allows_no_purge(disk, tmp_path, bundle):
    label(tmp_path, bundle, 3)
    (disk / "other").write_bytes(bytes(shutil.disk_usage(disk).free - 2 * IMAGE_BYTES))
    with stored(tmp_path) as queue, pytest.raises(HpnetError, match="No space left"):
        export(queue, disk / "out")
    assert not list((disk / "out").iterdir())
    assert "Purged 0 exported" in review(tmp_path, "purge")
