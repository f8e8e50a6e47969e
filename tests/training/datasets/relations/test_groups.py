from collections import defaultdict

import pytest

from dataset_files import icon, noted, photo, save, split_of
from hpnet.errors import DatasetError
from hpnet_training.datasets import held_out, load
from hpnet_training.datasets.relations.duplicates import relate

GROUPS, EACH = 30, 3
IMAGES = GROUPS * EACH


def write(root, pattern, start=0):
    """Image `i` is number `k` of group `g`, which is number `n` of its class."""
    groups = {}
    for i in range(IMAGES):
        g, k = divmod(i, EACH)
        name = pattern(g, k) if callable(pattern) else pattern
        name = "ab"[g % 2] + "/" + name.format(i=i, g=g, k=k, n=g // 2, few=i % 5) + ".png"
        save(root / name, icon(start + i), "PNG")
        groups[name] = g
    return groups


def table(root, heading, cell, start=0):
    lines = [
        f"{name},{name[0]},{cell.format(i=i, g=g, few=i % 5, label=name[0])}"
        for i, (name, g) in enumerate(write(root, "{i}", start).items())
    ]
    return save(root / "list.csv", "\n".join([f"path,label,{heading}", *lines]).encode())


def families(data):
    return len(set(relate([data.provenance])[1].tolist()))


@pytest.mark.parametrize(
    "pattern",
    [
        "clip{g}/{k}",
        "video_{n}/frame{k}",
        "day{k}/patient{g}/{i}",
        "s{g}/{i}",
        "{g:02}/{k}",
        "clip{g}_frame{k:04}",
        "run-{g}-frame-{k}",
        "person{g}_virus_{i}",
        "s{g}_jpg.rf.{i:032x}",
        "{n}_aug{k}",
        lambda g, k: ["IMG_{g}", "IMG_{g}_flip", "IMG_{g}_rot90_hflip"][k],
        lambda g, k: ["{g}", "{g} - Copy (2)", "Copy of {g}"][k],
        lambda g, k: ["{n}", "more/flipped_{n}", "more/{n}_rotated_15"][k],
    ],
)
def test_folders_and_names_show_groups(tmp_path, pattern):
    groups = write(tmp_path, pattern)
    data, places = load(tmp_path), defaultdict(list)
    for name, split in split_of(data).items():
        places[groups[name]].append(split)
    whole = ["train"] * EACH, ["validation"] * EACH, ["calibration"]
    assert len(places) == GROUPS
    assert all(place in whole for place in places.values())
    assert noted(data, f"{IMAGES} images form {GROUPS} groups")


@pytest.mark.parametrize(
    "pattern",
    [
        "IMG_{i:04}",
        "cat.{i}",
        "{g}0503217854_e66a8043{i}_n",
        "photo ({i})",
        "black_rot_{i}",
        "leaf_crop_{i}",
        "video_{i}",
        "frame_{i}",
        "cam{few}_frame{i}",
        "batch{few}/{i}",
        "day{g}/{i}",
        "2024-05-{g:02}/{i}",
        "2024/05/{g:02}/{i}",
        lambda g, k: [["collie", "husky", "pug"], ["manx", "rex", "sphynx"]][g % 2][k] + "/{i}",
    ],
)
def test_ordinary_names_show_none(tmp_path, pattern):
    write(tmp_path, pattern)
    assert families(load(tmp_path)) == IMAGES


@pytest.mark.parametrize(
    ("heading", "cell", "expected"),
    [
        ("patient_id", "p{g}", GROUPS),
        ("Subject", "{g}", GROUPS),
        ("StudyInstanceUID", "1.2.{g}", GROUPS),
        ("lot", "L{g}", GROUPS),
        ("tree_id", "{g}", GROUPS),
        ("lesion_id,Patient ID", "{i},{g}", GROUPS),
        ("patient", "{few}", 5),
        ("patient_id", "N/A", IMAGES),
        ("image_id", "{i}", IMAGES),
        ("lot", "{few}", IMAGES),
        ("patient_age", "{g}", IMAGES),
        ("site_id", "{g}", IMAGES),
        ("sex", "{few}", IMAGES),
    ],
)
def test_columns(tmp_path, heading, cell, expected):
    assert families(load(table(tmp_path, heading, cell))) == expected


@pytest.mark.parametrize(("group_by", "expected"), [("Site", 5), ("none", IMAGES)])
def test_group_by_overrides_a_column(tmp_path, group_by, expected):
    path = table(tmp_path, "group,site", "{g},{few}")
    assert families(load(path, group_by=group_by)) == expected


def test_group_by_folder_takes_any_subfolder(tmp_path):
    write(tmp_path, "day{g}/{i}")
    assert families(load(tmp_path, group_by="folder")) == GROUPS


@pytest.mark.parametrize(
    ("group_by", "message"), [("sight", "'sight'.*'site'"), ("folder", "none")]
)
def test_group_by_what_is_not_there(tmp_path, group_by, message):
    with pytest.raises(DatasetError, match=message):
        load(table(tmp_path, "site", "{few}"), group_by=group_by)


@pytest.mark.parametrize(
    ("pattern", "fresh"),
    [("clip{g}/{k}", True), ("s{g}_jpg.rf.{i:032x}", True), ("patient{g}/{k}", False)],
)
def test_a_name_in_another_folder_is_the_same_group_only_for_a_person(tmp_path, pattern, fresh):
    write(tmp_path / "old", pattern)
    write(tmp_path / "new", pattern, start=1000)
    data = load(tmp_path / "old")
    held = held_out(tmp_path / "new", data.provenance, "calibrate")
    assert len(held.samples) == (GROUPS if fresh else len(data.calibration))


def test_clips_numbered_afresh_in_test_are_other_clips(tmp_path):
    write(tmp_path / "train", "clip{g}/{k}")
    write(tmp_path / "test", "clip{g}/{k}", start=1000)
    assert families(load(tmp_path)) == 2 * GROUPS


def test_frames_added_to_a_trained_clip_count_as_trained_on(tmp_path):
    write(tmp_path, "clip{g}/{k}")
    before = load(tmp_path)
    write(tmp_path, "clip{g}/later{k}", start=1000)
    held = held_out(tmp_path, before.provenance, "calibrate")
    assert held.trained_on == 2 * len(before.train + before.validation)
    assert split_of(load(tmp_path)).items() >= {(s.name, "train") for s in before.train}


def test_copies_added_later_move_nothing_and_the_original_calibrates(tmp_path):
    write(tmp_path, "{i}")
    before = load(tmp_path)
    write(tmp_path, "{i}_aug1", start=1000)
    after = load(tmp_path)
    assert split_of(before).items() <= split_of(after).items()
    assert after.calibration == before.calibration


def test_turned_and_mirrored_copies_are_known_by_content(tmp_path):
    for seed in range(10):
        copies = [photo(seed), *(photo(seed).transpose(way) for way in range(7))]
        for k, copy in enumerate(copies):
            save(tmp_path / "ab"[seed % 2] / f"{8 * seed + k}.jpg", copy)
    assert families(load(tmp_path)) == 10


def test_earlier_splits_keep_trained_images_in_training_when_a_clue_starts_to_count(tmp_path):
    def add(groups):
        for g in groups:
            for k in range(EACH):
                save(tmp_path / "ab"[g % 2] / f"s{g}/{k}.png", icon(EACH * g + k), "PNG")

    too_few = 14
    add(range(too_few))
    before = load(tmp_path)
    add(range(too_few, GROUPS))
    after = load(tmp_path, previous=before.provenance)
    assert not noted(before, "groups, going by")
    assert noted(after, f"form {GROUPS} groups")
    assert set(before.train) <= set(after.train)
    assert not set(before.validation) & set(after.calibration)
