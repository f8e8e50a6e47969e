import pytest

from dataset_files import fill, learnt, names, noted, photo, save
from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets import held_out, load


def test_held_out_leaves_out_and_counts_what_was_trained_on(tmp_path):
    data = load(fill(tmp_path, range(30), make=photo))
    for seed, sample in enumerate([data.train[0], data.calibration[0]]):
        save(tmp_path / sample.label / f"copy{seed}.jpg", photo(int(sample.name[2:-4]), (80, 60)))
    save(tmp_path / "a/new.jpg", photo(99))
    held = held_out(tmp_path, data.provenance, "calibrate")
    assert names(held.samples) == names(data.calibration) | {"a/new.jpg"}
    assert (held.trained_on, held.calibrated_on) == (len(learnt(data)) + 1, len(data.calibration))
    assert noted(held, f"{held.trained_on} images", "trained on")
    assert held.provenance.digests.tolist() == [sample.digest for sample in held.samples]
    assert set(held.provenance.splits) == {Split.CALIBRATION}
    assert len(held_out(tmp_path, data.provenance, "evaluate").samples) == len(held.samples) + 1


def test_the_test_split_evaluates_and_never_calibrates(tmp_path):
    fill(tmp_path / "train", range(30))
    fill(tmp_path / "test", range(30, 40))
    data = load(tmp_path)
    assert held_out(tmp_path, data.provenance, "evaluate").samples == data.test
    assert held_out(tmp_path, data.provenance, "calibrate").samples == data.calibration
    assert len(held_out(tmp_path / "test", data.provenance, "calibrate").samples) == 10


def test_nothing_left_says_why(tmp_path):
    fill(tmp_path / "train", range(10))
    fill(tmp_path / "val", range(10, 14))
    with pytest.raises(DatasetError, match="10 images that the bundle was trained on"):
        held_out(tmp_path / "train", load(tmp_path).provenance, "evaluate")


def test_file_times_never_let_a_trained_image_calibrate_or_evaluate(tmp_path):
    for seed in range(30):
        save(tmp_path / "ab"[seed % 2] / f"{seed}-large.jpg", photo(seed))
        save(tmp_path / "ab"[seed % 2] / f"{seed}-small.jpg", photo(seed).resize((80, 60)))
    before = load(tmp_path)
    for path in sorted(tmp_path.rglob("*.jpg"), reverse=True):  # as a copy to another machine may
        save(path, path.read_bytes())

    def pictures(samples):
        return {name.split("-")[0] for name in names(samples)}

    after = load(tmp_path)
    assert pictures(after.calibration) != pictures(before.calibration)
    assert not pictures(after.calibration) & pictures(after.train + after.validation)
    for samples in (
        load(tmp_path, previous=before.provenance).calibration,
        held_out(tmp_path, before.provenance, "calibrate").samples,
        held_out(tmp_path, before.provenance, "evaluate").samples,
    ):
        assert pictures(samples) == pictures(before.calibration)


def test_extending_counts_each_family_once_over_old_and_new(tmp_path):
    data = load(fill(tmp_path, range(30), make=photo))
    again = data.calibration[0]
    save(tmp_path / again.label / "again.jpg", photo(int(again.name[2:-4]), (80, 60)))
    held = held_out(fill(tmp_path, [40, 41], make=photo), data.provenance, "extend")
    assert (names(held.samples), held.calibrated_on) == ({"a/40.png", "b/41.png"}, 0)
    assert noted(held, f"{len(data.calibration) + 1} images", "calibrated on already")
