import csv
import json

import pytest

from dataset_files import icon, save
from hpnet.errors import DatasetError
from hpnet.policy.placeholders import UNKNOWN
from hpnet_training.datasets.sources import list_images

SKIP = {"was_cancelled": True}


def chose(*choices, question="animal", **fields):
    result = {"from_name": question, "to_name": "image", "type": "choices"}
    return {"result": [result | {"value": {"choices": list(choices)}}], **fields}


def task(address, *annotations, **data):
    predictions = [chose("predicted")]
    return {
        "annotations": annotations,
        "predictions": predictions,
        "data": {"image": address} | data,
    }


def export(root, form, tasks):
    """Flat exports have a row for each annotation that was not cancelled."""
    flat = [
        {"annotation_id": 7, "annotator": 1, "id": number, "lead_time": 1.5, **each["data"]}
        | {r["from_name"]: r["value"]["choices"][0] for r in annotation["result"]}
        for number, each in enumerate(tasks)
        for annotation in each["annotations"]
        if not annotation.get("was_cancelled")
    ] if form != "json" else []  # fmt: skip
    path = root / f"project-1.{form.removesuffix('-min')}"
    with path.open("w", newline="") as file:
        if form.startswith("json"):
            json.dump(flat or tasks, file)
        else:
            writer = csv.DictWriter(file, sorted(flat[0]), delimiter="," if form == "csv" else "\t")
            writer.writeheader()
            writer.writerows(flat)
    return path


def labels(path):
    return {entry.name: entry.label for entry in list_images(path).entries}


@pytest.fixture
def root(tmp_path):
    for seed, name in enumerate(["1.png", "2.png", "my cat (3).png", "may/4.png", "june/4.png"]):
        save(tmp_path / "photos" / name, icon(seed), "PNG")
    return tmp_path


@pytest.mark.parametrize("form", ["json", "json-min", "csv", "tsv"])
def test_every_form_finds_its_images_and_takes_the_majority(root, form):
    tasks = [
        task("/data/upload/1/0a1b2c3d-1.png", chose("cat"), chose("dog"), chose("cat")),
        task("https://example.com/a/2.png?signature=x", chose("dog"), chose("cat")),
        task("/data/upload/1/0a1b2c3e-my_cat_3.png", chose("cat"), chose("dog") | SKIP),
        task("/data/local-files/?d=2024%2Fmay/4.png", chose("dog")),
        task("s3://bucket/june/4.png", chose("cat")),
    ]
    expected = {
        "photos/1.png": "cat",
        "photos/2.png": UNKNOWN,
        "photos/my cat (3).png": "cat",
        "photos/may/4.png": "dog",
        "photos/june/4.png": "cat",
    }
    assert labels(export(root, form, tasks)) == labels(root) == expected


def test_a_skipped_image_stays_as_unknown_and_an_unseen_one_is_left_out(root):
    tasks = [
        task("1.png", {"result": []} | SKIP),
        task("2.png", label="imported"),
        task("may/4.png", chose("cat"), chose("cat"), chose("dog", ground_truth=True), label="x"),
    ]
    assert labels(export(root, "json", tasks)) == {
        "photos/1.png": UNKNOWN,
        "photos/may/4.png": "dog",
    }


def test_the_tasks_own_fields_can_group_and_split(root):
    tasks = [task("1.png", chose("cat"), patient="p1", split="test")]
    [entry] = list_images(export(root, "json", tasks)).entries
    assert (entry.split.name, entry.columns["patient"]) == ("TEST", "p1")


BOX = {"from_name": "label", "type": "rectanglelabels", "value": {"rectanglelabels": ["cat"]}}


@pytest.mark.parametrize(
    ("only", "message"),
    [
        (task("1.png", chose("cat", "dog")), "needs a single choice"),
        (task("1.png", chose("cat"), chose("dark", question="light")), "'animal', 'light'"),
        (task("1.png", {"result": [BOX]}), "Label Studio data for detection"),
        (task("/data/upload/1/0a1b2c3d-4.png", chose("cat")), "fits several files"),
        (task("1.png"), "No task"),
    ],
)
def test_what_is_ambiguous_is_named(root, only, message):
    with pytest.raises(DatasetError, match=message):
        list_images(export(root, "json", [only]))


def test_half_an_export_is_refused(root):
    path = export(root, "json", [task("1.png", chose("cat"))])
    path.write_text(path.read_text()[:-20])
    with pytest.raises(DatasetError, match="not a whole export"):
        list_images(path)


def test_a_projects_number_is_not_taken_for_a_folder_of_images(root):
    save(root / "photos/1/4.png", icon(9), "PNG")
    with pytest.raises(DatasetError, match="fits several files"):
        list_images(export(root, "json", [task("/data/upload/1/0a1b2c3d-4.png", chose("cat"))]))


def test_an_upload_is_found_under_a_name_from_macos(root):
    save(root / (decomposed := "photos/cafe\u0301.png"), icon(9), "PNG")
    tasks = [task("/data/upload/1/0a1b2c3d-caf%C3%A9.png", chose("cat"))]
    assert labels(export(root, "json", tasks)) == {decomposed: "cat"}
