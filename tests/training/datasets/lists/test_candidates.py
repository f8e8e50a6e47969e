"""Lists as people download them. Listing opens no image, so the files are empty."""

import json
import zipfile

import pytest

from dataset_files import noted, save
from dataset_layouts import TEST, TRAIN, VAL, build, expected, names, read, table
from hpnet.errors import DatasetError
from hpnet_training.datasets.sources import list_images


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("image_id,label", "{i}.png,{tree}"),
        ("id_code,diagnosis", "{i},{tree}"),
        ("id,breed", "{i},{tree}"),
        ("isic_id,patient_id,target", "{i},p{i},{tree}"),
        ("id,photo,species", "7{i},{i}.png,{tree}"),
        (",ImageName,Kind", "{i},{i}.png,{tree}"),
    ],
)
def test_a_competition_is_read_from_its_training_list(tmp_path, header, row):
    build(
        tmp_path,
        "train_images/{i}.png",
        "test_images/{i}.png",
        train=table(header, row),
        test=table("id,season", "{i},may"),
        sample_submission=table("id,label", "{i},ash"),
    )
    for path in (tmp_path, tmp_path / "train.csv"):
        assert read(path) == expected("train_images/{i}.png", TRAIN)


def test_a_missing_training_image_is_not_replaced_by_the_test_image_of_its_name(tmp_path):
    build(tmp_path, "train/{i}.png", "test/{i}.png", labels=table("id,label", "{i},{tree}"))
    (tmp_path / "train/3.png").unlink()
    assert list(read(tmp_path)) == ["train/0.png", "train/1.png", "train/2.png", "3"]


def test_one_list_keeps_the_splits_of_its_folders(tmp_path):
    rows = table("path,label", "train/{i}.png,{tree}") + table("", "test/{i}.png,{tree}")
    build(tmp_path, "train/{i}.png", "test/{i}.png", labels=rows)
    assert read(tmp_path) == expected("train/{i}.png", TRAIN) | expected("test/{i}.png", TEST)


ONE_HOT = "filename, ash, elm\n0.png, 1, 0\n1.png, 0, 1\n2.png, 1, 0\n3.png, 0, 1\n"
BOXES = table("filename,class,xmin", "{i}.png,{tree},5") + "\n0.png,ash,9"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", table("file_name,label", "{i}.png,{tree}")),
        ("metadata.jsonl", table("", '{{"file_name": "{i}.png", "label": "{tree}"}}')),
        ("list.txt", table("", "{i}.png {tree}")),
        ("_classes.csv", ONE_HOT),
        ("_annotations.csv", BOXES),
    ],
)
def test_each_split_may_hold_its_own_list(tmp_path, name, text):
    wanted = {}
    for folder, split in {"train": TRAIN, "valid": VAL, "test": TEST}.items():
        save(build(tmp_path, folder + "/{i}.png") / folder / name, text.encode())
        wanted |= expected(folder + "/{i}.png", split)
    assert read(tmp_path) == wanted
    assert len(list_images(tmp_path).entries) == len(wanted)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ONE_HOT.replace("2.png, 1, 0", "2.png, 1, 1"), "line 4: .* marked as ash and elm"),
        (BOXES + "\n0.png,elm,3", "boxes .* train/0.png shows both ash and elm"),
        (table("image_name,diagnosis,target", "{i},{tree},0"), "which column .* 'diagnosis'"),
    ],
)
def test_a_list_without_one_label_for_each_image_is_refused(tmp_path, text, cause):
    with pytest.raises(DatasetError, match=cause):
        read(build(tmp_path, "train/{i}.png", train=text))


def test_an_id_that_fits_two_files_is_not_guessed(tmp_path):
    build(tmp_path, "big/{i}.png", "small/{i}.png", labels=table("id,label", "{i},{tree}"))
    with pytest.raises(DatasetError, match=r"'0' .* several files: big/0\.png, small/0\.png"):
        read(tmp_path)


def test_a_legend_of_class_ids_is_no_list_of_images(tmp_path):
    rows = table("id,label", "{i},{tree}")
    build(tmp_path, "train/{i}.png", train=rows, labels="id,label\n0,oak\n1,yew")
    assert read(tmp_path) == expected("train/{i}.png", TRAIN)


@pytest.fixture
def days(tmp_path):
    build(tmp_path, "day1/a{i}.png", "day2/b{i}.png")
    return table("path;label", "day1/a{i}.png;{tree}") + table("", "day2/b{i}.png;{tree}")


def test_a_list_that_cuts_across_the_folders_gives_the_labels(tmp_path, days):
    save(tmp_path / "lists/all.csv", days.encode())
    assert read(tmp_path) == expected("day1/a{i}.png") | expected("day2/b{i}.png")
    assert noted(list_images(tmp_path), "lists/all.csv, not the folders")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_list_in_another_encoding_stops_the_folders_becoming_classes(tmp_path, days, encoding):
    save(tmp_path / "list.csv", days.replace("elm", "Öl").encode(encoding))
    with pytest.raises(DatasetError, match=r"list\.csv is not UTF-8 text\. Save it as"):
        read(tmp_path)


def test_a_json_file_that_names_the_images_stops_the_folders_becoming_classes(tmp_path, days):
    save(tmp_path / "notes.json", json.dumps([row.split(";") for row in days.split()]).encode())
    with pytest.raises(DatasetError, match=r"notes\.json names the images"):
        read(tmp_path)


def test_a_workbook_that_names_the_images_stops_the_folders_becoming_classes(tmp_path, days):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", f"<t>{days}</t>")
    with pytest.raises(DatasetError, match=r"book\.xlsx names the images"):
        read(tmp_path)


def test_a_list_with_unknown_headings_stops_the_folders_becoming_classes(tmp_path, days):
    save(tmp_path / "list.csv", days.replace("path;label", "Bild;Sorte;Notiz").encode())
    with pytest.raises(DatasetError, match=r"which column .* 'Sorte'.* folders are day1, day2"):
        read(tmp_path)


@pytest.mark.parametrize("labels", [("ash", "elm", "elm", "elm"), ("w", "x", "y", "z")])
def test_class_folders_and_a_list_that_differ_are_not_chosen_between(tmp_path, labels):
    rows = map(",".join, zip(names("{tree}/{i}.png"), labels, strict=True))
    build(tmp_path, "{tree}/{i}.png", answers="\n".join(["path,label", *rows]))
    with pytest.raises(DatasetError, match=r"answers\.csv and the folders \(ash, elm\) give diff"):
        read(tmp_path)


def test_files_that_say_nothing_against_the_class_folders_change_nothing(tmp_path):
    build(tmp_path, "{tree}/photo{i}.png")
    save(tmp_path / "prices.csv", "part,price\nKäse,3".encode("cp1252"))
    save(tmp_path / "LICENSE.txt", table("", "{tree}/photo{i}.png CC-BY").encode())
    save(tmp_path / "sizes.csv", table("file,width", "{tree}/photo{i}.png,6{i}").encode())
    assert read(tmp_path) == expected("{tree}/photo{i}.png")


def test_a_list_beside_class_folders_adds_its_columns(tmp_path):
    build(tmp_path, "{tree}/{i}.png", about=table("file,Patient ID", "{i}.png,p{i}"))
    patients = {entry.name: entry.columns["Patient ID"] for entry in list_images(tmp_path).entries}
    assert patients == dict(zip(names("{tree}/{i}.png"), names("p{i}"), strict=True))


def test_a_list_may_label_a_flat_test_folder_beside_class_folders(tmp_path):
    train, test = "train/{tree}/{i}.png", "test/{i}.png"
    build(tmp_path, train, test, test=table("filename,label", "{i}.png,{tree}"))
    assert read(tmp_path) == expected(train, TRAIN) | expected(test, TEST)


def test_a_list_whose_paths_are_all_wrong_stops_the_folders_becoming_classes(tmp_path, days):
    save(tmp_path / "list.csv", days.replace(".png", ".jpg").encode())
    with pytest.raises(DatasetError, match=r"list\.csv .* none of them is there.* day1/a0\.jpg"):
        read(tmp_path)


def test_a_file_that_describes_one_image_is_no_list(tmp_path):
    build(tmp_path, "{tree}/{i}.png", "{tree}/1{i}.png")
    save(tmp_path / "elm/11.xml", b"<filename>11.png</filename>")
    assert read(tmp_path) == expected("{tree}/{i}.png") | expected("{tree}/1{i}.png")


def test_a_test_list_of_placeholders_adds_no_class(tmp_path):
    lists = {"train": table("id,label", "{i},{tree}"), "test": table("id,label", "{i},-1")}
    build(tmp_path, "train/{i}.png", "test/{i}.png", **lists)
    assert read(tmp_path) == expected("train/{i}.png", TRAIN)
