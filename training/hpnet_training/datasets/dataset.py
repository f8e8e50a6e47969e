"""A data set, split for training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Provenance, Split
from hpnet.errors import DatasetError
from hpnet.images.preprocess import Levels
from hpnet.policy.placeholders import PLACEHOLDERS
from hpnet.policy.promises import Promise
from hpnet_training.datasets.contents.levels import about_levels, learn_levels
from hpnet_training.datasets.contents.scan import select
from hpnet_training.datasets.notes import (
    FORMS,
    about_classes,
    about_files,
    about_repeats,
    count,
    some,
)
from hpnet_training.datasets.relations.survey import Survey, conflicts_in, survey
from hpnet_training.datasets.reviewed import add_reviewed
from hpnet_training.datasets.samples import Listing, Sample, Skipped
from hpnet_training.datasets.sources import fair_listing
from hpnet_training.datasets.splits import about_calibration, assign, usable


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
    levels: Levels | None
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


def load(
    path: Path,
    *,
    seed: int = 0,
    promises: Sequence[Promise] = (),
    previous: Provenance | None = None,
    reviewed: Sequence[Path] = (),
    learn_classes: bool = True,
    group_by: str | None = None,
) -> Dataset:
    """Read and split a data set. `previous` pins earlier splits; `reviewed` images only train.

    Without `learn_classes` a classifier knows them already, so no class needs a training image.
    """
    listing = fair_listing(path)
    own = survey(path, listing, previous, group_by)
    given = own.found.identity.splits
    splits = assign(own, seed, promises, learn_classes)
    kept = usable(given, splits, own.families)
    rows = [np.flatnonzero(kept & (splits == split)) for split in Split]
    candidates = rows[Split.CALIBRATION]
    rows[Split.CALIBRATION] = own.one_each(candidates)

    found, pictures, extra = add_reviewed(own, splits, reviewed, previous, group_by, listing)
    # An export may hold smaller copies, which say nothing of the camera's size and range.
    typical = rows[Split.TRAIN] if len(rows[Split.TRAIN]) else extra
    rows[Split.TRAIN] = np.concatenate([rows[Split.TRAIN], extra])
    classless = np.array([sample.label in PLACEHOLDERS for sample in found.samples])
    learnt = [rows[Split.TRAIN], rows[Split.VALIDATION]]
    rows[Split.TRAIN], rows[Split.VALIDATION] = (index[~classless[index]] for index in learnt)
    train, validation, calibration, test = map(found.pick, rows)
    labelled = [s for s in own.found.samples + found.pick(extra) if s.label not in PLACEHOLDERS]
    classes = tuple(sorted({sample.label for sample in labelled}))
    _check_trainable(path, classes, train, listing)

    conflicts = conflicts_in(found.samples, pictures)
    levels = learn_levels(found.ranges[typical])
    named = {"training": train, "validation": validation, "calibration": calibration, "test": test}
    notes = [
        *listing.notes,
        *about_files(listing.skipped, conflicts),
        *_about_overlaps(own, kept, splits),
        *_about_classless(int(classless[np.concatenate(learnt)].sum())),
        *about_repeats(len(candidates) - len(calibration)),
        *_about_largest_family(own),
        *about_levels(levels),
        *(about_classes(classes, labelled, named) if learn_classes else ()),
        *about_calibration(
            [each.label for each in calibration], promises, Split.CALIBRATION in given
        ),
    ]
    # Reviewed images that were left out stay off the record, where they could link two splits.
    used = np.concatenate(rows)
    order = np.concatenate([used, np.setdiff1d(np.arange(len(splits)), used)])
    splits = np.pad(splits, (0, len(found.samples) - len(splits)), constant_values=Split.TRAIN)
    width, height = np.median(found.sizes[typical], axis=0)
    return Dataset(
        classes=classes,
        train=train,
        reviewed=rows[Split.TRAIN] >= len(given),
        validation=validation,
        calibration=calibration,
        test=test,
        skipped=listing.skipped,
        conflicts=conflicts,
        notes=notes,
        width=int(width),
        height=int(height),
        levels=levels,
        grey=bool(found.grey[found.identity.splits != Split.TEST].all()),
        provenance=select(found.identity, order, splits[order]),
    )


def _check_trainable(
    path: Path, classes: Sequence[str], train: list[Sample], listing: Listing
) -> None:
    if len(classes) < 2:
        has = f"one class, {classes[0]!r}" if classes else "no class"
        problem = f"{path} has {has}, and training needs at least two. {FORMS}"
    elif len(trainable := {sample.label for sample in train}) < 2:
        problem = (
            f"{path} has training images of {count(len(trainable), 'class')}, and training needs "
            "at least two. Images in val and test, their duplicates and their group mates never "
            "train: add others to train."
        )
    else:
        return
    raise DatasetError(" ".join([problem, *listing.notes, *about_files(listing.skipped[:3], [])]))


def _about_overlaps(
    own: Survey, kept: NDArray[np.bool_], splits: NDArray[np.uint8]
) -> Iterator[str]:
    rivals = {Split.TRAIN: "a training", Split.CALIBRATION: "a val", Split.TEST: "a test"}
    for split, rival in rivals.items():
        if names := [s.name for s in own.found.pick(np.flatnonzero(~kept & (splits == split)))]:
            yield (
                f"Left out {count(len(names), 'image')} that {rival} image duplicates or shares a "
                f"group with: {some(names)}."
            )


def _about_classless(images: int) -> Iterator[str]:
    if images:
        yield (
            f"Left out of training {count(images, 'image')} labelled "
            f"{' or '.join(sorted(PLACEHOLDERS))}, which is no class to learn."
        )


def _about_largest_family(own: Survey) -> Iterator[str]:
    largest = np.flatnonzero(own.families == np.bincount(own.families).argmax())
    if len(largest) >= max(20, len(own.families) / 10):
        yield (
            f"{len(largest):,} of the {len(own.families):,} images look alike or share a group, so "
            f"they stay in one split and count as one: "
            f"{some([sample.name for sample in own.found.pick(largest)])}."
        )
