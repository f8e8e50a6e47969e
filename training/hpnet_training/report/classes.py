"""Figures for each class, and which classes are taken for which."""

from dataclasses import dataclass

import numpy as np

from hpnet_training.evaluation.figures import by_class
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
    bound: float
    """The policy's, for all classes together."""

    def exceeds(self, share: Share) -> bool:
        return share.interval[0] > self.bound

    @property
    def flagged(self) -> bool:
        return self.exceeds(self.error) or self.exceeds(self.false_answers)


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


def rows(outcomes: Outcomes, bound: float) -> list[ClassRow]:
    """The classes that occur as a label or an accepted answer, those with most errors first."""
    counts = by_class(outcomes.labels, outcomes.answers, outcomes.accepted, len(outcomes.classes))
    found = [
        ClassRow(
            name,
            coverage=Share(each.accepted, each.images),
            error=Share(each.missed, each.accepted),
            false_answers=Share(each.wrong, each.answered),
            bound=bound,
        )
        for name, each in zip(_names(outcomes), counts, strict=True)
        if each.images or each.answered
    ]
    return sorted(found, key=lambda row: (-row.error.count, row.coverage.rate))


def confusion(outcomes: Outcomes) -> Confusion:
    names, labels, answers = _names(outcomes), outcomes.labels, outcomes.answers
    size, images = len(outcomes.classes), np.bincount(labels % len(names))
    cells = labels % len(names) * size + answers
    pairs, counts = np.unique(cells[outcomes.wrong], return_counts=True)
    top = []
    for index in np.argsort(-counts, kind="stable")[:TOP_CONFUSIONS]:
        label, answer = divmod(int(pairs[index]), size)
        accepted = int(outcomes.accepted[cells == pairs[index]].sum())
        share = Share(int(counts[index]), int(images[label]))
        top.append(Pair(names[label], outcomes.classes[answer], share, accepted))
    matrix = None
    if size <= LARGEST_MATRIX:
        table = np.bincount(cells, minlength=len(names) * size).reshape(-1, size).tolist()
        matrix = [(n, row) for n, row in zip(names, table, strict=True) if n or any(row)]
    return Confusion(matrix, top, len(pairs), int(counts.sum()))
