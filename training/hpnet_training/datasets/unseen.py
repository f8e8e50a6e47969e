"""The part of a data set that a bundle has not been trained on."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from hpnet.bundle.files import Bundle
from hpnet.bundle.provenance import Provenance, Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.contents.scan import select
from hpnet_training.datasets.notes import about_files, about_repeats, count, some
from hpnet_training.datasets.relations.duplicates import touching
from hpnet_training.datasets.relations.survey import conflicts_in, survey
from hpnet_training.datasets.samples import Sample, Skipped
from hpnet_training.datasets.sources import fair_listing
from hpnet_training.progress import say

Purpose = Literal["calibrate", "extend", "evaluate"]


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


def unseen_by(
    bundles: Sequence[Bundle], path: Path, purpose: Purpose, group_by: str | None
) -> HeldOut:
    """What none of the bundles was trained on. Its notes are told to the user."""
    seen = Provenance.of([bundle.provenance for bundle in bundles])
    known = [name for bundle in bundles for name in bundle.manifest.names]
    held = held_out(path, seen, purpose, group_by=group_by, known=known)
    held.notes.extend(_about_unknown_labels(held.samples, known))
    for note in held.notes:
        say(note)
    return held


def held_out(
    path: Path,
    seen: Provenance,
    purpose: Purpose,
    *,
    group_by: str | None = None,
    known: Collection[str] = (),
) -> HeldOut:
    """The images on which a bundle that has `seen` others can fairly be calibrated or evaluated.

    To `extend` is to calibrate on these beside the bundle's own calibration images. `known` are
    the names of its classes, which tell a class's folder from a folder of classes.
    """
    listing, evaluating = fair_listing(path, known), purpose == "evaluate"
    if evaluating:
        listing.entries = [e for e in listing.entries if e.split == Split.TEST] or listing.entries
    images = survey(path, listing, seen, group_by)
    found, calibrated = images.found, images.earlier == Split.CALIBRATION
    trained = np.isin(images.earlier, [Split.TRAIN, Split.VALIDATION])
    testing = touching(images.families, found.identity.splits == Split.TEST)
    reasons = {
        "that the bundle was trained on, duplicates and group mates included": trained,
        "of the test split, which never calibrates": testing & (not evaluating),
        "that the bundle is calibrated on already, duplicates and group mates included": (
            calibrated & (purpose == "extend")
        ),
    }
    left_out, free = [], np.ones(len(trained), bool)
    for reason, barred in reasons.items():
        if number := int((free & barred).sum()):
            left_out.append(f"Left out {count(number, 'image')} {reason}.")
        free &= ~barred
    candidates = np.flatnonzero(free)
    if not len(candidates):
        raise DatasetError(
            f"No image of {path} is left to {'evaluate' if evaluating else 'calibrate'} on. "
            f"{' '.join(left_out)} Give labelled images that the bundle has not seen."
        )

    rows = candidates if evaluating else images.one_each(candidates)
    conflicts = conflicts_in(found.samples, images.pictures)
    return HeldOut(
        samples=found.pick(rows),
        trained_on=int(trained.sum()),
        calibrated_on=int(calibrated[rows].sum()),
        skipped=listing.skipped,
        conflicts=conflicts,
        notes=[
            *listing.notes,
            *about_files(listing.skipped, conflicts),
            *left_out,
            *about_repeats(len(candidates) - len(rows)),
        ],
        provenance=select(found.identity, rows, Split.TEST if evaluating else Split.CALIBRATION),
    )


def _about_unknown_labels(samples: Sequence[Sample], known: Sequence[str]) -> Iterator[str]:
    sizes = Counter(sample.label for sample in samples)
    unknown = sorted(sizes.keys() - known)
    if len(unknown) == len(sizes):
        raise DatasetError(
            f"None of the data's labels, such as {unknown[0]!r}, is a class of the bundle, such as "
            f"{known[0]!r}. Labels match by name."
        )
    if unknown:
        yield (
            f"{sum(sizes[label] for label in unknown):,} images have a label that the bundle "
            f"lacks, and count as errors if accepted: {some(unknown)}."
        )
