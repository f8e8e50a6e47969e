"""Which images a bundle has seen, and in which split."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray


class Split(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    CALIBRATION = 2
    TEST = 3


@dataclass(frozen=True)
class Provenance:
    """One row for each image. No picture can be rebuilt from it."""

    digests: NDArray[np.uint64]
    """The first eight bytes of each image's SHA-256."""
    splits: NDArray[np.uint8]
    fingerprints: NDArray[np.uint8]
    """Perceptual hashes that find resized copies; zeros where an image is too small for one."""
    groups: NDArray[np.uint64]
    """A hash of the group's name, or the digest of its oldest file; zero for no group."""

    @classmethod
    def of(cls, parts: Sequence["Provenance"]) -> Self:
        """The rows of all `parts`, end to end."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
