"""Opening every image once: is it whole, how large is it, and which picture is it?"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpnet import images
from hpnet.cores import parallel_map
from hpnet.errors import ImageError
from hpnet.provenance import Provenance, Split
from hpnet_training.datasets.duplicates import FINGERPRINT_BYTES, THUMBNAIL, fingerprint
from hpnet_training.datasets.idx import Rows
from hpnet_training.datasets.samples import Entry, Sample, Skipped
from hpnet_training.progress import track

ICON = 48
"""Up to this longer side different things look alike, so only equal pixels make a duplicate."""
UNSPLIT = 255


@dataclass(frozen=True)
class Scan:
    """The readable images. Row i of every array describes `samples[i]`."""

    samples: list[Sample]
    identity: Provenance
    """Its splits are those that the user gave, or UNSPLIT."""
    ages: NDArray[np.int64]
    sizes: NDArray[np.uint32]
    """Width and height, upright."""
    grey: NDArray[np.bool_]
    entries: NDArray[np.intp]
    """Each image's position among the entries that were scanned."""
    skipped: list[Skipped]


class _Facts(NamedTuple):
    digest: int
    age: int
    size: tuple[int, int]
    grey: bool
    fingerprint: bytes = b""


_FACTS = np.dtype(
    [
        ("digest", np.uint64),
        ("age", np.int64),
        ("size", np.uint32, 2),
        ("grey", np.bool_),
        ("fingerprint", f"V{FINGERPRINT_BYTES}"),
    ]
)


def scan(entries: Sequence[Entry]) -> Scan:
    # IDX rows of icons need no decoder, and threads would only queue for the interpreter.
    rows = [i for i, entry in enumerate(entries) if _is_icon_row(entry)]
    files = [i for i, entry in enumerate(entries) if not _is_icon_row(entry)]
    results = chain(
        (_row_facts(entries[i]) for i in rows),
        parallel_map(_file_facts, (entries[i] for i in files)),
    )
    facts, whole = np.zeros(len(entries), _FACTS), np.ones(len(entries), bool)
    skipped = []
    for result, i in zip(track(results, "Reading images", len(entries)), rows + files, strict=True):
        if isinstance(result, Skipped):
            skipped.append(result)
            whole[i] = False
        else:
            facts[i] = result
    facts, kept = facts[whole], [entry for entry, ok in zip(entries, whole, strict=True) if ok]

    identity = Provenance(
        digests=facts["digest"].copy(),
        splits=np.array([UNSPLIT if e.split is None else e.split for e in kept], np.uint8),
        fingerprints=facts["fingerprint"].copy().view(np.uint8).reshape(-1, FINGERPRINT_BYTES),
        groups=np.array([_group_hash(entry.group) for entry in kept], np.uint64),
    )
    samples = [
        Sample(entry.name, entry.label, digest, entry.store)
        for entry, digest in zip(kept, identity.digests.tolist(), strict=True)
    ]
    return Scan(
        samples,
        identity,
        facts["age"],
        facts["size"],
        facts["grey"],
        np.flatnonzero(whole),
        skipped,
    )


def select(
    rows: Provenance, index: NDArray[np.intp], splits: NDArray[np.uint8] | Split
) -> Provenance:
    """Some of the rows, under the splits that they were given."""
    given = np.full(len(index), splits, np.uint8)
    return Provenance(rows.digests[index], given, rows.fingerprints[index], rows.groups[index])


def _is_icon_row(entry: Entry) -> bool:
    return type(entry.store) is Rows and max(entry.store.pixels.shape[1:3]) <= ICON


def _row_facts(entry: Entry) -> _Facts:
    assert isinstance(entry.store, Rows)
    return _icon_facts(entry.store.row(entry.name), entry.store.age(entry.name))


def _file_facts(entry: Entry) -> _Facts | Skipped:
    try:
        age, data = entry.store.age(entry.name), entry.store.read(entry.name)
        header, picture = images.inspect(data), images.picture(data, THUMBNAIL)
    except OSError as error:
        return Skipped(entry.name, error.strerror or str(error))
    except (ImageError, ValueError) as error:  # a path from a CSV may hold a null character
        return Skipped(entry.name, str(error))
    pixels, size = np.asarray(picture), (header.width, header.height)
    if max(size) <= ICON:
        return _icon_facts(pixels, age)
    return _Facts(_digest(data), age, size, header.grey or _is_grey(pixels), fingerprint(picture))


def _icon_facts(pixels: NDArray[np.uint8], age: int) -> _Facts:
    """The digest is of the pixels, so that an IDX row and the same picture as a PNG share it."""
    if pixels.ndim == 3 and _is_grey(pixels):
        pixels = pixels[..., 0]
    height, width = pixels.shape[:2]
    digest = _digest(bytes([height, width]) + pixels.tobytes())
    return _Facts(digest, age, (width, height), pixels.ndim == 2)


def _is_grey(pixels: NDArray[np.uint8]) -> bool:
    return bool((pixels[..., 1:] == pixels[..., :1]).all())


def _digest(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])


@lru_cache(maxsize=1024)
def _group_hash(group: str) -> int:
    return _digest(group.encode()) if group else 0
