"""Telling the copies and bursts of one picture from different things that only look alike.

Parts under a fixed camera differ less than a photo and its resized copy do, so no limit on the
difference tells the two apart. The company that a set of look-alikes keeps does. A set that shows
different things is called a scene.
"""

from collections.abc import Sequence

import numpy as np

from hpnet.arrays import Bools
from hpnet.bundle.provenance import Provenance
from hpnet_training.datasets.contents.fingerprints import SCENE, SIZE, Prints, flips, words
from hpnet_training.datasets.relations.duplicates import Ids, firsts

_LONG, _VERY_LONG = 20, 100
"""Distinct files in a set. A shorter one is a burst, unless it lies among others like it."""
_NEAR = 66
"""Flips. Fewer than one in a thousand pairs of unrelated photos is this close."""
_COMPARED = 500
_CROWD = 4


def in_scenes(rows: Provenance, alike: Ids, labels: Sequence[str]) -> Bools:
    """Which rows belong to a scene. Those with `labels` come first, and a bundle's follow."""
    new = np.arange(len(alike)) < len(labels)
    sets = int(alike.max()) + 1
    files, new_files, old_files = (_distinct(rows, part) for part in (new | ~new, new, ~new))
    sizes, new_sizes, old_sizes = (
        np.bincount(alike[part], minlength=sets) for part in (files, new_files, old_files)
    )
    dissent = new_sizes - _most_with_one_label(alike[new_files], labels, new_files, sets)
    long = sizes >= _LONG

    # One wrong label in a burst is a conflict to report. More than that is how classes differ.
    scene = long & (dissent >= np.where(sizes >= _VERY_LONG, 1, 2))
    marked = np.bincount(alike[rows.fingerprints[:, SCENE] == 1], minlength=sets) > 0
    scene |= marked | _dominant(new_sizes) | _dominant(old_sizes)
    # Bundles of format 1 keep no fingerprint of a scene's frames, so new frames can't match them.
    lost = float((~rows.fingerprints[~new].any(axis=1)).mean()) if len(old_files) else 0.0
    if lost > 0.5:
        scene |= 5 * new_sizes >= len(new_files)
    if 2 * sizes[scene & long].sum() > sizes[long].sum():  # a camera that has seen no defect yet
        scene |= long

    # A picture and its resized copies differ in size, and one camera's frames don't.
    several = sizes > np.maximum(_pixel_sizes(rows.fingerprints, alike, sets), 1)
    crowded = _crowded(rows, alike, several & ~scene, scene)
    if scene.any() or lost > 0.1 or (crowded & (long | (dissent > 0))).sum() >= _CROWD:
        scene |= crowded
    # Where scenes are common and even short sets mix classes, the things come in near twins.
    common = lost > 0.1 or 10 * sizes[scene].sum() >= len(files)
    if common and (several & ~long & (marked | (dissent > 0))).sum() >= _CROWD:
        scene |= several
    return np.asarray((scene & (sizes > 1))[alike] & rows.fingerprints.any(axis=1))


def _distinct(rows: Provenance, among: Bools) -> Ids:
    index = np.flatnonzero(among)
    return index[np.unique(rows.digests[index], return_index=True)[1]]


def _most_with_one_label(alike: Ids, labels: Sequence[str], rows: Ids, sets: int) -> Ids:
    names, numbers = np.unique(np.array(labels, object)[rows], return_inverse=True)
    pairs, counts = np.unique(alike * len(names) + numbers, return_counts=True)
    most = np.zeros(sets, np.intp)
    np.maximum.at(most, pairs // len(names), counts)
    return most


def _dominant(sizes: Ids) -> Bools:
    """Sets too large a part of the data to be one of its pictures, whatever their labels."""
    long = sizes >= _LONG
    usual = 2 * sizes[long].sum() >= sizes.sum()
    return np.asarray((10 * sizes > sizes.sum()) & (long if usual else sizes >= _VERY_LONG))


def _pixel_sizes(prints: Prints, alike: Ids, sets: int) -> Ids:
    """How many different sizes the files of each set are known to have."""
    size = np.ascontiguousarray(prints[:, SIZE]).view(np.uint16).ravel()
    pairs = np.unique(np.stack([alike, size])[:, size != 0], axis=1)
    return np.bincount(pairs[0], minlength=sets)


def _crowded(rows: Provenance, alike: Ids, asked: Bools, scene: Bools) -> Bools:
    """The `asked` sets that lie near a scene, or near several other sets."""
    known = np.flatnonzero(rows.fingerprints.any(axis=1))
    members = known[asked[alike[known]]]
    shapes = words(rows.fingerprints[members])
    # The lowest digests are a random sample that changes little as the data set grows.
    others = known[firsts(alike[known], rows.digests[known])]
    frames = known[scene[alike[known]]]
    crowded = np.zeros_like(asked)
    for pool, enough in ((others, _CROWD), (frames, 1)):
        sample = pool[np.argsort(rows.digests[pool])[:_COMPARED]]
        near = np.zeros(len(members), np.intp)
        for row, shape in zip(sample, words(rows.fingerprints[sample]).T, strict=True):
            near += (flips(shapes, shape[:, None]) <= _NEAR) & (alike[members] != alike[row])
        crowded[alike[members[near >= enough]]] = True
    return crowded
