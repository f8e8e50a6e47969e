from collections import defaultdict

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from dataset_files import fill, names, noted, photo, save, split_of
from hpnet.bundle.provenance import Provenance
from hpnet_training.datasets import load
from hpnet_training.datasets.relations.duplicates import relate
from shared_data import shared


def test_copies_and_bursts_share_a_split_and_count_once(tmp_path):
    for seed in range(40):
        original, folder = photo(seed, (160, 120)), tmp_path / "ab"[seed % 2]
        save(folder / f"{seed}-again.jpg", save(folder / f"{seed}-0.jpg", original).read_bytes())
        save(folder / f"{seed}-small.jpg", original.resize((80, 60)), quality=40)
        save(folder / f"{seed}-shifted.jpg", original.crop((2, 1, 160, 120)))
        save(folder / f"{seed}-darker.jpg", ImageEnhance.Brightness(original).enhance(0.7))
    data, places = load(tmp_path), defaultdict(list)
    for name, split in split_of(data).items():
        places[name.split("-")[0]].append(split)
    assert len(places) == 40
    assert all(p in (["train"] * 5, ["validation"] * 5, ["calibration"]) for p in places.values())
    assert len(data.calibration) >= 10
    assert data.conflicts == []
    assert noted(data, "count once", f"leaves out {4 * len(data.calibration)} images")


def test_conflicting_labels_are_reported(tmp_path):
    save(fill(tmp_path, range(8), make=photo) / "b/also.jpg", photo(2).resize((80, 60)))
    data = load(tmp_path)
    assert [names(conflict) for conflict in data.conflicts] == [{"a/2.png", "b/also.jpg"}]
    assert noted(data, "conflicting", "b/also.jpg", "Remove the wrong copy")


def test_things_on_a_plain_background_are_not_one_picture(tmp_path):
    rng = np.random.default_rng(0)
    for i in range(60):
        image = Image.new("RGB", (160, 120), "white")
        outline = (rng.uniform(-40, 40, (5, 2)) + np.array([80, 60])).ravel().tolist()
        ImageDraw.Draw(image).polygon(outline, fill="grey")
        save(tmp_path / "ab"[i % 2] / f"{i}.jpg", image)
    for colour, label in (("red", "a"), ("blue", "b")):
        save(tmp_path / label / "blank.jpg", Image.new("RGB", (160, 120), colour))
        image = Image.new("RGB", (160, 120), "white")
        ImageDraw.Draw(image).polygon([40, 20, 130, 35, 110, 100, 30, 80], fill=colour)
        save(tmp_path / label / "shirt.jpg", image)
    data = load(tmp_path)
    assert (len(split_of(data)), data.conflicts) == (64, [])


def test_near_duplicates_are_found_among_many():
    rng, size, copies = np.random.default_rng(0), 30_000, 1000
    bits = rng.random((size, 192)) < 0.5
    bits[:copies] = bits[-copies:] ^ (rng.random((copies, 192)) < 0.08)
    prints = np.hstack([np.packbits(bits, axis=1), np.full((size, 8), 60, np.uint8)])
    digests = np.arange(size, dtype=np.uint64)
    pictures, _ = relate([Provenance(digests, np.zeros(size, np.uint8), prints, 0 * digests)])
    assert (pictures[:copies] == pictures[-copies:]).mean() > 0.99
    assert len(set(pictures[copies:].tolist())) == size - copies


def test_trashnet_has_three_conflicts_and_no_chains():
    data = load(shared("trashnet"))
    assert [len(conflict) for conflict in data.conflicts] == [2, 2, 2]
    assert 20 <= 2527 - len(set(relate([data.provenance])[0].tolist())) <= 40
