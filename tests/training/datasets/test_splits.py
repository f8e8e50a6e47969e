from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_files import fill, icon, learnt, names, noted, photo, rows, save, save_idx, split_of
from hpnet.certificate import images_wanted
from hpnet.policy.intent import Intent
from hpnet.policy.placeholders import UNKNOWN
from hpnet_training.datasets import held_out, load
from hpnet_training.datasets.splits import calibration_share, validation_share

LEARNT = {"train", "validation"}


@pytest.mark.parametrize(
    ("size", "target", "calibration"), [(2770, 0.02, 1000), (8000, 0.01, 2000), (1000, None, 400)]
)
def test_split_sizes(tmp_path, size, target, calibration):
    data = load(
        save_idx(tmp_path, "train", rows(size), np.arange(size) % 5),
        promises=Intent(target_error=target).promises,
    )
    assert len(data.calibration) == pytest.approx(calibration, rel=0.1)
    assert len(data.validation) == pytest.approx(0.15 * size, rel=0.2)
    assert (len(split_of(data)), data.test, data.notes) == (size, [], [])
    ordered = data.train + data.validation + data.calibration
    assert data.provenance.digests.tolist() == [sample.digest for sample in ordered]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**6), st.integers(1, 10**4), st.none() | st.floats(1e-4, 0.5))
def test_shares_never_grow(size, added, target):
    promises = Intent(target_error=target, max_miss={"rare": 0.5}).promises
    before = Counter(rare=1 + size // 50, usual=size)
    for grown in (Counter(rare=added), Counter(usual=added)):
        share = calibration_share(before + grown, promises)
        assert share <= calibration_share(before, promises) + 1e-12
    assert validation_share(size + added) <= validation_share(size)


def test_the_seed_decides(tmp_path):
    fill(tmp_path, range(40))
    assert split_of(load(tmp_path)) == split_of(load(tmp_path)) != split_of(load(tmp_path, seed=1))


def test_a_dozen_images_fill_every_split(tmp_path):
    fill(tmp_path, range(11), "abcd")
    save(tmp_path / "rare/only.png", icon(99), "PNG")
    for seed in range(30):
        data = load(tmp_path, seed=seed, promises=Intent(target_error=0.05).promises)
        assert {sample.label for sample in data.train} == set(data.classes)
        assert data.validation and data.calibration
    assert noted(data, "Only one image", "rare")
    assert noted(data, "Too few", "5%", "needs 59")


def test_no_calibration_image_is_said_without_a_target_too(tmp_path):
    assert noted(load(fill(tmp_path, range(2))), "No image is left to calibrate")


@pytest.mark.parametrize("seed", range(3))
def test_added_images_move_nothing_out_of_training(tmp_path, seed):
    pixels, before = rows(6000, seed), set()
    labels = np.random.default_rng(seed).geometric(0.2, len(pixels))  # rare classes keep arriving
    for size in (12, 13, 20, 100, 2600, 3000, 6000):
        root = save_idx(tmp_path / str(size), "train", pixels[:size], labels[:size])
        now = learnt(load(root, seed=seed))
        assert before <= now
        before = now


def test_added_copies_change_nothing(tmp_path):
    before = load(fill(tmp_path, range(40), make=photo))
    for seed in range(40):
        save(tmp_path / "ab"[seed % 2] / f"0 copy of {seed}.jpg", photo(seed).resize((80, 60)))
    after = load(tmp_path)
    assert split_of(before).items() <= split_of(after).items()
    assert after.calibration == before.calibration


def test_previous_pins_the_splits_whatever_the_seed(tmp_path):
    before = load(fill(tmp_path, range(60)))
    after = load(fill(tmp_path, range(60, 120)), seed=5, previous=before.provenance)
    assert split_of(before).items() < split_of(after).items()
    assert len(after.calibration) > len(before.calibration)


def test_groups_share_a_split_and_count_once(tmp_path):
    fill(tmp_path, range(300))
    lines = [f"{'ab'[i % 2]}/{i}.png,{'ab'[i % 2]},patient {i // 3}" for i in range(300)]
    data = load(save(tmp_path / "list.csv", "\n".join(["path,label,group", *lines]).encode()))
    places = Counter((int(name[2:-4]) // 3, split) for name, split in split_of(data).items())
    assert len(places) == 100
    assert all(size == (3 if split in LEARNT else 1) for (_, split), size in places.items())
    assert len(data.calibration) == pytest.approx(40, abs=12)

    fill(tmp_path, [300, 302])
    new = b"path,label,group\na/300.png,a,patient 0\na/302.png,a,newcomer\n"
    held = held_out(save(tmp_path / "new.csv", new), data.provenance, "calibrate")
    assert (names(held.samples), held.trained_on) == ({"a/302.png"}, 1)


def test_a_duplicate_across_the_users_splits_stays_in_the_later_one(tmp_path):
    fill(tmp_path / "train", range(12), make=photo)
    fill(tmp_path / "val", [1, 20, 21], make=photo)
    save(tmp_path / "test/a/copy.jpg", photo(0).resize((80, 60)))
    save(tmp_path / "test/a/other.jpg", photo(20))
    data = load(tmp_path)
    assert names(data.test) == {"test/a/copy.jpg", "test/a/other.jpg"}
    assert names(data.calibration) == {"val/b/1.png", "val/b/21.png"}
    assert learnt(data) == {f"train/{'ab'[i % 2]}/{i}.png" for i in range(2, 12)}
    assert noted(data, "a test image duplicates", "train/a/0.png", "val/a/20.png")


def test_known_classes_hold_no_image_back_from_calibration(tmp_path):
    save_idx(tmp_path, "train", rows(250), np.arange(250))
    assert load(tmp_path).calibration == []
    data = load(tmp_path, learn_classes=False)
    assert (len(data.calibration), data.notes) == (pytest.approx(100, abs=20), [])


def test_labels_that_name_no_class_calibrate_and_never_train(tmp_path):
    data = load(fill(tmp_path, range(90), ("a", "b", UNKNOWN)))
    assert data.classes == ("a", "b")
    assert UNKNOWN not in {sample.label for sample in data.train + data.validation}
    calibrating = sum(sample.label == UNKNOWN for sample in data.calibration)
    assert calibrating > 0
    assert noted(data, f"{30 - calibrating} images", UNKNOWN)


def test_the_note_on_too_few_images_quotes_the_certificate(tmp_path):
    data = load(fill(tmp_path, range(20)), promises=Intent(target_error=0.05).promises)
    assert noted(data, f"typically {images_wanted(0.05)} or more", "1,000 distinct images")


def test_a_rare_class_raises_the_calibration_share_of_every_class():
    sizes, promises = Counter(rare=2000, usual=98_000), Intent(max_miss={"rare": 0.05}).promises
    assert calibration_share(sizes, []) == 0.1
    assert calibration_share(sizes, promises) * sizes["rare"] == images_wanted(0.05)
