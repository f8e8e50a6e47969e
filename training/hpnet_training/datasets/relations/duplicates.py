"""Finding the images that show one picture: copies, turned copies and the frames of a burst."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hpnet.bundle.provenance import Provenance
from hpnet_training.datasets.contents import fingerprints
from hpnet_training.datasets.contents.fingerprints import COLOUR, DETAIL, SCENE, SHAPE, Prints

# Small things on one plain background have much the same signs, and busy pictures do not. So the
# flips allowed rise with the percentage of the picture that has detail, and colour stops counting.
_PLAIN, _BUSY = 15, 50
_PLAIN_FLIPS, _BUSY_FLIPS = 26, 42
_MAX_TINT_GAP = 24
_ORDERS, _NEIGHBOURS = 48, 16
# Seven more ways to match would be seven more chances of a false match, so these must be close.
_TURNED_FLIPS = 16
_TURNED_ORDERS, _TURNED_NEIGHBOURS = 6, 4

Ids = NDArray[np.intp]
"""A number for each row, from 0 up with none skipped, or a list of rows."""


def relate(parts: Sequence[Provenance]) -> tuple[Ids, Ids]:
    """Number the pictures and the families among the rows of all `parts`, laid end to end.

    A family is what must stay in one split: pictures joined by their groups.
    """
    rows = Provenance.of(parts)
    return settle(rows, look_alikes(rows))


def look_alikes(rows: Provenance) -> Ids:
    """One number for all the rows that a chain of similar fingerprints connects."""
    ids = np.unique(rows.digests, return_inverse=True)[1]
    known = np.flatnonzero(rows.fingerprints.any(axis=1))
    if len(known) < 2:
        return ids
    prints = rows.fingerprints[known]
    for pairs in _similar(prints, _BUSY_FLIPS, _ORDERS, _NEIGHBOURS):
        ids = join(ids, *known[pairs])
    for other in fingerprints.turned(prints):
        both = np.concatenate([prints, other])
        for pairs in _similar(both, _TURNED_FLIPS, _TURNED_ORDERS, _TURNED_NEIGHBOURS):
            ids = join(ids, *known[pairs % len(known)])
    return ids


def scenes_of(rows: Provenance, alike: Ids) -> Ids:
    """The number of each row's look-alikes if one of them is marked as a scene's, or else -1."""
    return np.where(touching(alike, rows.fingerprints[:, SCENE] == 1), alike, -1)


def settle(rows: Provenance, alike: Ids) -> tuple[Ids, Ids]:
    """Pictures and families. Among the look-alikes of a scene, only equal files are one picture."""
    files = np.unique(rows.digests, return_inverse=True)[1]
    apart = np.where(scenes_of(rows, alike) >= 0, len(alike) + files, alike)
    pictures = np.unique(apart, return_inverse=True)[1]
    return pictures, join_equal(pictures, rows.groups)


def join_equal(ids: Ids, keys: NDArray[np.uint64]) -> Ids:
    """Give one id to the rows that have the same key, unless it is zero."""
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.flatnonzero(keys)
    return join(ids, rows, first[same[rows]])


def firsts(ids: NDArray[Any], *keys: NDArray[Any]) -> Ids:
    """For each id in turn, the row with the least keys; the earlier row on a tie."""
    order = np.lexsort(keys[::-1])
    return order[np.unique(ids[order], return_index=True)[1]]


def touching(ids: Ids, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that share their id with a marked row."""
    return np.isin(ids, ids[marked])


def _similar(prints: Prints, most: int, orders: int, neighbours: int) -> Iterator[Ids]:
    """Sort by a few bytes of the fingerprint and compare neighbours, in many different orders.

    Similar fingerprints agree on the leading bytes of some order, and so lie side by side in it.
    That takes n log n steps, even if thousands of frames are alike. Each order gives its pairs.
    """
    shapes = fingerprints.words(prints)
    # The first half holds the lowest frequencies, which a shift or a resize flips least.
    half = SHAPE.stop // 2
    for turn in range(orders):
        start, step = turn % half, (1, 5, 7, 11)[turn // half]
        leading = prints[:, (start + step * np.arange(8)) % half]
        order = np.argsort(np.ascontiguousarray(leading).view(">u8").ravel().astype(np.uint64))
        ordered = shapes.take(order, axis=1)
        pairs = []
        for gap in range(1, neighbours + 1):
            apart = fingerprints.flips(ordered[:, gap:], ordered[:, :-gap])
            near = np.flatnonzero(apart <= most)
            a, b = order[near], order[near + gap]
            pairs.append(np.stack([a, b])[:, _alike(apart[near], prints[a], prints[b])])
        yield np.hstack(pairs)


def _alike(apart: NDArray[np.uint8], a: Prints, b: Prints) -> NDArray[np.bool_]:
    """Exposure varies in a burst, but tint doesn't."""
    detail = np.minimum(a[:, DETAIL], b[:, DETAIL])
    tint_gap = np.ptp(a[:, COLOUR].astype(np.int16) - b[:, COLOUR], axis=1)
    allowed = np.interp(detail, [_PLAIN, _BUSY], [_PLAIN_FLIPS, _BUSY_FLIPS])
    return np.asarray((apart <= allowed) & ((detail >= _BUSY) | (tint_gap <= _MAX_TINT_GAP)))


def join(ids: Ids, a: Ids, b: Ids) -> Ids:
    """Give rows a[i] and b[i] one id."""
    if (ids[a] == ids[b]).all():
        return ids
    size = int(ids.max()) + 1
    links = coo_array((np.ones(len(a), bool), (ids[a], ids[b])), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)[ids]
