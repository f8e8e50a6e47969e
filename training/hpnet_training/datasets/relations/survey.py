"""The images of a data set, and how they are related to each other and to a bundle's."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Provenance
from hpnet.errors import DatasetError
from hpnet_training.datasets.contents.fingerprints import SCENE
from hpnet_training.datasets.contents.scan import UNSPLIT, Scan, scan
from hpnet_training.datasets.notes import FORMS, about_files
from hpnet_training.datasets.relations.duplicates import Ids, firsts, look_alikes
from hpnet_training.datasets.relations.grain import settle_with_copies
from hpnet_training.datasets.relations.groups import find_groups
from hpnet_training.datasets.relations.scenes import in_scenes
from hpnet_training.datasets.samples import Listing, Sample


@dataclass(frozen=True)
class Survey:
    """Row i of every array describes `found.samples[i]`."""

    found: Scan
    pictures: Ids
    families: Ids
    earlier: NDArray[np.uint8]
    """The split in which the bundle saw the image's family, or UNSPLIT."""
    derived: NDArray[np.bool_]
    """The files whose names say that they were made from another."""

    def one_each(self, rows: Ids) -> Ids:
        """One of `rows` for each family, picked by chance so that its hardness plays no part.

        A picture's oldest file stands for it, and an original goes before what was made from it.
        """
        rows = rows[firsts(self.pictures[rows], self.derived[rows], self.found.ages[rows])]
        chance = draws(self.found.identity.digests[rows], -1)
        return np.sort(rows[firsts(self.families[rows], self.derived[rows], chance)])


def survey(path: Path, listing: Listing, seen: Provenance | None, group_by: str | None) -> Survey:
    """What is skipped or worth a note is added to `listing`."""
    found = scan(listing)
    if not found.samples:
        causes = [*listing.notes, *about_files(listing.skipped[:3], [])]
        advice = "A path in a CSV starts from the CSV's folder." if path.is_file() else FORMS
        raise DatasetError(" ".join([f"{path} has no labelled image to read.", *causes, advice]))
    size = len(found.samples)
    grouped = seen is not None and 2 * np.count_nonzero(seen.groups) > len(seen.groups)
    groups, derived, notes = find_groups(found, group_by, expected=bool(grouped))
    listing.notes += notes

    own = replace(found.identity, groups=groups)
    rows = Provenance.of([own] if seen is None else [own, seen])
    alike = look_alikes(rows)
    scene = in_scenes(rows, alike, [sample.label for sample in found.samples])
    rows.fingerprints[scene, SCENE] = 1
    if frames := int(scene[:size].sum()):
        listing.notes.append(
            f"{frames:,} of the images look much like others, as from a fixed camera. Each counts "
            "on its own. If several show one object, give them one group."
        )
    pictures, families = settle_with_copies(found, rows, alike, size)

    earlier = np.full(len(families), UNSPLIT, np.uint8)
    # The least split wins: once trained on, always trained on.
    np.minimum.at(earlier, families[size:], rows.splits[size:])
    found, families = replace(found, identity=rows[:size]), families[:size]
    return Survey(found, pictures[:size], families, earlier[families], derived)


def conflicts_in(samples: list[Sample], pictures: Ids) -> list[tuple[Sample, ...]]:
    """The pictures that have several labels."""
    copies = defaultdict(list)
    for row in np.flatnonzero(np.bincount(pictures)[pictures] > 1):
        copies[pictures[row]].append(samples[row])
    return [tuple(same) for same in copies.values() if len({s.label for s in same}) > 1]


def draws(keys: NDArray[np.uint64], seed: int) -> NDArray[np.float64]:
    """Uniform numbers that depend only on each key and the seed, by SplitMix64's mixing step."""
    mixed = keys ^ np.frombuffer(hashlib.sha256(b"%d" % seed).digest()[:8], "<u8")
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53, np.float64)
