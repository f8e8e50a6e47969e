"""How well a hardness score finds mistakes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpnet.arrays import Bools, Floats
from hpnet.policy.records import Records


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
