import io
import pickle
import zlib

import numpy as np
import pytest
from PIL import Image

from dataset_files import noted, rows, save, save_idx
from hpnet.errors import DatasetError
from hpnet_training.datasets import held_out, load
from shared_data import shared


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
    assert len(data.classes) == 10
    assert len(data.test) == 10_000
    assert data.width == data.height == 28
    assert len(data.calibration) == pytest.approx(6000, rel=0.05)
    assert len(data.validation) == pytest.approx(6000, rel=0.05)
    packed = sum(len(zlib.compress(array.tobytes())) for array in vars(data.provenance).values())
    assert packed < 9 * 70_000


def test_a_title_above_the_class_names_is_pointed_out(tmp_path):
    save_idx(tmp_path, "train", rows(8), np.arange(8) % 2)
    save(tmp_path / "classes.txt", b"shirt\0\n\nboot\n")
    clean = load(tmp_path)
    assert (clean.classes, noted(clean, "classes.txt")) == (("boot", "shirt"), False)
    save(tmp_path / "classes.txt", b"Name\nshirt\nboot\n")
    assert noted(load(tmp_path), "classes.txt has 3 names", "0 is read as 'Name'")
