"""Figures for each class, and which classes are taken for which."""

from dataclasses import dataclass

import numpy as np

from hpnet.records import Bools, Ints
from hpnet_training.report.outcomes import Outcomes, Share

LARGEST_MATRIX = 20
TOP_CONFUSIONS = 25


@dataclass(frozen=True)
class ClassRow:
    name: str | None
    """None for all the labels that the bundle lacks."""
    coverage: Share
    error: Share
    """Among the accepted images of this class."""
    false_answers: Share
    """Among the accepted images that were answered with this class."""


@dataclass(frozen=True)
class Pair:
    label: str | None
    answer: str
    images: Share
    accepted: int


@dataclass(frozen=True)
class Confusion:
    matrix: list[tuple[str | None, list[int]]] | None
    """Each label's answers, with nothing rejected. None where there are too many classes."""
    top: list[Pair]
    pairs: int
    mistakes: int


def _names(outcomes: Outcomes) -> list[str | None]:
    """Indexed by label, so that -1 is None."""
    return [*outcomes.classes, None]


def _count(outcomes: Outcomes, classes: Ints, rows: Bools | slice = slice(None)) -> list[int]:
    size = len(outcomes.classes) + 1
    counts: list[int] = np.bincount(classes[rows] % size, minlength=size).tolist()
    return counts


def rows(outcomes: Outcomes) -> list[ClassRow]:
    """The classes that occur as a label or an accepted answer, those with most errors first."""
    labels, answers, accepted = outcomes.labels, outcomes.answers, outcomes.accepted
    errors = accepted & outcomes.wrong
    columns = zip(
        _names(outcomes),
        _count(outcomes, labels),
        _count(outcomes, labels, accepted),
        _count(outcomes, labels, errors),
        _count(outcomes, answers, accepted),
        _count(outcomes, answers, errors),
        strict=True,
    )
    found = [
        ClassRow(name, Share(kept, images), Share(wrong, kept), Share(false, answered))
        for name, images, kept, wrong, answered, false in columns
        if images or answered
    ]
    return sorted(found, key=lambda row: (-row.error.count, row.coverage.rate))


def confusion(outcomes: Outcomes) -> Confusion:
    names, labels, answers = _names(outcomes), outcomes.labels, outcomes.answers
    size, images = len(outcomes.classes), _count(outcomes, labels)
    cells = labels % len(names) * size + answers
    pairs, counts = np.unique(cells[outcomes.wrong], return_counts=True)
    top = []
    for index in np.argsort(-counts, kind="stable")[:TOP_CONFUSIONS]:
        label, answer = divmod(int(pairs[index]), size)
        accepted = int(outcomes.accepted[cells == pairs[index]].sum())
        share = Share(int(counts[index]), images[label])
        top.append(Pair(names[label], outcomes.classes[answer], share, accepted))
    matrix = None
    if size <= LARGEST_MATRIX:
        table = np.bincount(cells, minlength=len(names) * size).reshape(-1, size).tolist()
        matrix = [(n, row) for n, row in zip(names, table, strict=True) if n or any(row)]
    return Confusion(matrix, top, len(pairs), int(counts.sum()))
