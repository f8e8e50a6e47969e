import pickle
import subprocess
import sys

import pytest

from dataset_files import fill, labels_of, noted, photo, save, split_of
from hpnet.errors import DatasetError
from hpnet.policy.intent import Intent
from hpnet_training.datasets import load


def test_class_folders_are_read_with_their_sizes(tmp_path):
    data = load(fill(tmp_path, range(12), make=photo))
    assert data.classes == ("a", "b")
    assert labels_of(data) == {f"{'ab'[i % 2]}/{i}.png": "ab"[i % 2] for i in range(12)}
    assert (data.width, data.height) == photo(0).size
    assert not data.grey
    assert not data.test
    sample = pickle.loads(pickle.dumps(data.train[0]))
    assert sample == data.train[0]
    assert sample.read() == (tmp_path / sample.name).read_bytes()


@pytest.mark.parametrize("names", [("train", "val", "test"), ("Train", "VALID", "Test")])
def test_the_users_splits_are_respected(tmp_path, names):
    for i, name in enumerate(names):
        fill(tmp_path / name, range(20 * i, 20 * i + 20))
    data = load(tmp_path, promises=Intent(target_error=0.01).promises)
    places = [data.train + data.validation, data.calibration, data.test]
    for name, samples in zip(names, places, strict=True):
        assert [sample.name.split("/")[0] for sample in samples] == [name] * 20
    assert data.validation
    assert noted(data, "20 calibration images", "299", "val")


def test_a_test_folder_may_lie_beside_the_classes(tmp_path):
    fill(fill(tmp_path, range(12)) / "test", range(12, 16))
    data = load(tmp_path)
    assert (data.classes, len(data.test)) == (("a", "b"), 4)


@pytest.mark.parametrize("classes", [("car", "train"), ("invalid", "valid")])
def test_a_class_may_be_named_like_a_split(tmp_path, classes):
    assert load(fill(tmp_path, range(8), classes)).classes == classes


def test_a_folder_that_may_be_a_split_or_a_class_is_not_guessed(tmp_path):
    fill(tmp_path / "train", range(8))
    fill(tmp_path / "holdout", range(8, 12))
    with pytest.raises(DatasetError, match="may be a split or a class"):
        load(tmp_path)


def test_unlabelled_test_images_are_named_and_passed_over(tmp_path):
    fill(tmp_path / "train", range(8))
    save(tmp_path / "test/1.jpg", photo(1))
    data = load(tmp_path)
    assert (data.classes, data.test) == (("a", "b"), [])
    assert noted(data, "test/1.jpg", "outside any class")


def test_damaged_files_are_named_and_left_out(tmp_path):
    whole = save(tmp_path / "a/whole.jpg", photo(1, (300, 300))).read_bytes()
    damaged = {"a/half.jpg": whole[: len(whole) // 2], "a/empty.png": b"", "b/page.jpg": b"<html>"}
    for name, content in damaged.items():
        save(tmp_path / name, content)
    (tmp_path / "b/gone.jpg").symlink_to(tmp_path / "nowhere")
    data = load(fill(tmp_path, range(6)))
    assert {file.name for file in data.skipped} == {*damaged, "b/gone.jpg"}
    assert all(file.reason and noted(data, file.name) for file in data.skipped)
    assert len(split_of(data)) == 7


def test_labels_map_by_name_when_a_class_is_missing_or_empty(tmp_path):
    fill(tmp_path / "train", range(30), ("ant", "bee", "cow"))
    fill(tmp_path / "test", range(30, 36), ("cow", "dog"))
    (tmp_path / "train/ape").mkdir()
    data = load(tmp_path)
    assert data.classes == ("ant", "bee", "cow", "dog")
    assert all(name.split("/")[1] == label for name, label in labels_of(data).items())
    assert noted(data, "empty", "train/ape")
    assert noted(data, "No test image", "ant, bee")
    assert noted(data, "No training image", "dog")


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="does not exist"):
        load(tmp_path / "typo")


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="no labelled image"):
        load(tmp_path)


def test_one_class_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="one class, 'a'"):
        load(fill(tmp_path, range(4), ("a",)))


def test_only_labels_csv_outranks_class_folders(tmp_path):
    fill(tmp_path, range(3))
    other = save(tmp_path / "other.csv", b"path,label\na/0.png,a/x\nb/1.png,b/y\n")
    with pytest.raises(DatasetError, match="different labels"):
        load(tmp_path)
    other.rename(tmp_path / "labels.csv")
    data = load(tmp_path)
    assert data.classes == ("a/x", "b/y")
    assert noted(data, "a/2.png", "labels.csv")


def test_reading_needs_no_training_library():
    code = "import sys, hpnet_training.datasets; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_class_name_that_no_manifest_can_hold_is_refused_before_training(tmp_path):
    with pytest.raises(DatasetError, match="not UTF-8"):
        load(fill(tmp_path, range(4), ("a", "caf\udce9")))
