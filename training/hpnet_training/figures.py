"""How well a hardness score finds mistakes, and which classes those fall on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from hpnet.arrays import Bools, Floats, Ints
from hpnet.policy.records import Records


class ClassFigures(BaseModel):
    images: int
    """Those that truly are of this class."""
    accepted: int
    missed: int
    """Accepted as another class."""
    miss_rate: float | None
    """Of `images`."""
    answered: int
    """Images of any class that were accepted as this one."""
    wrong: int
    wrong_rate: float | None
    """Of `answered`."""


def by_class(labels: Ints, answers: Ints, accepted: Bools, classes: int) -> list[ClassFigures]:
    """One for each class, and a last for all the labels that the bundle lacks."""
    labels, errors = labels.clip(min=-1), accepted & (answers != labels)
    picked = labels, labels[accepted], labels[errors], answers[accepted], answers[errors]
    columns = (np.bincount(each % (classes + 1), minlength=classes + 1) for each in picked)
    return [
        ClassFigures(
            images=images,
            accepted=kept,
            missed=missed,
            miss_rate=missed / images if images else None,
            answered=answered,
            wrong=wrong,
            wrong_rate=wrong / answered if answered else None,
        )
        for images, kept, missed, answered, wrong in zip(*columns, strict=True)
    ]


def aurc(hardness: Floats, wrong: NDArray[Any]) -> float:
    """The area under the curve of error among accepted images against coverage.

    Tied images share their errors evenly, so the order of the data set doesn't matter.
    """
    _, tie, sizes = np.unique(hardness, return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(tie, wrong) / sizes, sizes).cumsum()
    return float(np.mean(errors / np.arange(1, len(errors) + 1)))


def max_softmax(records: Records) -> tuple[Floats, Bools]:
    """The baseline's hardness and mistakes: the costliest classifier, judged by itself."""
    doubt = 1 - np.nan_to_num(records.own_confidence[:, -1])
    return doubt, records.own_answers[:, -1] != records.labels
