"""Which images a bundle has seen, and in which split."""

from dataclasses import dataclass
from enum import IntEnum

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
    """A hash of the group that the user put the image in; zero for none."""
