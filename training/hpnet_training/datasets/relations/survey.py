"""The images of a data set, and how they are related to each other and to a bundle's."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Provenance
from hpnet.errors import DatasetError
from hpnet_training.datasets.contents.fingerprints import SCENE
from hpnet_training.datasets.contents.scan import UNSPLIT, Scan, scan
from hpnet_training.datasets.notes import about_files
from hpnet_training.datasets.relations.duplicates import (
    Ids,
    firsts,
    join,
    look_alikes,
    scenes_of,
    settle,
)
from hpnet_training.datasets.relations.grain import copies_in_scenes, of_odd_size
from hpnet_training.datasets.relations.groups import find_groups
from hpnet_training.datasets.relations.scenes import in_scenes
from hpnet_training.datasets.samples import Listing, Sample
from hpnet_training.datasets.sources import FORMS, list_images
from hpnet_training.datasets.splits import draws


@dataclass(frozen=True)
class Survey:
    """Row i of every array describes `found.samples[i]`."""

    found: Scan
    pictures: Ids
    families: Ids
    earlier: NDArray[np.uint8]
    """The split in which the bundle saw the image's family, or UNSPLIT."""
    derived: NDArray[np.bool_]

    def one_each(self, rows: Ids) -> Ids:
        """One of `rows` for each family, picked by chance so that its hardness plays no part.

        A picture's oldest file stands for it, and an original goes before what was made from it.
        """
        rows = rows[firsts(self.pictures[rows], self.derived[rows], self.found.ages[rows])]
        chance = draws(self.found.identity.digests[rows], -1)
        return np.sort(rows[firsts(self.families[rows], self.derived[rows], chance)])


def fair_listing(path: Path, known: Collection[str] = ()) -> Listing:
    if (listing := list_images(path, known)).biased:
        raise DatasetError(
            f"{path} lists images that a server rejected. They are no fair sample of its traffic, "
            "so figures from them would mislead. Train on them with --reviewed, and calibrate or "
            "evaluate on the export's audits folder."
        )
    return listing


def survey(path: Path, listing: Listing, seen: Provenance | None, group_by: str | None) -> Survey:
    """What is skipped or worth a note is added to `listing`."""
    found = scan(listing.entries)
    listing.skipped += found.skipped
    if not found.samples:
        causes = [*listing.notes, *about_files(listing.skipped[:3], [])]
        advice = "A path in a CSV starts from the CSV's folder." if path.is_file() else FORMS
        raise DatasetError(" ".join([f"{path} has no labelled image to read.", *causes, advice]))
    size = len(found.samples)
    grouped = seen is not None and 2 * np.count_nonzero(seen.groups) > len(seen.groups)
    groups = find_groups(found, group_by, expected=bool(grouped))
    listing.notes += groups.notes

    own = replace(found.identity, groups=groups.keys)
    rows = Provenance.of([own] if seen is None else [own, seen])
    alike = look_alikes(rows)
    scene = in_scenes(rows, alike, [sample.label for sample in found.samples])
    rows.fingerprints[scene, SCENE] = 1
    if frames := int(scene[:size].sum()):
        listing.notes.append(
            f"{frames:,} of the images look much like others, as from a fixed camera. Each counts "
            "on its own. If several show one object, give them one group."
        )
    scenes = scenes_of(rows, alike)[:size]
    copies = copies_in_scenes(found, scenes, of_odd_size(found, scenes))
    pictures, families = (join(ids, *copies) for ids in settle(rows, alike))

    earlier = np.full(len(families), UNSPLIT, np.uint8)
    # The least split wins: once trained on, always trained on.
    np.minimum.at(earlier, families[size:], rows.splits[size:])
    return Survey(
        replace(found, identity=rows[:size]),
        pictures[:size],
        families[:size],
        earlier[families[:size]],
        groups.derived,
    )


def conflicts_in(samples: list[Sample], pictures: Ids) -> list[tuple[Sample, ...]]:
    """The pictures that have several labels."""
    copies = defaultdict(list)
    for row in np.flatnonzero(np.bincount(pictures)[pictures] > 1):
        copies[pictures[row]].append(samples[row])
    return [tuple(same) for same in copies.values() if len({s.label for s in same}) > 1]
