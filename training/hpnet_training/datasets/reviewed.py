"""Adding reviewed images to the training images of a data set that is already split.

Review sees the hard images. If one could draw its copy out of calibration, the easy ones would stay
and the certificate would promise too much. So the splits are settled first, and never change here.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Provenance, Split
from hpnet_training.datasets.contents.scan import Scan, scan
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.relations.duplicates import (
    Ids,
    join,
    join_equal,
    look_alikes,
    scenes_of,
    settle,
    touching,
)
from hpnet_training.datasets.relations.grain import copies_in_scenes, of_odd_size
from hpnet_training.datasets.relations.groups import find_groups
from hpnet_training.datasets.relations.survey import Survey
from hpnet_training.datasets.samples import Listing
from hpnet_training.datasets.sources import list_images


class WithReviewed(NamedTuple):
    found: Scan
    """The data set's images, and then the reviewed ones."""
    pictures: Ids
    usable: Ids
    """The reviewed rows that may train."""


def add_reviewed(
    own: Survey,
    splits: NDArray[np.uint8],
    folders: Sequence[Path],
    previous: Provenance | None,
    group_by: str | None,
    listing: Listing,
) -> WithReviewed:
    """What is skipped or worth a note is added to `listing`."""
    known = {sample.label for sample in own.found.samples}
    extra = _read(folders, known, listing) if folders else None
    if extra is None or not extra.samples:
        return WithReviewed(own.found, own.pictures, np.zeros(0, np.intp))
    size, found = len(splits), own.found + extra
    # A column or a name may tie a reviewed image to the data set's, so groups are sought in both.
    keys = find_groups(found, group_by).keys
    groups = np.concatenate([own.found.identity.groups, keys[size:]])
    found = replace(found, identity=replace(found.identity, groups=groups))

    placed = replace(found.identity, splits=np.concatenate([splits, extra.identity.splits]))
    rows = Provenance.of([placed] if previous is None else [placed, previous])
    alike = look_alikes(rows)
    scenes = scenes_of(rows, alike)[: len(keys)]
    suspects = np.pad(
        of_odd_size(own.found, scenes[:size]), (0, len(keys) - size), constant_values=True
    )
    copies = copies_in_scenes(found, scenes, suspects)
    pictures, families = (join(ids, *copies) for ids in settle(rows, alike))
    families = join_equal(families, np.pad(keys, (0, len(families) - len(keys))))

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
    return WithReviewed(found, pictures[: len(keys)], usable)


def _read(folders: Sequence[Path], known: set[str], listing: Listing) -> Scan:
    entries = []
    for folder in folders:
        extra = list_images(folder, known)
        if not extra.entries:
            extra.notes.append(f"--reviewed {folder} has no labelled image to train on.")
        entries += [entry._replace(split=Split.TRAIN) for entry in extra.entries]
        listing.skipped += extra.skipped
        listing.notes += extra.notes
    found = scan(entries)
    listing.skipped += found.skipped
    return found
