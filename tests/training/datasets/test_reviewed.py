import numpy as np
import pytest
from PIL import Image

from dataset_files import fill, icon, noted, photo, save
from hpnet.policy.placeholders import NO_CLASS
from hpnet_training.datasets import held_out, load


def seed_of(sample):
    return int(sample.name.rpartition("/")[2][:-4])


def reviewed_names(data):
    return {s.name for s, reviewed in zip(data.train, data.reviewed, strict=True) if reviewed}


def test_calibration_wins_over_a_reviewed_copy(tmp_path):
    before = load(fill(tmp_path / "data", range(30), make=photo))
    hard = before.calibration[0]
    export = fill(tmp_path / "export", range(40, 44), ("a", "new"), make=photo)
    save(export / hard.label / "copy.jpg", photo(seed_of(hard), (80, 60)))
    data = load(tmp_path / "data", reviewed=[export])
    assert data.classes == ("a", "b", "new")
    assert data.calibration == before.calibration
    assert reviewed_names(data) == {"a/40.png", "new/41.png", "a/42.png", "new/43.png"}
    assert noted(data, "1 reviewed image", "calibration", "copy.jpg")


@pytest.mark.parametrize("seed", range(6))
def test_reviewed_images_change_nothing_but_training(tmp_path, seed):
    random, root = np.random.default_rng(seed), tmp_path / "data"
    fill(root / "train", range(30), make=photo)
    fill(root / "test", range(30, 34), make=photo)
    if seed % 2:
        fill(root / "val", range(34, 44), make=photo)
    previous = load(root, seed=99).provenance if seed % 3 else None
    before = load(root, seed=seed, previous=previous)

    # Copies under any label, tied to each other by groups, so that some bridge two families.
    sources, lines = [*random.integers(0, 60, 20), 100, 101], ["path,label,group"]
    for i, source in enumerate(sources):
        copy = photo(source, (80, 60)).transpose(random.integers(7)) if i % 2 else photo(source)
        save(tmp_path / f"export/{i}.png", copy, "PNG")
        lines.append(
            f"{i}.png,{random.choice(['a', 'b', 'c'])},{random.integers(30) if i < 20 else ''}"
        )
    export = save(tmp_path / "export/labels.csv", "\n".join(lines).encode())
    data = load(root, seed=seed, previous=previous, reviewed=[export])

    assert data.calibration == before.calibration
    assert (data.validation, data.test) == (before.validation, before.test)
    assert data.train[: len(before.train)] == before.train
    trained = {sources[int(name[:-4])] for name in reviewed_names(data)}
    assert {100, 101} <= trained
    assert not trained & set(map(seed_of, data.calibration + data.validation + data.test))
    assert held_out(root, data.provenance, "calibrate").samples == before.calibration


def test_a_reviewed_image_of_a_calibration_patient_is_left_out(tmp_path):
    def table(folder, seeds, patient):
        fill(folder, seeds)
        lines = [f"{'ab'[i % 2]}/{i}.png,{'ab'[i % 2]},p{patient(i)}" for i in seeds]
        return save(folder / "list.csv", "\n".join(["path,label,patient_id", *lines]).encode())

    own = table(tmp_path / "data", range(60), lambda i: i // 3)
    before = load(own)
    patients = {100: seed_of(before.calibration[0]) // 3, 101: seed_of(before.train[0]) // 3}
    data = load(own, reviewed=[table(tmp_path / "export", patients, patients.get)])
    assert (data.calibration, reviewed_names(data)) == (before.calibration, {"b/101.png"})


def test_many_reviewed_copies_of_one_hard_picture_are_no_fixed_camera(tmp_path):
    before = load(fill(tmp_path / "data", range(20), make=photo))
    hard = photo(seed_of(before.calibration[0]))
    for i in range(30):
        save(tmp_path / "export" / "ab"[i % 2] / f"{i}.jpg", hard, quality=60 + i)
    assert reviewed_names(load(tmp_path / "data", reviewed=[tmp_path / "export"])) == set()


def test_a_reviewed_image_of_no_class_does_not_train(tmp_path):
    export = fill(tmp_path / "export", [50, 51], ("a", NO_CLASS))
    data = load(fill(tmp_path / "data", range(12)), reviewed=[export])
    assert (data.classes, reviewed_names(data)) == (("a", "b"), {"a/50.png"})


def test_reviewed_images_do_not_set_the_size(tmp_path):
    export = fill(
        tmp_path / "export", range(20, 50), make=lambda i: icon(i).resize((9, 9), Image.NEAREST)
    )
    data = load(fill(tmp_path / "data", range(12), make=photo), reviewed=[export])
    assert (data.width, data.height) == photo(0).size


def test_a_reviewed_folder_without_images_is_named(tmp_path):
    (tmp_path / "export").mkdir()
    data = load(fill(tmp_path / "data", range(12)), reviewed=[tmp_path / "export"])
    assert noted(data, "export", "no labelled image")
