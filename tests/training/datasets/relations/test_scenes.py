from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from dataset_files import fill, noted, photo, save, split_of
from hpnet_training.datasets import held_out, load
from hpnet_training.datasets.contents.fingerprints import SIZE
from hpnet_training.datasets.relations.duplicates import relate

FRAMES = 60


def film(root, seeds, flawed=(), view=0):
    """Frames of one view, which differ in their noise and a rare crack."""
    for seed in seeds:
        frame = photo(view)
        if seed in flawed:
            ImageDraw.Draw(frame).line([seed % 100, 30, seed % 100 + 3, 45], fill="black")
        noise = np.random.default_rng(seed).normal(0, 3, (90, 120, 1))
        noisy = Image.fromarray((np.asarray(frame) + noise).clip(0, 255).astype(np.uint8))
        save(root / ("defect" if seed in flawed else "good") / f"{seed}.jpg", noisy)
    return root


def pictures(data):
    return len(set(relate([data.provenance])[0].tolist()))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return load(film(tmp_path_factory.mktemp("camera"), range(FRAMES), flawed=[7]))


def test_every_frame_counts_when_defects_are_rare(trained):
    assert (len(split_of(trained)), pictures(trained), trained.conflicts) == (FRAMES, FRAMES, [])
    assert noted(trained, "fixed camera")
    assert not noted(trained, "Remove")


@pytest.mark.parametrize("kept_bytes", [32, SIZE.start, 0], ids=["today", "unmarked", "format 1"])
@pytest.mark.parametrize("fresh", [4, 30])
def test_fresh_frames_of_one_class_count(tmp_path, trained, kept_bytes, fresh):
    prints = trained.provenance.fingerprints.copy()
    prints[:, kept_bytes:] = 0
    film(tmp_path, range(100, 100 + fresh))
    save(tmp_path / "good/seen.jpg", trained.train[-1].read())
    held = held_out(tmp_path, replace(trained.provenance, fingerprints=prints), "calibrate")
    assert (len(held.samples), held.trained_on) == (fresh, 1)


def test_a_camera_that_has_seen_no_defect_counts_too(tmp_path):
    film(tmp_path, range(30), flawed=[3, 4])
    film(tmp_path, range(30, 60), view=1)
    assert pictures(load(tmp_path)) == 60


def test_copies_and_bursts_beside_a_fixed_camera_are_found(tmp_path):
    film(tmp_path, range(FRAMES), flawed=[7, 8])
    film(tmp_path, range(100, 108), view=1)
    save(tmp_path / "defect/large.jpg", photo(2))
    save(tmp_path / "defect/small.jpg", photo(2, (80, 60)))
    assert pictures(load(tmp_path)) == FRAMES + 2


def test_long_bursts_of_many_views_stay_one_picture_each(tmp_path):
    for view in range(12):
        seeds = range(100 * view, 100 * view + 20)
        film(tmp_path, seeds, flawed=seeds if view % 2 else (), view=view)
    assert pictures(load(tmp_path)) == 12


def test_parts_that_come_in_near_twins_all_count(tmp_path):
    film(tmp_path, range(30), flawed=[3, 4])
    for view in range(1, 9):
        film(tmp_path, range(100 * view, 100 * view + 3), flawed=[100, 200, 300, 400], view=view)
    data = load(tmp_path)
    assert (pictures(data), data.conflicts) == (30 + 8 * 3, [])


def test_a_burst_with_one_wrong_label_is_a_conflict(tmp_path):
    fill(tmp_path, range(10, 70), ("good", "defect"), make=photo)
    data = load(film(tmp_path, range(100, 122), flawed=[100]))
    assert [len(conflict) for conflict in data.conflicts] == [22]


def test_a_resized_copy_of_a_frame_stays_with_it(tmp_path):
    before = load(film(tmp_path, range(FRAMES), flawed=[7, 8]))
    for sample in before.calibration[:5]:
        small = Image.open(tmp_path / sample.name).resize((96, 72))
        save(tmp_path / f"{sample.name}.small.jpg", small, quality=90)
    assert split_of(load(tmp_path)) == split_of(before)


def test_a_reviewed_copy_of_a_calibration_frame_is_left_out_and_fresh_frames_train(tmp_path):
    before = load(root := film(tmp_path / "data", range(FRAMES), flawed=[7, 8]))
    export = film(tmp_path / "export", range(100, 105), flawed=[100])
    hard = Image.open(root / before.calibration[0].name)
    save(export / "good/again.jpg", hard.resize((96, 72)), quality=90)
    data = load(root, reviewed=[export])
    assert (data.calibration, data.reviewed.sum()) == (before.calibration, 5)
    assert noted(data, "1 reviewed image", "again.jpg")
