"""A data set split for training, and the part of one that a bundle has not been trained on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hpnet.errors import DatasetError
from hpnet.provenance import Provenance, Split
from hpnet_training.datasets.duplicates import Ids, fixed_scenes, relate, touching
from hpnet_training.datasets.notes import (
    about_calibration,
    about_classes,
    about_files,
    count,
    some,
)
from hpnet_training.datasets.samples import Listing, Sample, Skipped
from hpnet_training.datasets.scan import UNSPLIT, Scan, scan, select
from hpnet_training.datasets.sources import FORMS, list_images
from hpnet_training.datasets.splits import assign, calibration_wanted, one_each, usable


@dataclass(frozen=True, kw_only=True)
class Dataset:
    classes: tuple[str, ...]
    """Sorted. A class that only the user's val/ or test/ shows is among them."""
    train: list[Sample]
    reviewed: NDArray[np.bool_]
    """Which of `train` came from review. They are a biased sample, so they never validate."""
    validation: list[Sample]
    calibration: list[Sample]
    test: list[Sample]
    skipped: list[Skipped]
    conflicts: list[tuple[Sample, ...]]
    """Each is one picture under several labels."""
    notes: list[str]
    """Sentences to print before training."""
    width: int
    height: int
    """The median upright size of the training images, in pixels."""
    levels: tuple[float, float] | None
    """The range that a sensor's deep images use, or None if there is none to learn."""
    grey: bool
    provenance: Provenance
    """The four splits in order, then the duplicates that were left out, under their family's."""

    @property
    def side(self) -> int:
        return min(self.width, self.height)

    @property
    def longest(self) -> int:
        return max(self.width, self.height)


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    samples: list[Sample]
    trained_on: int
    """Left out: the bundle's training and validation images, their duplicates and group mates."""
    calibrated_on: int
    """Those of `samples` that the bundle was calibrated on."""
    skipped: list[Skipped]
    conflicts: list[tuple[Sample, ...]]
    notes: list[str]
    provenance: Provenance
    """Of `samples`."""


def load(
    path: Path,
    *,
    seed: int = 0,
    target_error: float | None = None,
    previous: Provenance | None = None,
    reviewed: Sequence[Path] = (),
    learn_classes: bool = True,
    group_by: str | None = None,
) -> Dataset:
    """Read and split a data set. `previous` pins earlier splits; `reviewed` images only train.

    Without `learn_classes` a classifier knows them already, so no class needs a training image.
    """
    listing = _fair(path)
    own = len(listing.entries)
    for folder in reviewed:
        extra = list_images(folder)
        if not extra.entries:
            extra.notes.append(f"--reviewed {folder} has no labelled image to train on.")
        listing.entries += [entry._replace(split=Split.TRAIN) for entry in extra.entries]
        listing.skipped += extra.skipped
        listing.notes += extra.notes
    found = _scan(path, listing)
    given = found.identity.splits
    pictures, families, earlier = _relate(found, previous, listing.notes)
    splits = assign(
        found, families, found.entries >= own, earlier, seed, target_error, learn_classes
    )

    kept = usable(given, splits, families)
    rows = [np.flatnonzero(kept & (splits == split)) for split in Split]
    candidates = rows[Split.CALIBRATION]
    rows[Split.CALIBRATION] = one_each(found, pictures, families, candidates)
    train, validation, calibration, test = (_samples(found, index) for index in rows)
    classes = tuple(sorted({sample.label for sample in found.samples}))
    _check_trainable(path, classes, train, listing)

    conflicts = _conflicts(found, pictures)
    named = {"training": train, "validation": validation, "calibration": calibration, "test": test}
    wanted = calibration_wanted(target_error)
    remedy = (
        "Add images to the val split, or merge it into train so that a larger share is drawn."
        if (given == Split.CALIBRATION).any()
        else f"A data set of {round(2.5 * wanted):,} distinct images gives that many."
    )
    notes = [
        *listing.notes,
        *about_files(listing.skipped, conflicts),
        *_about_overlaps(found, kept, splits),
        *_about_repeats(len(candidates) - len(calibration)),
        *_about_largest_family(found, families),
        *(about_classes(classes, found.samples, named) if learn_classes else ()),
        *about_calibration(len(calibration), target_error, wanted, remedy),
    ]
    used = np.concatenate(rows)
    order = np.concatenate([used, np.setdiff1d(np.arange(len(splits)), used)])
    width, height = np.median(found.sizes[rows[Split.TRAIN]], axis=0)
    return Dataset(
        classes=classes,
        train=train,
        reviewed=found.entries[rows[Split.TRAIN]] >= own,
        validation=validation,
        calibration=calibration,
        test=test,
        skipped=listing.skipped,
        conflicts=conflicts,
        notes=notes,
        width=int(width),
        height=int(height),
        levels=None,
        grey=bool(found.grey[given != Split.TEST].all()),
        provenance=select(found.identity, order, splits[order]),
    )


def held_out(
    path: Path,
    seen: Provenance,
    purpose: Literal["calibrate", "evaluate"],
    *,
    group_by: str | None = None,
    levels: tuple[float, float] | None = None,
) -> HeldOut:
    """The images on which a bundle that has `seen` others can fairly be calibrated or evaluated."""
    listing = _fair(path)
    if purpose == "evaluate":
        listing.entries = [e for e in listing.entries if e.split == Split.TEST] or listing.entries
    found = _scan(path, listing)
    pictures, families, earlier = _relate(found, seen, listing.notes)
    trained = np.isin(earlier, [Split.TRAIN, Split.VALIDATION])
    testing = np.zeros_like(trained)
    if purpose == "calibrate":
        testing = touching(families, found.identity.splits == Split.TEST)
    candidates = np.flatnonzero(~trained & ~testing)
    rows = one_each(found, pictures, families, candidates) if purpose == "calibrate" else candidates

    left_out = []
    if trained_on := int(trained.sum()):
        left_out.append(
            f"Left out {count(trained_on, 'image')} that the bundle was trained on, duplicates "
            "and group mates included."
        )
    if tests := int((testing & ~trained).sum()):
        left_out.append(f"Left out {count(tests, 'test image')}: the test split never calibrates.")
    if not len(rows):
        raise DatasetError(
            f"No image of {path} is left to {purpose} on. {' '.join(left_out)} Give labelled "
            "images that the bundle has not seen."
        )
    conflicts = _conflicts(found, pictures)
    split = Split.CALIBRATION if purpose == "calibrate" else Split.TEST
    return HeldOut(
        samples=_samples(found, rows),
        trained_on=trained_on,
        calibrated_on=int((earlier[rows] == Split.CALIBRATION).sum()),
        skipped=listing.skipped,
        conflicts=conflicts,
        notes=[
            *listing.notes,
            *about_files(listing.skipped, conflicts),
            *left_out,
            *_about_repeats(len(candidates) - len(rows)),
        ],
        provenance=select(found.identity, rows, split),
    )


def _fair(path: Path) -> Listing:
    if (listing := list_images(path)).biased:
        raise DatasetError(
            f"{path} lists images that a server rejected. They are no fair sample of its traffic, "
            "so figures from them would mislead. Train on them with --reviewed, and calibrate or "
            "evaluate on the export's audits folder."
        )
    return listing


def _scan(path: Path, listing: Listing) -> Scan:
    found = scan(listing.entries)
    listing.skipped += found.skipped
    if not found.samples:
        causes = [*listing.notes, *about_files(listing.skipped[:3], [])]
        advice = "A path in a CSV starts from the CSV's folder." if path.is_file() else FORMS
        raise DatasetError(" ".join([f"{path} has no labelled image to read.", *causes, advice]))
    return found


def _relate(
    found: Scan, seen: Provenance | None, notes: list[str]
) -> tuple[Ids, Ids, NDArray[np.uint8]]:
    """Each image's picture and family, and the split in which that family was seen, if it was."""
    size = len(found.samples)
    parts = [found.identity] if seen is None else [found.identity, seen]
    pictures, families = relate(parts)
    labels = [sample.label for sample in found.samples]
    if len(scenes := fixed_scenes(pictures[:size], found.identity.digests, labels)):
        # The provenance loses them too, or every later image from that camera would count as seen.
        found.identity.fingerprints[scenes] = 0
        pictures, families = relate(parts)
        notes.append(
            f"{len(scenes):,} images look alike across classes, as from a fixed camera, so only "
            "identical files among them count as duplicates. If several show one object, give "
            "them one group in a CSV."
        )
    earlier = np.full(len(families), UNSPLIT, np.uint8)
    if seen is not None:  # the least split wins: once trained on, always trained on
        np.minimum.at(earlier, families[size:], seen.splits)
    return pictures[:size], families[:size], earlier[families[:size]]


def _samples(found: Scan, rows: Ids) -> list[Sample]:
    return [found.samples[row] for row in rows.tolist()]


def _conflicts(found: Scan, pictures: Ids) -> list[tuple[Sample, ...]]:
    copies = defaultdict(list)
    for row in np.flatnonzero(np.bincount(pictures)[pictures] > 1):
        copies[pictures[row]].append(found.samples[row])
    return [tuple(same) for same in copies.values() if len({s.label for s in same}) > 1]


def _check_trainable(
    path: Path, classes: Sequence[str], train: list[Sample], listing: Listing
) -> None:
    if len(classes) < 2:
        problem = f"{path} has one class, {classes[0]!r}, and training needs at least two. {FORMS}"
    elif len(trainable := {sample.label for sample in train}) < 2:
        problem = (
            f"{path} has training images of {count(len(trainable), 'class')}, and training needs "
            "at least two. Images in val and test, their duplicates and their group mates never "
            "train: add others to train."
        )
    else:
        return
    raise DatasetError(" ".join([problem, *listing.notes, *about_files(listing.skipped[:3], [])]))


def _about_overlaps(found: Scan, kept: NDArray[np.bool_], splits: NDArray[np.uint8]) -> list[str]:
    rivals = {Split.TRAIN: "a reviewed", Split.CALIBRATION: "a val", Split.TEST: "a test"}
    return [
        f"Left out {count(len(names), 'image')} that {rival} image duplicates or shares a group "
        f"with: {some(names)}."
        for split, rival in rivals.items()
        if (names := [s.name for s in _samples(found, np.flatnonzero(~kept & (splits == split)))])
    ]


def _about_largest_family(found: Scan, families: Ids) -> list[str]:
    names = [
        s.name for s in _samples(found, np.flatnonzero(families == np.bincount(families).argmax()))
    ]
    if len(names) < max(20, len(families) / 10):
        return []
    return [
        f"{len(names):,} of the {len(families):,} images look alike or share a group, so they stay "
        f"in one split and count as one: {some(names)}."
    ]


def _about_repeats(repeats: int) -> list[str]:
    left_out = count(repeats, "image")
    note = f"Duplicates and groups count once in calibration, which leaves out {left_out}."
    return [note] if repeats else []
