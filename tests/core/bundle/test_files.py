import errno
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import toy
from hpnet import Predictor
from hpnet.bundle.files import Bundle, check_free
from hpnet.bundle.manifest import MANIFEST
from hpnet.errors import BundleError

FROZEN = Path(__file__).with_name("format-1")
"""Never write this folder again: it stands for the bundles that users already have."""
FILES = sorted(
    file.relative_to(FROZEN / "bundle").as_posix()
    for file in (FROZEN / "bundle").rglob("*")
    if file.is_file()
)


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0x80
    file.write_bytes(data)


DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-10]),
    "one bit": flip_a_bit,
    "a folder": lambda file: (file.unlink(), file.mkdir()),
}


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FROZEN / "bundle", tmp_path / "copy")


def rewrite(path):
    bundle = Bundle.open(FROZEN / "bundle")
    return Bundle.write(path, bundle.manifest, toy.contents(bundle))


def test_a_format_1_bundle_opens_and_decides_as_recorded():
    recorded = json.loads((FROZEN / "answers.json").read_text())
    predictor = Predictor.load(FROZEN / "bundle", device="cpu", threshold=0.5)
    assert predictor.model.bundle.id == recorded["model"]
    assert predictor.model.networks.precision == "int8"
    assert len(predictor.model.bundle.provenance.digests) == 0
    for case in recorded["images"]:
        answer = predictor.predict(bytes.fromhex(case.pop("png")))
        assert answer.model_dump(include=set(case)) == pytest.approx(case, abs=1e-5)
    own = Predictor.load(FROZEN / "bundle", device="cpu").policy
    assert own.certified
    assert own.error_bound == 0.1


def test_a_format_2_bundle_certifies_and_decides_as_recorded():
    """It has a route that hands images on, a sensor's range, and a promise for one class."""
    frozen = FROZEN.with_name("format-2")
    recorded = json.loads((frozen / "answers.json").read_text())
    predictor = Predictor.load(frozen / "bundle", device="cpu")
    assert predictor.model.bundle.id == recorded["model"]
    assert predictor.policy.certified
    for case in recorded["images"]:
        answer = predictor.predict(bytes.fromhex(case.pop("png")))
        assert answer.model_dump(include=set(case)) == pytest.approx(case, abs=1e-5)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_is_refused_by_its_name(tmp_path, damage):
    for index, name in enumerate(FILES):
        path = shutil.copytree(FROZEN / "bundle", tmp_path / str(index))
        DAMAGE[damage](path / name)
        with pytest.raises(BundleError, match=re.escape(name)):
            Bundle.open(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cat"', '"cow"', "manifest.json was changed"),
        ('"target_error": 0.1', '"target_error": 0.2', "manifest.json was changed"),
        ('"format": 1', '"format": 99', "format 99. Upgrade hpnet"),
        ('"format": 1', '"format": Infinity', "manifest.json is not a manifest"),
    ],
)
def test_an_edited_manifest_is_refused(copy, old, new, message):
    (copy / MANIFEST).write_text((copy / MANIFEST).read_text().replace(old, new))
    with pytest.raises(BundleError, match=message):
        Bundle.open(copy)


def test_other_line_ends_and_stray_files_change_nothing(copy):
    (copy / MANIFEST).write_bytes((copy / MANIFEST).read_bytes().replace(b"\n", b"\r\n"))
    (copy / ".DS_Store").write_bytes(b"x")
    assert Bundle.open(copy).id == Bundle.open(FROZEN / "bundle").id


def test_a_file_is_checked_again_when_it_is_read(copy):
    bundle = Bundle.open(copy)
    flip_a_bit(copy / "hpnet.onnx")
    with pytest.raises(BundleError, match=r"hpnet\.onnx doesn't match"):
        bundle.read("hpnet.onnx")


def test_a_path_outside_the_manifest_is_not_read(copy):
    with pytest.raises(BundleError, match="not one of its files"):
        Bundle.open(copy).read("../copy/cheap.onnx")


def test_the_id_follows_the_content(tmp_path):
    first, second = rewrite(tmp_path / "a"), rewrite(tmp_path / "deep" / "b")
    files = toy.contents(first) | {"cheap.onnx": b"other"}
    assert first.id == second.id == Bundle.open(second.path).id
    assert first.id != Bundle.write(tmp_path / "c", first.manifest, files).id


@pytest.mark.parametrize("whole_files", [0, 3, len(FILES) - 1])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), BundleError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch, whole_files, failure, raised):
    allowed = iter(range(whole_files))

    def fsync(_):
        assert not (tmp_path / "out").exists()  # what a kill at this moment would leave
        if next(allowed, None) is None:
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(raised):
        rewrite(tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_nothing_is_overwritten(copy):
    for taken in (copy, copy / MANIFEST):
        with pytest.raises(BundleError, match="never overwritten"):
            rewrite(taken)
    assert Bundle.open(copy).manifest.classes == toy.CLASSES


def test_an_empty_folder_is_filled_even_through_a_link(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to("empty")
    assert rewrite(tmp_path / "link").id == Bundle.open(tmp_path / "empty").id


def test_the_working_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BundleError, match="--out bundle"):
        check_free(Path())
