import pytest

from dataset_files import fill, labels_of, photo, save, split_of
from hpnet.errors import DatasetError
from hpnet_training.datasets import load
from hpnet_training.datasets.files.folders import image_files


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


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    def refuse(folder):
        raise PermissionError(13, "Permission denied", str(folder))

    with monkeypatch.context() as patch, pytest.raises(DatasetError, match="Permission denied"):
        patch.setattr("os.scandir", refuse)
        image_files(tmp_path)
