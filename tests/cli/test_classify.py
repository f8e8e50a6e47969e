import csv
from pathlib import Path

import pytest

import toy
from dataset_files import save
from hpnet.errors import HpnetError
from hpnet_cli.results import Sorter
from serving import serve
from shapes import classified, hpnet

EASY, HARD = 0.01, 0.99


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return toy.write_bundle(tmp_path_factory.mktemp("classify") / "toy")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in/monday/1.png", toy.image(EASY, 0))
    save(tmp_path / "in/tuesday/1.png", toy.image(2 * EASY, 0))
    save(tmp_path / "in/=2.png", toy.image(HARD, 1))
    save(tmp_path / "in/broken.png", b"no image")
    return Path("in")


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_server_answers_as_its_bundle_and_knows_each_image_by_its_path(bundle, photos, tmp_path):
    with serve(tmp_path, bundle=bundle, api_keys="a-key-for-an-application") as server:
        remote = classified(server.url, photos, "--token", "a-key-for-an-application")
        with pytest.raises(HpnetError, match=r"key|token"):
            classified(server.url, photos)
        with pytest.raises(HpnetError, match="Leave --threshold out"):
            classified(server.url, photos, "--threshold", 0)
    local = classified(bundle, photos)
    assert [(r["path"], r["status"]) for r in remote] == [(r["path"], r["status"]) for r in local]
    assert all(each["reference"] == each["path"] for each in remote if "error" not in each)
    assert [each["review"] for each in remote if each["status"] == "rejected"] == ["queued"]


def test_a_path_that_is_no_valid_reference_is_still_sent(bundle, tmp_path):
    odd = [tmp_path / ("x" * 250) / "long.png", tmp_path / "two\nlines\udcff.png"]
    for path in odd:
        save(path, toy.image(EASY, 0))
    with serve(tmp_path, bundle=bundle) as server:
        long, broken = (each["reference"] for each in classified(server.url, *odd))
    assert long.endswith("x/long.png")
    assert broken.endswith(r"two\nlines\udcff.png")


def test_the_table_has_a_row_for_every_file_and_no_formula(bundle, photos, monkeypatch):
    monkeypatch.chdir(photos)
    for _ in range(2):
        assert hpnet("classify", bundle, ".", "--csv", "out/results.csv").exit_code == 1
    with Path("out/results.csv").open(encoding="utf-8-sig") as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    assert {path: row["status"] for path, row in rows.items()} == {
        "'=2.png": "rejected",
        "broken.png": "error",
        "monday/1.png": "accepted",
        "tuesday/1.png": "accepted",
    }
    assert rows["monday/1.png"]["label"] == toy.CLASSES[0]


def test_the_table_replaces_no_other_file(bundle, photos):
    labels = save(Path("labels.csv"), b"path,label\na.png,cat\n")
    with pytest.raises(HpnetError, match="holds something else"):
        hpnet("classify", bundle, photos, "--csv", labels)
    assert labels.read_bytes() == b"path,label\na.png,cat\n"


def test_sorting_twice_keeps_every_image_once(bundle, photos):
    before = contents(photos)
    for _ in range(2):
        assert len(classified(bundle, photos, "--sort-into", photos / "sorted")) == len(before)
    assert before.items() <= contents(photos).items()
    assert contents(photos / "sorted/rejected") == {"=2.png": before["=2.png"]}
    namesakes = contents(photos / "sorted" / toy.CLASSES[0]).values()
    assert sorted(namesakes) == sorted([before["monday/1.png"], before["tuesday/1.png"]])


def test_editing_a_sorted_image_leaves_the_original(tmp_path):
    image = save(tmp_path / "1.png", b"pixels")
    Sorter(tmp_path / "out", ["cat"]).place(image, "cat")
    (tmp_path / "out/cat/1.png").write_bytes(b"edited")
    assert image.read_bytes() == b"pixels"


def test_no_class_leaves_the_folder_or_passes_for_the_rejected(tmp_path):
    classes, image = ["../x", "Rejected", "a/b"], save(tmp_path / "1.png", b"pixels")
    sorter = Sorter(tmp_path / "out", classes)
    for label in [*classes, "of another model", None]:
        sorter.place(image, label)
    folders = {path.parent.name.lower() for path in tmp_path.glob("out/*/1.png")}
    assert len(folders) == len(classes) + 2
