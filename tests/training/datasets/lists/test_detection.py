import json

import pytest

from dataset_files import fill, save
from hpnet.errors import DatasetError
from hpnet_training.datasets.sources import list_images

IMAGES = [{"id": seed, "file_name": f"{seed}.png"} for seed in range(4)]
COCO = json.dumps({"images": IMAGES, "annotations": [{"image_id": 0, "bbox": [0, 0, 4, 4]}]})
FILES = {
    "COCO": ("annotations/instances.json", COCO),
    "Pascal VOC": ("Annotations/0.xml", "<annotation><bndbox></bndbox></annotation>"),
    "YOLO": ("labels/0.txt", "0 0.5 0.5 0.25 0.25\n"),
    "Hugging Face": (
        "metadata.jsonl",
        '{"file_name": "0.png", "objects": {"bbox": [[0, 0, 1, 1]]}}',
    ),
}


@pytest.mark.parametrize("folder", ["", "images", "train2017", "photos"])
@pytest.mark.parametrize("form", FILES)
def test_data_for_detection_is_named(tmp_path, form, folder):
    name, text = FILES[form]
    save(fill(tmp_path, range(4), [folder]) / name, text.encode())
    with pytest.raises(DatasetError, match=f"this is {form} data for detection"):
        list_images(tmp_path)


def test_a_coco_file_is_named_when_it_is_given_itself(tmp_path):
    with pytest.raises(DatasetError, match="this is COCO data"):
        list_images(save(tmp_path / "instances.json", COCO.encode()))


def test_boxes_beside_class_folders_are_passed_over(tmp_path):
    save(fill(tmp_path, range(4)) / "a/0.xml", FILES["Pascal VOC"][1].encode())
    assert {entry.label for entry in list_images(tmp_path).entries} == {"a", "b"}
