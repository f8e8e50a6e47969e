from unicodedata import normalize

import pytest

from dataset_files import icon, labels_of, save, split_of
from hpnet.errors import DatasetError
from hpnet_training.datasets import load
from hpnet_training.datasets.sources import list_images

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


@pytest.mark.parametrize("written", ["img/rosé/é.png", "img/rosé/é", "rosé/é.png", "é.png"])
@pytest.mark.parametrize(("on_disk", "in_list"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_file_is_found_however_its_accents_are_stored(tmp_path, written, on_disk, in_list):
    save(tmp_path / normalize(on_disk, "img/rosé/é.png"), b"meant")
    save(tmp_path / normalize(on_disk, "img/thé/é.png"), b"its namesake")
    table = save(tmp_path / "a.csv", normalize(in_list, f"path,label\n{written},rosé").encode())
    [entry] = list_images(table).entries
    assert entry.origin.read(entry.name) == b"meant"
