"""In which order images are accepted, when promises make some answers' errors cost more.

Each answer has a weight, and an image's score is its hardness times its answer's weight. One cut on
that score is a threshold for each answer, so one sequence of tests serves every kind of promise.
The weights come from validation images. Poor ones cost coverage, and never the guarantee.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtri

from hpnet import certificate
from hpnet.arrays import Bools, Floats, Numbers
from hpnet.certificate import BELOW_ONE, DELTA, Risk
from hpnet.policy.promises import Promise
from hpnet.policy.records import UNANSWERED, Answered

NEVER = -1.0
"""The threshold of an answer that is not given. Even a hardness of 0 is greater."""

_MOVES = ((-6, -4, -2, 2, 4, 6), (-2, -1, 1, 2), (-1, -0.5, 0.5, 1), (-0.25, 0.25))
"""What each round of the search tries adding to the log of a price."""
_STEPS = 100


@dataclass(frozen=True)
class Ranking:
    classes: Sequence[str]
    promises: Sequence[Promise]
    """Those that need a test."""
    weights: Numbers | None = None
    """From 0 to 1 for each answer, or NaN if it is never given. None ranks by hardness alone."""

    @classmethod
    def fit(
        cls, promises: Sequence[Promise], answered: Answered, classes: Sequence[str], size: int
    ) -> Self:
        """The ranking with which `size` calibration images should certify the most coverage."""
        if not any(promise.label for promise in promises):
            return cls(classes, promises)
        # No test can vouch for an answer that is never given. Ruling it out keeps its promise.
        given = {classes[i] for i in np.unique(answered.answers[answered.hardness < 1])}
        silent = [p for p in promises if p.kind == "max_wrong" and p.label not in given]
        tested = [promise for promise in promises if promise not in silent]
        weights = _search(tested, answered, classes, size) if tested else np.zeros(len(classes))
        weights[[classes.index(promise.label) for promise in silent]] = np.nan
        return cls(classes, tested, weights)

    def scores(self, answered: Answered) -> Floats:
        """What failed closed keeps its 1."""
        if self.weights is None:
            return answered.hardness
        scores = np.nan_to_num(answered.hardness * self.weights[answered.answers], nan=1)
        scores[answered.answers == UNANSWERED] = 0
        return np.where(answered.hardness < 1, scores, 1)

    def risks(self, answered: Answered, delta: float = DELTA) -> list[Risk]:
        return [
            replace(promise.risk(answered, self.classes), delta=delta) for promise in self.promises
        ]

    def thresholds(self, cut: float) -> dict[str, float]:
        """For each answer, the hardness up to which the score is at most `cut`."""
        if self.weights is None:
            return {}
        return {
            name: NEVER if np.isnan(weight) else cut / weight if weight > cut else BELOW_ONE
            for name, weight in zip(self.classes, self.weights.tolist(), strict=True)
        }


def blame(promise: Promise, answered: Answered, classes: Sequence[str]) -> Numbers:
    """For each answer, the share of its errors that count against the promise."""
    named: Bools = np.array([name == promise.label for name in classes])
    if promise.kind != "max_miss":
        return np.where(named | (not promise.label), 1.0, 0.0)
    counted = promise.risk(answered, classes).wrong
    misses, errors = (
        np.bincount(answered.answers, w, len(classes)) for w in (counted, answered.wrong)
    )
    # An answer with few errors is taken to be like the others.
    usual = (misses.sum() + 1) / (errors[~named].sum() + len(classes) - 1)
    return np.where(named, 0, (misses + 2 * usual) / (errors + 2))


def _search(
    promises: Sequence[Promise], answered: Answered, classes: Sequence[str], size: int
) -> Numbers:
    """Each promise puts a price on its errors, as in a Lagrangian, and an answer pays for its own.

    An answer with a `max_wrong` has only that price, since its test can fail for too few images
    as well as for too many errors.
    """
    blames = np.array([blame(promise, answered, classes) for promise in promises])
    own = np.array([promise.kind == "max_wrong" for promise in promises])
    pays = np.where(~own[:, None] & blames[own].any(axis=0), 0, blames)
    worth = _worth(promises, blames, answered, classes, size)
    prices = np.zeros(len(promises))
    for moves in _MOVES:
        for direction in np.eye(len(prices)):
            tried = [prices + move * direction for move in (0, *moves)]
            prices = max(tried, key=lambda each: worth(np.exp(each) @ pays))
    weights: Numbers = np.exp(prices) @ pays
    return weights / (weights.max() or 1)


def _worth(
    promises: Sequence[Promise],
    blames: Numbers,
    answered: Answered,
    classes: Sequence[str],
    size: int,
) -> Callable[[Numbers], float]:
    """Judges weights as a plan judges its start, but smoothly, and far faster than rehearsals."""
    risks = [promise.risk(answered, classes) for promise in promises]
    rates = np.array([risk.rate for risk in risks])
    fixed = np.array([len(r.wrong[r.among]) if r.with_rejected else np.nan for r in risks])
    scale, count = size / len(answered.labels), len(classes)
    usable = answered[np.flatnonzero(answered.hardness < 1)]
    chances = _chances_of_error(usable, count)
    steps = np.arange(len(chances)) * _STEPS // max(len(chances), 1)

    def worth(weights: Numbers) -> float:
        order = np.argsort(usable.hardness * weights[usable.answers])
        cells = steps * count + usable.answers[order]
        accepted, wrong = (
            np.bincount(cells, each, _STEPS * count).reshape(_STEPS, count).cumsum(axis=0)
            for each in (None, chances[order])
        )
        images = scale * np.where(np.isnan(fixed), accepted @ blames.T, fixed)
        errors = scale * wrong @ blames.T
        allowed = rates * images + ndtri(DELTA) * np.sqrt(rates * (1 - rates) * images)
        spread = np.sqrt((errors + 0.25) * (1 + scale))  # validation's luck, and calibration's
        passing = log_ndtr((allowed - errors) / spread).sum(axis=1)
        reaching = np.maximum.accumulate(passing[::-1])
        return float(passing.max() + np.log1p(np.exp(reaching - passing.max()).mean()))

    return worth


def _chances_of_error(answered: Answered, classes: int) -> Numbers:
    """A smooth fit on hardness, scaled for each answer as far as its errors show a difference."""
    if not len(hardness := answered.hardness):
        return np.zeros(0)
    thresholds = certificate.grid(hardness)
    rates = certificate.error_rates(hardness, answered.wrong, thresholds).mean(axis=0)
    chances = rates[np.searchsorted(thresholds, hardness)]
    seen, expected = (np.bincount(answered.answers, w, classes) for w in (answered.wrong, chances))
    return np.asarray(chances * ((seen + 5) / (expected + 5))[answered.answers])
