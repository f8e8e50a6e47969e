"""Folders as people download them. Listing opens no image, so the files are empty."""

import pytest

from dataset_files import noted
from dataset_layouts import TEST, TRAIN, build, expected, read
from hpnet.errors import DatasetError
from hpnet_training.datasets.sources import list_images


@pytest.mark.parametrize("wrapper", ["", "archive/trees/"])
@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set", "test_set"),
        ("Training", "Testing"),
        ("TrainData", "test images"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("train/images", "test/images"),
    ],
)
def test_splits_are_known_by_their_names(tmp_path, wrapper, train, test):
    train, test = (f"{wrapper}{name}/{{tree}}/{{i}}.png" for name in (train, test))
    assert read(build(tmp_path, train, test)) == expected(train, TRAIN) | expected(test, TEST)


@pytest.mark.parametrize("rest", ["test_images", "test/unknown", "val/images", "seg_pred/seg_pred"])
def test_images_to_predict_are_no_class(tmp_path, rest):
    build(tmp_path, "train/{tree}/{i}.png", rest + "/{i}.png")
    assert read(tmp_path) == expected("train/{tree}/{i}.png", TRAIN)
    assert noted(list_images(tmp_path), "Passed over 4 files", f"{rest}/0.png")


def test_each_class_may_hold_the_splits(tmp_path):
    train, test = "{tree}/train/{i}.png", "{tree}/test/{i}.png"
    assert read(build(tmp_path, train, test)) == expected(train, TRAIN) | expected(test, TEST)


def test_masks_beside_the_images_of_a_class_are_left_out(tmp_path):
    build(tmp_path, "{tree}/images/{i}.png", "{tree}/masks/{i}.png")
    assert read(tmp_path) == expected("{tree}/images/{i}.png")


def test_numbered_clips_may_recur_in_every_class(tmp_path):
    first, second = "{tree}/clip1/{i}.png", "{tree}/clip2/{i}.png"
    assert read(build(tmp_path, first, second)) == expected(first) | expected(second)


def test_a_split_word_inside_a_class_name_is_no_split(tmp_path):
    build(tmp_path, "freight_train/{i}.png", "test_tube/{i}.png")
    assert set(read(tmp_path).values()) == {("freight_train", None), ("test_tube", None)}


def test_a_known_class_that_lies_alone_is_no_wrapper(tmp_path):
    build(tmp_path, "oak/may/{i}.png", "oak/june/{i}.png")
    assert set(read(tmp_path, known={"oak", "elm"}).values()) == {("oak", None)}


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        (["train_images/{i}.png", "test_images/{i}.png"], "no class folders in test_images/, tr"),
        (["{tree}/{i}.png", "test/{i}.png"], "no class folders in test/"),
        (["images/{i}.png", "masks/{i}.png"], "images/ beside masks/"),
        (["images/train/{i}.png", "images/val/{i}.png", "labels/{i}.txt"], "no class folders"),
        (["train/images/{i}.png", "train/labels/{i}.txt"], "no class folders in train/images/"),
        (["train/images/{i}.png", "train/masks/{i}.png"], "train/images/ beside train/masks/"),
        (["images/{tree}/{i}.png", "thumbnails/{i}.png"], "lie in images/, give that folder"),
        (["day1/{tree}/{i}.png", "day2/{tree}/{i}.png"], "day1/, day2/ .* each hold ash, elm"),
        (["{tree}/{i}.png", "trees/{tree}/{i}.png"], "trees/ .* holds ash, elm again"),
        (["train/{tree}/{i}.png", "new/{i}.png", "old/{i}.png"], "a split or a class"),
    ],
)
def test_folders_that_may_not_be_classes_are_named(tmp_path, patterns, cause):
    with pytest.raises(DatasetError, match=cause):
        read(build(tmp_path, *patterns))
