"""What the networks said about some images, with no early stop, so any policy can be replayed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hpnet.arrays import Bools, Floats, Ints
from hpnet.certificate import DELTA, Draw, smooth_draws

UNLABELLED = -2
"""The label of an image that may be of any class."""
UNANSWERED = -1
"""The answer for an image that was erased before the networks saw it. It may be any wrong one."""


@dataclass(frozen=True)
class Answered:
    """Labelled images, each with the answer and the final hardness of its route."""

    labels: Ints
    answers: Ints
    hardness: Floats

    @property
    def wrong(self) -> Bools:
        wrong: Bools = self.answers != self.labels
        return wrong

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.labels[rows], self.answers[rows], self.hardness[rows])


@dataclass(frozen=True)
class Records:
    """One row for each image. Two-dimensional arrays have one column for each route."""

    labels: Ints
    """The true class; -1 for a class that the bundle doesn't have; or `UNLABELLED`."""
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

    def with_erased(self, labels: Ints) -> Self:
        """With a row for each erased image, which every policy accepts and gets wrong.

        Whoever erased one may have known that it was hard, so leaving it out could flatter.
        """
        blank = {
            name: np.zeros((len(labels), *column.shape[1:]), column.dtype)
            for name, column in vars(self).items()
        }
        blank["labels"][:] = np.where(labels < 0, UNLABELLED, labels)
        blank["answers"][:] = blank["own_answers"][:] = UNANSWERED
        return self.join([self, type(self)(**blank)])

    def answered(self, routes: Ints) -> Answered:
        rows = np.arange(len(self))
        return Answered(self.labels, self.answers[rows, routes], self.hardness[rows, routes])

    def along(self, routes: Ints) -> tuple[Floats, Bools]:
        """Each image's final hardness on its route, and whether the answer there is wrong."""
        answered = self.answered(routes)
        return answered.hardness, answered.wrong


@dataclass(frozen=True)
class Evidence:
    """The records of one precision."""

    validation: Records
    """For every choice and preview."""
    calibration: Records
    """For the certificate, and nothing else."""
    draw: Draw = smooth_draws
    classes: tuple[str, ...] = ()
    """What the labels and answers number. Only a promise for one class needs them."""
    delta: float = DELTA
    """The chance of a false certificate that the calibration records may spend."""
