"""What the networks said about some images, with no early stop, so any policy can be replayed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hpnet.arrays import Bools, Floats, Ints
from hpnet.certificate import Draw, smooth_draws


@dataclass(frozen=True)
class Records:
    """One row for each image. Two-dimensional arrays have one column for each route."""

    labels: Ints
    """The true class; -1 for a class that the bundle doesn't have."""
    gate: Floats
    """The HP-Net's hardness."""
    unfamiliar: Bools
    shortfall: Floats
    """The chooser's chance that each route is not enough for the image.

    Where routes can hand images on, each image has several such rows: the HP-Net's, then each
    route's own.
    """
    answers: Ints
    confidence: Floats
    hardness: Floats
    """The final hardness on each route, never below `gate`."""
    own_answers: Ints
    own_confidence: Floats
    """Each classifier's max-softmax before blending: the baseline that reports compare with."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def along(self, routes: Ints) -> tuple[Floats, Bools]:
        """Each image's final hardness on its route, and whether the answer there is wrong."""
        rows = np.arange(len(self))
        return self.hardness[rows, routes], self.answers[rows, routes] != self.labels


@dataclass(frozen=True)
class Evidence:
    """The records of one precision."""

    validation: Records
    """For every choice and preview."""
    calibration: Records
    """For the certificate, and nothing else."""
    draw: Draw = smooth_draws
