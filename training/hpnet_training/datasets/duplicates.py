"""Finding the images that show one picture: copies, resized copies and the frames of a burst."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hpnet.provenance import Provenance

THUMBNAIL = 128
FINGERPRINT_BYTES = 32

_SIDE = 64
_SHAPE_BYTES = 24
# Small things on one plain background have much the same signs, and busy pictures do not. So the
# flips allowed rise with the percentage of the picture that has detail, and colour stops counting.
_PLAIN, _BUSY = 15, 50
_PLAIN_FLIPS, _BUSY_FLIPS = 26, 42
_MAX_TINT_GAP = 24
_ORDERS = 48
_NEIGHBOURS = 16
_MANY = 10

_FREQUENCY = np.hypot(*np.indices((_SIDE, _SIDE))).ravel()
_LOWEST = np.argsort(_FREQUENCY, kind="stable")[1 : 1 + 8 * _SHAPE_BYTES]

Ids = NDArray[np.intp]


def fingerprint(picture: Image.Image) -> bytes:
    """The signs of the 192 lowest spatial frequencies, the centre's colour, the share of detail.

    Bundles store these, so a change here hides their training images' copies from `held_out`.
    """
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    light = np.asarray(small.convert("F"))
    waves = dctn(light, norm="ortho").ravel()[_LOWEST]
    if np.median(np.abs(waves)) < 0.5:  # a blank frame or a plain gradient: the signs are noise
        return bytes(FINGERPRINT_BYTES)
    quarter = _SIDE // 4
    centre = small.reduce(2 * quarter, (quarter, quarter, 3 * quarter, 3 * quarter))
    detail = round(100 * float((np.hypot(*np.gradient(light)) > 4).mean()))
    parts = np.packbits(waves > 0).tobytes() + centre.tobytes() + bytes([detail])
    return parts.ljust(FINGERPRINT_BYTES, b"\0")


def relate(parts: Sequence[Provenance]) -> tuple[Ids, Ids]:
    """Number the pictures and the families among the rows of all `parts`, laid end to end.

    A family is what must stay in one split: pictures joined by the user's groups.
    """
    digests = np.concatenate([part.digests for part in parts])
    groups = np.concatenate([part.groups for part in parts])
    prints = np.concatenate([part.fingerprints.reshape(-1, FINGERPRINT_BYTES) for part in parts])
    pictures = _join_similar(np.unique(digests, return_inverse=True)[1], prints)
    grouped = np.flatnonzero(groups)
    grouped = grouped[np.argsort(groups[grouped])]
    same = groups[grouped[1:]] == groups[grouped[:-1]]
    return pictures, _join(pictures, grouped[1:][same], grouped[:-1][same])


def firsts(ids: NDArray[Any], *keys: NDArray[Any]) -> Ids:
    """For each id in turn, the row with the least keys; the earlier row on a tie."""
    order = np.lexsort(keys[::-1])
    return order[np.unique(ids[order], return_index=True)[1]]


def touching(ids: Ids, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that share their id with a marked row."""
    return np.isin(ids, ids[marked])


def _join_similar(ids: Ids, prints: NDArray[np.uint8]) -> Ids:
    """Sort by a few bytes of the fingerprint and compare neighbours, in many different orders.

    Similar fingerprints agree on the leading bytes of some order, and so lie side by side in it.
    That takes n log n steps, even if thousands of frames are alike.
    """
    rows = np.flatnonzero(prints.any(axis=1))
    prints = prints[rows]
    words = np.ascontiguousarray(prints[:, :_SHAPE_BYTES]).view(np.uint64).T.copy()
    for turn in range(_ORDERS if len(rows) > 1 else 0):
        # The first half holds the lowest frequencies, which a shift or a resize flips least.
        half = _SHAPE_BYTES // 2
        start, step = turn % half, (1, 5, 7, 11)[turn // half]
        leading = prints[:, (start + step * np.arange(8)) % half]
        order = np.argsort(np.ascontiguousarray(leading).view(">u8").ravel().astype(np.uint64))
        ordered = words.take(order, axis=1)
        pairs = []
        for gap in range(1, _NEIGHBOURS + 1):
            flips = np.bitwise_count(ordered[:, gap:] ^ ordered[:, :-gap]).sum(0, dtype=np.uint8)
            near = np.flatnonzero(flips <= _BUSY_FLIPS)
            a, b = order[near], order[near + gap]
            alike = _alike(flips[near], prints[a, _SHAPE_BYTES:], prints[b, _SHAPE_BYTES:])
            pairs.append(rows[np.stack([a[alike], b[alike]])])
        ids = _join(ids, *np.hstack(pairs))
    return ids


def _alike(
    flips: NDArray[np.uint8], a: NDArray[np.uint8], b: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """`a` and `b` are red, green, blue and detail. Exposure varies in a burst, but tint doesn't."""
    detail = np.minimum(a[:, 3], b[:, 3])
    tint_gap = np.ptp(a[:, :3].astype(np.int16) - b[:, :3], axis=1)
    allowed = np.interp(detail, [_PLAIN, _BUSY], [_PLAIN_FLIPS, _BUSY_FLIPS])
    return np.asarray((flips <= allowed) & ((detail >= _BUSY) | (tint_gap <= _MAX_TINT_GAP)))


def fixed_scenes(pictures: Ids, digests: NDArray[np.uint64], labels: Sequence[str]) -> Ids:
    """The rows of each "picture" of which many distinct files have other labels than most.

    That is no burst but a fixed camera, where the classes differ in something small.
    """
    distinct = firsts(digests, digests)
    distinct = distinct[np.bincount(pictures[distinct])[pictures[distinct]] > _MANY]
    votes: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in distinct:
        votes[pictures[row]][labels[row]] += 1
    mixed = [
        picture for picture, vote in votes.items() if vote.total() - max(vote.values()) >= _MANY
    ]
    return np.flatnonzero(np.isin(pictures, mixed))


def _join(ids: Ids, a: Ids, b: Ids) -> Ids:
    """Give rows a[i] and b[i] one id. Ids stay 0, 1, 2 and so on."""
    if (ids[a] == ids[b]).all():
        return ids
    size = int(ids.max()) + 1
    links = coo_array((np.ones(len(a), bool), (ids[a], ids[b])), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)[ids]
