"""Telling from a classifier's answers that class names stand in each other's places."""

import numpy as np

from hpnet.arrays import Ints

LEAST_IMAGES = 4
"""Of each class. With fewer, two classes that look alike may seem swapped by chance."""
_NEARLY_ALL = 2 / 3


def swapped(labels: Ints, answers: Ints, least: int) -> dict[int, int]:
    """Classes that are answered as each other, in a pair or a longer ring, with their answers.

    A class that is merely taken for another is in no ring: the other keeps its own name.
    """
    taken_for = {}
    for label in np.unique(labels).tolist():
        counts = np.bincount(answers[labels == label])
        if counts.sum() >= least and counts.max() >= _NEARLY_ALL * counts.sum():
            taken_for[label] = int(counts.argmax())
    rings = {label: answer for label, answer in taken_for.items() if answer != label}
    while ends := [c for c in rings if rings[c] not in rings or c not in rings.values()]:
        rings = {label: answer for label, answer in rings.items() if label not in ends}
    return rings
