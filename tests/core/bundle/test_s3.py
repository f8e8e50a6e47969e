import json
import shutil
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hpnet
import toy
from hpnet.bundle.files import Bundle, bundle_names, check_free
from hpnet.bundle.locations import locate
from hpnet.bundle.manifest import MANIFEST
from hpnet.errors import BundleError, StoreError
from seaweed import KEY, READ_ONLY_KEY, SECRET

FROZEN = Path(__file__).parent / "format-2/bundle"
LOCAL = Bundle.open(FROZEN)
FILES = {name: LOCAL.read(name) for name in LOCAL.manifest.checksums}


def write(address, files=FILES):
    return Bundle.write(locate(address), LOCAL.manifest, files)


def test_a_written_bundle_decides_as_the_local_one(bucket):
    written = write(f"{bucket}/my models/größe+1%/")
    assert bucket.objects() == {f"my models/größe+1%/{name}" for name in [*FILES, MANIFEST]}
    remote, local = (hpnet.Predictor.load(at, device="cpu") for at in (str(written.path), FROZEN))
    answers = [
        each.predict(toy.image()).model_dump(exclude={"id", "model"}) for each in (remote, local)
    ]
    assert answers[0] == answers[1]


@pytest.mark.parametrize("taken", ["one", "photos", ""])
def test_nothing_is_overwritten(bucket, taken):
    bucket.upload(FROZEN, "one")
    bucket.put("photos/cat.jpg", b"mine")
    before = bucket.objects()
    with pytest.raises(BundleError, match="already exists"):
        write(f"{bucket}/{taken}")
    assert bucket.objects() == before


def test_an_upload_that_broke_off_is_not_listed_and_can_be_repeated(bucket):
    too_long_for_a_key = "z" * 2000
    with pytest.raises(StoreError, match="Can't write"):
        write(f"{bucket}/new", {"cheap.onnx": b"old", "extra": b"x", too_long_for_a_key: b"x"})
    assert "new/cheap.onnx" in bucket.objects() and bundle_names(locate(str(bucket))) == []
    assert write(f"{bucket}/new").id == Bundle.open(f"{bucket}/new").id
    assert bucket.objects() == {f"new/{name}" for name in [*FILES, MANIFEST]}


def test_a_copy_whose_manifest_came_first_is_neither_listed_nor_opened(bucket):
    Bundle.open(bucket.upload(FROZEN, "models/whole"))  # which caches the same files
    half = bucket.upload(FROZEN, "models/half", without=["costly.onnx"])
    bucket.put("models/notes/manifest.json", b"[]")
    assert bundle_names(locate(f"{bucket}/models")) == ["whole"]
    with pytest.raises(BundleError, match=r"costly\.onnx can't be read"):
        Bundle.open(half)


def test_of_two_writers_at_once_no_winner_is_damaged(bucket):
    def attempt(content):
        try:
            return write(f"{bucket}/new", dict.fromkeys("abcd", content)).id
        except BundleError:
            return None

    with ThreadPoolExecutor() as pool:
        winners = [each for each in pool.map(attempt, [b"one", b"other"]) if each]
    if not winners:
        winners = [attempt(b"third")]
    assert winners == [Bundle.open(f"{bucket}/new").id]


def test_a_damaged_object_is_refused(bucket):
    address = bucket.upload(FROZEN, "one")
    bucket.put("one/cheap.onnx", b"half")
    with pytest.raises(BundleError, match=r"cheap\.onnx doesn't match its checksum"):
        Bundle.open(address)


def test_a_damaged_cache_is_filled_again(bucket, tmp_path):
    address = bucket.upload(FROZEN, "one")
    Bundle.open(address)
    for file in (tmp_path / "cache/downloads").iterdir():
        file.write_bytes(b"half")
    assert Bundle.open(address, LOCAL.id).read("cheap.onnx") == FILES["cheap.onnx"]
    with bucket.outage():
        assert Bundle.open(address, LOCAL.id).id == LOCAL.id
        with pytest.raises(StoreError, match=f"Can't read {address}: the store"):
            Bundle.open(address)  # another bundle may have taken its place


def test_a_bundle_opens_without_a_cache_folder(bucket, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file")
    assert Bundle.open(bucket.upload(FROZEN, "one")).id == LOCAL.id
    [warning] = caplog.messages
    assert "HPNET_CACHE_DIR" in warning


def test_a_name_that_leads_out_of_the_bundle_is_refused(bucket, tmp_path):
    local = Bundle.write(tmp_path / "made/bundle", LOCAL.manifest, {"../x": b"outside"})
    bucket.put("one/manifest.json", (local.path / MANIFEST).read_bytes())
    bucket.put("x", b"outside")
    shutil.rmtree(tmp_path / "made")
    with pytest.raises(BundleError, match="is not one of its files"):
        Bundle.open(f"{bucket}/one")
    [kept] = (file for file in tmp_path.rglob("*") if file.is_file())
    assert (kept.parent, json.loads(kept.read_bytes())["id"]) == (
        tmp_path / "cache/downloads",
        local.id,
    )


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AWS_SECRET_ACCESS_KEY", f"{SECRET}x", "the secret key is wrong"),
        ("AWS_ACCESS_KEY_ID", f"{KEY}x", "doesn't know the access key"),
        ("AWS_ACCESS_KEY_ID", f"{KEY}\n", "line break"),
        ("AWS_ACCESS_KEY_ID", READ_ONLY_KEY, "Can't write .* access is denied"),
        ("AWS_ENDPOINT_URL", f"{KEY}:{SECRET}@127.0.0.1", "begins with https://"),
    ],
)
def test_an_error_names_the_cause_and_no_secret(bucket, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    with pytest.raises(StoreError, match=cause) as raised:
        check_free(locate(f"{bucket}/new"))
    shown = "".join(traceback.format_exception(raised.value))
    assert SECRET not in shown and KEY not in shown


def test_a_missing_bucket_is_told_from_a_missing_bundle(bucket):
    with pytest.raises(StoreError, match="no such bucket"):
        Bundle.open("s3://typo/one")
    with pytest.raises(BundleError, match=f"{bucket}/one is not a bundle"):
        Bundle.open(f"{bucket}/one")
