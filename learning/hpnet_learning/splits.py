"""From the queue's labels to a data set. What an image shows has no say in its use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from hpnet.bundle.provenance import Split
from hpnet.errors import ImageError
from hpnet_service.audits.draws import Labelled, Labels
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import images
from hpnet_training.datasets import Dataset
from hpnet_training.datasets.contents.levels import learn_levels
from hpnet_training.datasets.contents.scan import select
from hpnet_training.datasets.relations.survey import survey
from hpnet_training.datasets.samples import Entry, Listing
from hpnet_training.datasets.sources import list_images

_VALIDATING = 3
"""One fair image in this many is held out, where a network trains and can't be cross-validated."""
_TYPICAL = 32
"""Only the first images set the networks' input. If it changed, no cached feature would fit."""


@dataclass(frozen=True)
class Stored:
    """The queue's images, by digest."""

    database: Database

    def read(self, name: str) -> bytes:
        with self.database.read() as connection:
            data = connection.scalar(sa.select(images.c.data).where(images.c.digest == name))
        if data is None:
            raise ImageError("An image was erased during the round.")
        return bytes(data)

    def age(self, name: str) -> int:
        return 0


def split(database: Database, labels: Labels, classes: Sequence[str], data: Path | None) -> Dataset:
    """Duplicates follow the first of their family, and draws come first.

    So no other image can take a draw out of calibration, and none that resembles one is learnt.
    """
    origin = Stored(database)

    def entry(image: Labelled, fair: bool) -> Entry:
        role = Split.CALIBRATION if image.calibrates else Split.VALIDATION
        return Entry(origin, image.digest, image.among(classes), role if fair else Split.TRAIN)

    entries = [entry(image, True) for image in labels.drawn]
    if data:
        given = list_images(data, classes)
        role = Split.TRAIN if given.biased or labels.after else Split.VALIDATION
        entries += [e._replace(split=role) for e in given.entries if e.split != Split.TEST]
    entries += [entry(image, False) for image in labels.others]
    surveyed = survey(Path("The queue"), Listing(entries), None, "none")
    found, roles = surveyed.found, surveyed.found.identity.splits

    _, firsts, families = np.unique(surveyed.families, return_index=True, return_inverse=True)
    first, fair = firsts[families], roles != Split.TRAIN
    calibrating = roles[first] == Split.CALIBRATION
    validating = fair[first] & (found.identity.digests[first] % _VALIDATING == 0)
    learnt = ~calibrating & np.isin([sample.label for sample in found.samples], classes)
    rows = [
        np.flatnonzero(learnt & ~validating),
        np.flatnonzero(learnt & validating & fair),
        np.flatnonzero(calibrating & (first == np.arange(len(first)))),
    ]
    splits = np.repeat(np.array(list(Split)[:3], np.uint8), list(map(len, rows)))
    width, height = np.median(found.sizes[:_TYPICAL], axis=0)
    return Dataset(
        classes=tuple(sorted(classes)),
        train=found.pick(rows[Split.TRAIN]),
        reviewed=~fair[rows[Split.TRAIN]],
        validation=found.pick(rows[Split.VALIDATION]),
        calibration=found.pick(rows[Split.CALIBRATION]),
        test=[],
        skipped=[],
        conflicts=[],
        notes=[],
        width=int(width),
        height=int(height),
        levels=learn_levels(found.ranges[~calibrating]),
        grey=bool(found.grey.all()),
        provenance=select(found.identity, np.concatenate(rows), splits),
    )
