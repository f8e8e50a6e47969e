import io
import pickle
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from dataset_files import fill, icon, labels_of, noted, photo, rows, save, save_idx, split_of
from hpnet.errors import DatasetError
from hpnet_training.datasets import held_out, load
from hpnet_training.datasets.files.folders import image_files
from shared_data import shared


def test_class_folders_are_read_with_their_sizes(tmp_path):
    data = load(fill(tmp_path, range(12), make=photo))
    assert data.classes == ("a", "b")
    assert labels_of(data) == {f"{'ab'[i % 2]}/{i}.png": "ab"[i % 2] for i in range(12)}
    assert (data.side, data.longest, data.grey, data.test) == (90, 120, False, [])
    sample = pickle.loads(pickle.dumps(data.train[0]))
    assert sample == data.train[0]
    assert sample.read() == (tmp_path / sample.name).read_bytes()


@pytest.mark.parametrize("names", [("train", "val", "test"), ("Train", "VALID", "Test")])
def test_the_users_splits_are_respected(tmp_path, names):
    for i, name in enumerate(names):
        fill(tmp_path / name, range(20 * i, 20 * i + 20))
    data = load(tmp_path, target_error=0.01)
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


def test_clutter_is_passed_over_in_silence(tmp_path):
    clean = load(fill(tmp_path, range(12)))
    for name in (".DS_Store", "a/._0.png", "a/Thumbs.db", "README", "b/README.md", "a/desktop.ini"):
        save(tmp_path / name, b"clutter")
    for name in ("__MACOSX/a/1.jpg", ".ipynb_checkpoints/1.jpg", "a/.ipynb_checkpoints/1.jpg"):
        save(tmp_path / name, photo(1))
    data = load(tmp_path)
    assert (split_of(data), data.classes, data.skipped) == (split_of(clean), ("a", "b"), [])
    assert data.notes == clean.notes


def test_any_name_nesting_and_links_are_read(tmp_path):
    root = tmp_path / "data"
    expected = {
        "007/1.JPG": "007",
        "007/no extension": "007",
        "big cat/2024/may/2.jpeg": "big cat",
        "cafe\u0301/3.png": "caf\u00e9",
        "<script>/=1+1.jpg": "<script>",
    }
    for seed, name in enumerate(expected):
        save(root / name, photo(seed))
    (root / "linked").symlink_to(save(tmp_path / "elsewhere/4.jpg", photo(10)).parent)
    (root / "007/5.jpg").symlink_to(save(tmp_path / "5.jpg", photo(11)))
    (root / "007/loop").symlink_to(root)
    assert labels_of(load(root)) == expected | {"linked/4.jpg": "linked", "007/5.jpg": "007"}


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


def test_what_is_no_data_set_is_refused_by_cause(tmp_path):
    with pytest.raises(DatasetError, match="does not exist"):
        load(tmp_path / "typo")
    with pytest.raises(DatasetError, match="no labelled image"):
        load(tmp_path)
    with pytest.raises(DatasetError, match="Unpack"):
        load(save(tmp_path / "photos.zip", b"PK"))
    with pytest.raises(DatasetError, match="one class, 'a'"):
        load(fill(tmp_path, range(4), ("a",)))


LABELS = ["cat", "café", "007", "cat", "café", "007"]
TABLE = "path,label\n" + "".join(f"img/{i}.png,{label}\n" for i, label in enumerate(LABELS))


@pytest.fixture
def table(tmp_path):
    for i in range(len(LABELS)):
        save(tmp_path / f"img/{i}.png", icon(i), "PNG")
    return tmp_path / "list.csv"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE,
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("path,label", "File Name,LABEL"),
        TABLE.replace("\n", "\n\n,\n"),
        TABLE.replace("\n", ",,\n"),
        "Photos, May\n\n" + TABLE.replace(",", ";"),
        TABLE.replace("/", "\\"),
        TABLE + "path,label\n",
        TABLE.partition("\n")[2],
        TABLE.replace("path,label", "Bild,Sorte"),
        TABLE.replace("img/", ""),
        TABLE.replace("img/", "C:\\Users\\me\\img\\"),
        TABLE.replace("img/", "./img/"),
        TABLE.replace(".png", ""),
    ],
)
def test_a_csv_as_people_save_it_reads_as_the_clean_one(table, text):
    save(table, text.encode())
    for path in (table, table.parent):
        data = load(path)
        assert labels_of(data) == {f"img/{i}.png": label for i, label in enumerate(LABELS)}
        assert data.skipped == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("utf-16"), "not UTF-8"),
        (TABLE.encode("cp1252"), "not UTF-8"),
        (b"", "no header"),
        (b"path,kind,shade\nimg/0.png,cat,dark\n", "which column.*'path', 'kind', 'shade'"),
        (b"path,label,Label\n", "two columns"),
        (b"path,label\nimg/0.png,cat, small\n", "line 2: there are more cells"),
        (b'path,label\nimg/0.png,"cat\nimg/1.png,dog\n', "line 2: a value runs on"),
        (b"path,label,split\nimg/0.png,cat,holdout\n", "line 2: the split is 'holdout'"),
        (b"path,label\n9.png,cat\n", "9.png.*starts from the CSV's folder"),
    ],
)
def test_an_unclear_csv_gets_its_cause(table, content, cause):
    with pytest.raises(DatasetError, match=cause):
        load(save(table, content))


def test_csv_splits_gaps_and_hostile_labels(table):
    lines = ["label,split,path", "../x,,img/0.png", "'=1+1,Train,img/1.png", "=1+1,val,img/2.png"]
    lines += ["../x,TEST,img/3.png", ",,img/4.png", "../x,,img/9.png"]
    data = load(save(table, "\n".join(lines).encode()))
    assert data.classes == ("../x", "=1+1")
    assert list(split_of(data).values()) == ["train", "train", "calibration", "test"]
    assert [file.name for file in data.skipped] == ["img/4.png", "img/9.png"]


def test_a_csv_for_each_split(table):
    header, *lines = TABLE.splitlines(keepends=True)
    save(table.with_name("train.csv"), "".join([header, *lines[:4]]).encode())
    save(table.with_name("test.csv"), "".join([header, *lines[4:]]).encode())
    assert [sample.name for sample in load(table.parent).test] == ["img/4.png", "img/5.png"]


def test_only_labels_csv_outranks_class_folders(tmp_path):
    fill(tmp_path, range(3))
    other = save(tmp_path / "other.csv", b"path,label\na/0.png,a/x\nb/1.png,b/y\n")
    with pytest.raises(DatasetError, match="different labels"):
        load(tmp_path)
    other.rename(tmp_path / "labels.csv")
    data = load(tmp_path)
    assert data.classes == ("a/x", "b/y")
    assert noted(data, "a/2.png", "labels.csv")


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_rows_come_back_exactly(tmp_path, suffix):
    pixels = rows(40)
    save_idx(tmp_path, "train", pixels, np.arange(40) % 2, suffix)
    save_idx(tmp_path, "t10k", rows(5, seed=1), [1] * 5, suffix)
    save(tmp_path / "classes.txt", "\ufeffshirt\r\nankle boot\r\n".encode())
    data = load(tmp_path)
    assert (data.classes, data.side, data.longest) == (("ankle boot", "shirt"), 5, 6)
    assert data.grey
    assert [sample.name for sample in data.test] == [f"t10k-images:{i}" for i in range(5)]
    for sample in data.train + data.calibration:
        row, sent = int(sample.name.removeprefix("train-images:")), pickle.dumps(sample)
        assert len(sent) < pixels.nbytes / 2
        assert np.array_equal(Image.open(io.BytesIO(pickle.loads(sent).read())), pixels[row])
        assert sample.label == ("shirt", "ankle boot")[row % 2]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("train-images-idx3-ubyte", lambda data: data[:-1], "cut short"),
        ("train-images-idx3-ubyte", lambda data: b"<html>", "not an IDX file"),
        ("train-images-idx3-ubyte", lambda data: b"\x1f\x8b\x08", "damaged"),
        ("train-labels-idx1-ubyte", lambda data: data[:7] + b"\3" + data[8:], "3 labels"),
        ("classes.txt", lambda data: b"one\n", "labels up to 1"),
    ],
)
def test_broken_idx_files_are_refused_by_name(tmp_path, name, change, cause):
    save_idx(tmp_path, "train", rows(4), [0, 1, 0, 1])
    save(tmp_path / "classes.txt", b"one\ntwo\n")
    save(tmp_path / name, change((tmp_path / name).read_bytes()))
    with pytest.raises(DatasetError, match=cause):
        load(tmp_path)


def test_an_idx_row_is_recognised_as_a_png(tmp_path):
    data = load(save_idx(tmp_path / "idx", "train", rows(20), np.arange(20) % 2))
    trained = Image.open(io.BytesIO(data.train[0].read()))
    save(tmp_path / "png/0/grey.png", trained, "PNG")
    save(tmp_path / "png/0/rgb.png", trained.convert("RGB"), "PNG")
    save(tmp_path / "png/0/other.png", trained.point(lambda value: value ^ 1), "PNG")
    held = held_out(tmp_path / "png", data.provenance, "evaluate")
    assert ([sample.name for sample in held.samples], held.trained_on) == (["0/other.png"], 2)


def test_mnist_is_split_and_its_provenance_is_small():
    data = load(shared("mnist"))
    assert (len(data.classes), len(data.test), data.side) == (10, 10_000, 28)
    assert len(data.calibration) == pytest.approx(6000, rel=0.05)
    assert len(data.validation) == pytest.approx(6000, rel=0.05)
    packed = sum(len(zlib.compress(array.tobytes())) for array in vars(data.provenance).values())
    assert packed < 9 * 70_000


def test_reading_needs_no_training_library():
    code = "import sys, hpnet_training.datasets; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_class_name_that_no_manifest_can_hold_is_refused_before_training(tmp_path):
    with pytest.raises(DatasetError, match="not UTF-8"):
        load(fill(tmp_path, range(4), ("a", "caf\udce9")))


def test_a_title_above_the_class_names_is_pointed_out(tmp_path):
    save_idx(tmp_path, "train", rows(8), np.arange(8) % 2)
    save(tmp_path / "classes.txt", b"shirt\0\n\nboot\n")
    clean = load(tmp_path)
    assert (clean.classes, noted(clean, "classes.txt")) == (("boot", "shirt"), False)
    save(tmp_path / "classes.txt", b"Name\nshirt\nboot\n")
    assert noted(load(tmp_path), "classes.txt has 3 names", "0 is read as 'Name'")


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    def refuse(folder):
        raise PermissionError(13, "Permission denied", str(folder))

    with monkeypatch.context() as patch, pytest.raises(DatasetError, match="Permission denied"):
        patch.setattr("os.scandir", refuse)
        image_files(tmp_path)
