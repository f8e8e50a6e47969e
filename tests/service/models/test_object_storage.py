"""Servers whose models folder is a bucket."""

import pytest

import toy
from hpnet.bundle.files import Bundle
from hpnet.errors import BundleError, StoreError
from hpnet_service.errors import StartError
from hpnet_service.models.catalogue import Catalogue
from hpnet_service.settings import Settings
from postgres import database_url
from seaweed import SECRET
from serving import eventually, restart, serve, spawn


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    return toy.write_bundle(tmp_path_factory.mktemp("bundles") / "second", classes=("x", "y", "z"))


def label(server):
    return server.classify(toy.image())["label"]


def swap(server, name):
    return server.admin.put("/admin/model", json={"bundle": name})


def test_two_replicas_with_no_shared_folder_follow_a_swap_and_a_rollback(
    bucket, bundle, second, tmp_path
):
    first = bucket.upload(bundle, "models/first")
    same = {"database_url": database_url("postgresql"), "models_dir": f"{bucket}/models"}
    (elsewhere := tmp_path / "other").mkdir()
    with (
        serve(tmp_path, bundle=first, **same) as one,
        spawn(elsewhere, workers=2, cache_dir=elsewhere / "cache", **same) as other,
    ):
        assert label(other) == "cat"
        bucket.upload(second, "models/second", without=["costly.onnx"])
        assert other.admin.get("/admin/models").json() == ["first"]
        assert swap(other, "second").status_code == 422

        bucket.upload(second, "models/second")
        swap(one, "second").raise_for_status()
        eventually(lambda: other.metric("hpnet_policy_version") == 2 and label(other) == "x")
        swap(other, "first").raise_for_status()
        eventually(lambda: label(one) == "cat")
        history = one.admin.get("/admin/threshold/history").json()
        assert [entry["bundle"] for entry in history] == ["first", "second", "first"]


def test_an_outage_stops_only_swaps(bucket, bundle, second, tmp_path):
    bucket.upload(second, "models/second")
    first = bucket.upload(bundle, "elsewhere/first")
    with serve(tmp_path, bundle=first, models_dir=f"{bucket}/models") as server:
        with bucket.outage():
            refused = swap(server, "second")
            assert refused.status_code == 503
            assert f"Can't list {bucket}/models" in refused.text and SECRET not in refused.text
            server.admin.put("/admin/threshold", json={"threshold": 0.3}).raise_for_status()
            assert (label(server), server.http.get("/readyz").status_code) == ("cat", 200)
        swap(server, "second").raise_for_status()
        assert label(server) == "x"


def test_a_bundle_that_is_whole_only_in_the_cache_is_not_swapped_in(bucket, second, tmp_path):
    Bundle.open(bucket.upload(second, "models/second"))
    bucket.delete("models/second/costly.onnx")
    with pytest.raises(BundleError, match="has lost files"):
        Catalogue(Settings(models_dir=f"{bucket}/models")).named("second")


def test_a_restart_during_an_outage_needs_the_cache(bucket, bundle, tmp_path, monkeypatch):
    restart(tmp_path, bundle=bucket.upload(bundle, "elsewhere/first"))
    with bucket.outage():
        assert restart(tmp_path).model.bundle.id == Bundle.open(bundle).id
        monkeypatch.setenv("HPNET_CACHE_DIR", str(tmp_path / "empty"))
        with pytest.raises(StoreError, match=f"Can't read {bucket}/elsewhere/first"):
            restart(tmp_path)


def test_the_data_folder_is_no_address():
    with pytest.raises(StartError, match="Only bundles can be at s3://"):
        Settings.load(data_dir="s3://bucket/data")
