"""Opening every image once: is it whole, how large is it, and which picture is it?"""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpnet import images
from hpnet.bundle.provenance import Provenance, Split
from hpnet.errors import ImageError
from hpnet.images.preprocess import Levels
from hpnet.inference.cores import parallel_map
from hpnet_training.datasets.contents.fingerprints import FINGERPRINT_BYTES, THUMBNAIL, fingerprint
from hpnet_training.datasets.contents.levels import range_of
from hpnet_training.datasets.files.idx import Rows
from hpnet_training.datasets.samples import Entry, Listing, Sample, Skipped
from hpnet_training.progress import track

ICON = 48
"""Up to this longer side different things look alike, so only equal pixels make a duplicate."""
UNSPLIT = 255

_ENOUGH_GREYS = 12


@dataclass(frozen=True)
class Scan:
    """The readable images. Row i of every array describes `samples[i]`."""

    samples: list[Sample]
    entries: list[Entry]
    identity: Provenance
    """Its splits are those that the user gave, or UNSPLIT. `survey` finds its groups."""
    ages: NDArray[np.int64]
    sizes: NDArray[np.uint32]
    """Width and height, upright."""
    grey: NDArray[np.bool_]
    ranges: NDArray[np.float64]
    """A deep image's darkest and brightest value; NaN for an image of 8 bits."""

    def pick(self, rows: NDArray[np.intp]) -> list[Sample]:
        return [self.samples[row] for row in rows.tolist()]

    def __add__(self, other: "Scan") -> "Scan":
        return Scan(
            self.samples + other.samples,
            self.entries + other.entries,
            Provenance.of([self.identity, other.identity]),
            np.concatenate([self.ages, other.ages]),
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.grey, other.grey]),
            np.concatenate([self.ranges, other.ranges]),
        )


class _Facts(NamedTuple):
    digest: int
    age: int
    size: tuple[int, int]
    grey: bool
    fingerprint: bytes = b""
    range: Levels = (math.nan, math.nan)
    file_digest: int = 0


_FACTS = np.dtype(
    [
        ("digest", np.uint64),
        ("age", np.int64),
        ("size", np.uint32, 2),
        ("grey", np.bool_),
        ("fingerprint", f"V{FINGERPRINT_BYTES}"),
        ("range", np.float64, 2),
        ("file_digest", np.uint64),
    ]
)


def scan(listing: Listing) -> Scan:
    """The files that can't be read are added to the listing's `skipped`."""
    entries = listing.entries
    # IDX rows of icons need no decoder, and threads would only queue for the interpreter.
    icons = all(map(_is_icon_row, entries))
    results = map(_facts, entries) if icons else parallel_map(_facts, entries)
    facts, kept = np.zeros(len(entries), _FACTS), list[Entry]()
    for result, entry in zip(track(results, "Reading images", len(entries)), entries, strict=True):
        if isinstance(result, Skipped):
            listing.skipped.append(result)
        else:
            facts[len(kept)] = result
            kept.append(entry)
    facts = facts[: len(kept)]

    identity = Provenance(
        digests=facts["digest"].copy(),
        splits=np.array([UNSPLIT if e.split is None else e.split for e in kept], np.uint8),
        fingerprints=facts["fingerprint"].copy().view(np.uint8).reshape(-1, FINGERPRINT_BYTES),
        groups=np.zeros(len(kept), np.uint64),
    )
    digests = zip(kept, identity.digests.tolist(), facts["file_digest"].tolist(), strict=True)
    samples = [Sample(e.name, e.label, number, e.origin, file) for e, number, file in digests]
    return Scan(samples, kept, identity, facts["age"], facts["size"], facts["grey"], facts["range"])


def select(
    rows: Provenance, index: NDArray[np.intp], splits: NDArray[np.uint8] | Split
) -> Provenance:
    """Some of the rows, under the splits that they were given."""
    return replace(rows[index], splits=np.full(len(index), splits, np.uint8))


def _is_icon_row(entry: Entry) -> bool:
    return type(entry.origin) is Rows and max(entry.origin.pixels.shape[1:3]) <= ICON


def _facts(entry: Entry) -> _Facts | Skipped:
    try:
        age = entry.origin.age(entry.name)
        if isinstance(entry.origin, Rows) and _is_icon_row(entry):
            return _icon_facts(entry.origin.row(entry.name), age)
        return _image_facts(entry.origin.read(entry.name), age)
    except OSError as error:
        return Skipped(entry.name, error.strerror or str(error))
    except (ImageError, ValueError) as error:  # a path from a CSV may hold a null character
        return Skipped(entry.name, str(error))


def _image_facts(data: bytes, age: int) -> _Facts:
    header = images.inspect(data)
    size, used = (header.width, header.height), range_of(data) if header.deep else None
    if max(size) <= ICON:
        pixels = np.asarray(images.picture(data, THUMBNAIL))
        facts = _icon_facts(pixels, age)._replace(file_digest=digest(data))
        if used and len(np.unique(pixels)) < _ENOUGH_GREYS:  # 8 bits have lost what sets it apart
            facts = facts._replace(digest=digest(data))
    else:
        # Its own range, so that no other image has a say in the fingerprint.
        picture = images.picture(data, THUMBNAIL, used if used and used[0] < used[1] else None)
        grey = header.grey or _is_grey(np.asarray(picture))
        facts = _Facts(digest(data), age, size, grey, fingerprint(picture, size))
    return facts._replace(range=used) if used else facts


def _icon_facts(pixels: NDArray[np.uint8], age: int) -> _Facts:
    """The digest is of the pixels, so that an IDX row and the same picture as a PNG share it."""
    if pixels.ndim == 3 and _is_grey(pixels):
        pixels = pixels[..., 0]
    height, width = pixels.shape[:2]
    content = bytes([height, width]) + pixels.tobytes()
    return _Facts(digest(content), age, (width, height), pixels.ndim == 2)


def _is_grey(pixels: NDArray[np.uint8]) -> bool:
    return bool((pixels[..., 1:] == pixels[..., :1]).all())


def digest(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])
