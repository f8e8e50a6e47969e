"""Adding reviewed images to the training images of a data set that is already split.

Review sees the hard images. If one could draw its copy out of calibration, the easy ones would stay
and the certificate would promise too much. So the splits are settled first, and never change here.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Provenance, Split
from hpnet_training.datasets.contents.scan import Scan, scan
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.relations.duplicates import Ids, join_equal, look_alikes, touching
from hpnet_training.datasets.relations.grain import settle_with_copies
from hpnet_training.datasets.relations.groups import find_groups
from hpnet_training.datasets.relations.survey import Survey
from hpnet_training.datasets.samples import Listing
from hpnet_training.datasets.sources import list_images


def add_reviewed(
    own: Survey,
    splits: NDArray[np.uint8],
    folders: Sequence[Path],
    previous: Provenance | None,
    group_by: str | None,
    listing: Listing,
) -> tuple[Scan, Ids, Ids]:
    """All images with the reviewed ones last, their pictures, and the rows that may train.

    What is skipped or worth a note is added to `listing`.
    """
    known = {sample.label for sample in own.found.samples}
    entries = []
    for folder in folders:
        listed = list_images(folder, known)
        if not listed.entries:
            listed.notes.append(f"--reviewed {folder} has no labelled image to train on.")
        entries += [entry._replace(split=Split.TRAIN) for entry in listed.entries]
        listing.skipped += listed.skipped
        listing.notes += listed.notes
    if not entries or not (extra := scan(replace(listing, entries=entries))).samples:
        return own.found, own.pictures, np.zeros(0, np.intp)
    size, found = len(splits), own.found + extra
    # A column or a name may tie a reviewed image to the data set's, so groups are sought in both.
    keys, _, _ = find_groups(found, group_by)
    groups = np.concatenate([own.found.identity.groups, keys[size:]])
    found = replace(found, identity=replace(found.identity, groups=groups))

    placed = replace(found.identity, splits=np.concatenate([splits, extra.identity.splits]))
    rows = Provenance.of([placed] if previous is None else [placed, previous])
    pictures, families = settle_with_copies(found, rows, look_alikes(rows), size)
    families = join_equal(families, keys)

    usable = np.arange(size, len(keys))
    for split in (Split.CALIBRATION, Split.TEST, Split.VALIDATION):
        related = touching(families, rows.splits == split)[usable]
        if names := [sample.name for sample in found.pick(usable[related])]:
            word = split.name.lower()
            listing.notes.append(
                f"Left out {count(len(names), 'reviewed image')} that a {word} image duplicates "
                f"or shares a group with, so that {word} stays a fair sample: {some(names)}."
            )
        usable = usable[~related]
    return found, pictures[: len(keys)], usable
