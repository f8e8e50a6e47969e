import io
import json
import sys

import pyarrow
import pyarrow.parquet
import pytest

from dataset_files import fill, icon, labels_of, noted, split_of
from hpnet.errors import DatasetError
from hpnet_training.datasets import load
from hpnet_training.datasets.sources import list_images

NAMES = ["tulip", "daisy"]


def encoded(seed):
    icon(seed).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def shard(path, seeds, own_names=False, **columns):
    columns = columns or {"label": [seed % 2 for seed in seeds]}
    features = {
        name: {"names": NAMES, "_type": "ClassLabel"} for name in columns if name.endswith("label")
    }
    images = [{"bytes": encoded(s), "path": f"{s}.png" if own_names else None} for s in seeds]
    table = pyarrow.table(({"img": images} if seeds else {}) | columns)
    described = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table.replace_schema_metadata(described), path, row_group_size=7)
    return path


@pytest.mark.parametrize("layout", ["data/{}-00000-of-00001.parquet", "default/{}/0000.parquet"])
def test_shards_give_their_splits_and_class_names(tmp_path, layout):
    parts = {"train": range(30), "validation": range(30, 40), "test": range(40, 44)}
    for split, seeds in parts.items():
        shard(tmp_path / layout.format(split), seeds)
    data = load(tmp_path)
    assert (len(data.calibration), len(data.test)) == (10, 4)
    assert {s.read(): s.label for s in data.test} == {
        encoded(s): NAMES[s % 2] for s in parts["test"]
    }


def test_a_test_split_without_labels_is_left_out(tmp_path):
    shard(tmp_path / "train.parquet", range(30), own_names=True)
    shard(tmp_path / "test.parquet", range(30, 32), label=[-1, -1])
    data = load(tmp_path)
    assert labels_of(data) == {f"train.parquet:{s}/{s}.png": NAMES[s % 2] for s in range(30)}
    assert noted(data, "test.parquet:0", "no label")


def test_a_column_groups_the_images_and_shards_do_not(tmp_path):
    for part in range(20):
        shard(tmp_path / f"many/train-{part:05}.parquet", range(3 * part, 3 * part + 3), True)
    assert not noted(load(tmp_path / "many"), "group")
    patients = [seed // 3 for seed in range(60)]
    file = shard(tmp_path / "a.parquet", range(60), cell_label=[0, 1] * 30, patient_id=patients)
    assert noted(load(file), "20 groups", "patient_id")


def test_a_parquet_file_may_list_images_that_lie_beside_it(tmp_path):
    fill(tmp_path / "train", range(30), [""])
    files = [f"{seed}.png" for seed in range(30)]
    shard(tmp_path / "train/metadata.parquet", (), file_name=files, label=[0, 1] * 15)
    assert labels_of(load(tmp_path))["train/1.png"] == NAMES[1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"fine_label": [0, 1], "coarse_label": [0, 1]}, "not clear which column"),
        ({"tags": ["a", "b"], "labels": [[0], [0, 1]]}, "list of labels"),
        ({"objects": [{"bbox": [[0, 0, 1, 1]]}] * 2}, "data for detection"),
    ],
)
def test_anything_but_one_label_for_each_image_is_named(tmp_path, columns, message):
    with pytest.raises(DatasetError, match=message):
        list_images(shard(tmp_path / "train.parquet", range(2), **columns))


def test_two_data_sets_are_not_mixed(tmp_path):
    for subset in ("cropped", "full"):
        shard(tmp_path / subset / "train.parquet", range(4))
    with pytest.raises(DatasetError, match="cropped, full"):
        list_images(tmp_path)


def test_a_pointer_of_git_lfs_is_explained(tmp_path):
    (tmp_path / "train.parquet").write_text("version 1\noid sha256:0\nsize 12\n")
    with pytest.raises(DatasetError, match="git lfs pull"):
        list_images(tmp_path)


def test_only_parquet_data_needs_the_extra(tmp_path, monkeypatch):
    file = shard(tmp_path / "train.parquet", range(4))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DatasetError, match="the `parquet` extra"):
        list_images(file.parent)
    assert len(split_of(load(fill(tmp_path, range(30))))) == 30
