"""The guarantee: with 95% confidence, every promised error rate is kept.

The method is Learn then Test (Angelopoulos et al., 2021) with a fixed sequence. Thresholds get an
exact binomial test for each promise, from strict to lenient, until one fails. The sequence is
planned on validation images, so the calibration images see no choice that was made by looking at
them. A threshold that breaks a promise must pass that promise's test, so several need no
correction.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import bdtr, betaincinv, expit, logit

from hpnet.arrays import Bools, Floats, Ints, Numbers

DELTA = 0.05
BELOW_ONE = float(np.nextafter(np.float32(1), np.float32(0)))
"""The most lenient derived threshold. It still rejects what failed closed with hardness 1."""

ROUND_TARGETS = [n / 1000 for n in (1, 2, 5, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300, 500)]
DEPENDABLE = 0.9
"""A target is within reach if this share of rehearsals certifies it."""

_STEPS = 100
_REHEARSALS = 200
_MISLABELLED = 0.002

Tallies = tuple[Ints, Ints]
"""How many images each threshold accepts, and how many of those are wrong."""
Draw = Callable[[Floats, Bools, Floats, int], Tallies]


@dataclass(frozen=True)
class Risk:
    """One promise, on some labelled images."""

    rate: float
    wrong: Bools
    """The images that count against it if they are accepted."""
    among: Bools | slice = field(default_factory=lambda: slice(None))
    """The images that it is a share of, once they are accepted."""
    with_rejected: bool = False
    """Whether they count when rejected too, as in a miss rate."""
    delta: float = DELTA
    suspects: Bools | None = None
    """Images without a label, which a test counts against it if they are accepted."""

    def passes(self, images: Ints, errors: Ints) -> Bools:
        passed: Bools = (images > 0) & (bdtr(errors, images, self.rate) <= self.delta)
        return passed

    def counted(self, accepted: Bools) -> tuple[int, int]:
        """How many images it is a share of, and how many count against it."""
        images = (accepted | self.with_rejected)[self.among]
        return int(images.sum()), int((accepted & self.wrong).sum())

    def tally(self, hardness: Floats, thresholds: Floats) -> Tallies:
        among = hardness[self.among]
        accepted, errors = tally(among, self.wrong[self.among], thresholds)
        images = np.full_like(accepted, len(among)) if self.with_rejected else accepted
        suspected = 0 if self.suspects is None else tally(hardness, self.suspects, thresholds)[1]
        return images + suspected, errors + suspected

    def drawn(self, hardness: Floats, thresholds: Floats, size: int, draw: Draw) -> Tallies:
        """The tallies of plausible calibration sets."""
        among = hardness[self.among]
        share = len(among) / len(hardness)
        if not self.with_rejected:
            return draw(among, self.wrong[self.among], thresholds, round(share * size))
        # All images go into the fit: those of a rare class alone are too few to smooth.
        errors = draw(hardness, self.wrong, thresholds, size)[1]
        images = np.random.default_rng(2).binomial(size, share, (_REHEARSALS, 1))
        return np.maximum(images, errors), errors


@dataclass(frozen=True)
class Plan:
    sequence: Floats
    """The thresholds to test, in order."""
    chance: float
    """How often rehearsals on validation images certified a threshold."""


def images_needed(target_error: float) -> int:
    """How many accepted calibration images certify the target if none of them is wrong."""
    return math.ceil(math.log(DELTA) / math.log1p(-target_error))


def images_wanted(target_error: float) -> int:
    """Enough images to expect 20 errors at the target. Fewer certify only a low coverage."""
    return round(20 / target_error)


def lower_bound(errors: float, accepted: float, delta: float = DELTA) -> float:
    return 1 - upper_bound(accepted - errors, accepted, delta)


def upper_bound(errors: float, accepted: float, delta: float = DELTA) -> float:
    """The one-sided Clopper-Pearson bound on an error rate."""
    if errors >= accepted:
        return 1.0
    return float(betaincinv(errors + 1, accepted - errors, 1 - delta))


def cuts(hardness: Floats) -> Floats:
    """Thresholds midway between neighbouring scores, where rounding can't change a decision."""
    scores = np.unique(hardness[hardness < BELOW_ONE])
    return np.append((scores[:-1] + scores[1:]) / 2, BELOW_ONE).astype(np.float32)


def threshold_accepting(hardness: Floats, shares: Numbers) -> Floats:
    """For each share, the lowest cut that accepts at least that share of these images."""
    options = cuts(hardness)
    accepted = np.searchsorted(np.sort(hardness), options, side="right")
    wanted = np.ceil(shares * len(hardness) - 1e-9)
    chosen: Floats = options[np.searchsorted(accepted, wanted).clip(max=len(options) - 1)]
    return chosen


def grid(hardness: Floats) -> Floats:
    """Thresholds about a point of coverage apart, from strict to lenient."""
    return np.unique(threshold_accepting(hardness, np.arange(1, _STEPS + 1) / _STEPS))


def coverages(hardness: Floats, thresholds: Floats) -> Numbers:
    return np.searchsorted(np.sort(hardness), thresholds, side="right") / len(hardness)


def tally(hardness: Floats, wrong: Bools, thresholds: Floats) -> Tallies:
    return (
        np.searchsorted(np.sort(hardness), thresholds, side="right"),
        np.searchsorted(np.sort(hardness[wrong]), thresholds, side="right"),
    )


def error_rates(hardness: Floats, wrong: Bools, thresholds: Floats) -> Numbers:
    """For each rehearsal, a plausible error rate of the images between neighbouring thresholds.

    They come from a logistic regression of error on the log-odds of hardness, with its uncertainty.
    A few broad bumps let the fit bend, as it must where easy images have wrong labels.
    """
    accepted, errors = tally(hardness, wrong, thresholds)
    images, errors = np.diff([accepted, errors], prepend=0)
    middle = accepted - images // 2 - 1
    odds = logit(np.sort(hardness)[middle].astype(float).clip(1e-5, 1 - 1e-5))
    odds = (odds - odds.mean()) / (odds.std() or 1)
    bumps = np.exp(-(((middle[:, None] / len(hardness) - np.linspace(0, 1, 6)) / 0.15) ** 2) / 2)
    # Each coefficient has a standard normal prior, so a term's scale is its prior's width.
    terms = np.column_stack([np.full(len(odds), 5), 3 * odds, bumps])
    fitted = np.zeros(terms.shape[1])
    for _ in range(15):  # Newton's method
        rates = expit(terms @ fitted)
        curvature = terms.T * (images * rates * (1 - rates)) @ terms + np.eye(len(fitted))
        fitted += np.linalg.solve(curvature, terms.T @ (errors - images * rates) - fitted)
    noise = np.random.default_rng(0).standard_normal((_REHEARSALS, len(fitted)))
    draws = fitted + noise @ np.linalg.inv(np.linalg.cholesky(curvature))
    return np.asarray(expit(draws @ terms.T))


def smooth_draws(hardness: Floats, wrong: Bools, thresholds: Floats, size: int) -> Tallies:
    """Calibration sets whose errors follow a smooth fit, so that a few lucky ones move nothing."""
    accepted, random = tally(hardness, wrong, thresholds)[0], np.random.default_rng(1)
    shares = np.diff(accepted, prepend=0, append=len(hardness)) / len(hardness)
    images = random.multinomial(size, shares, _REHEARSALS)[:, :-1]
    errors = random.binomial(images, error_rates(hardness, wrong, thresholds))
    return images.cumsum(axis=1), errors.cumsum(axis=1)


def scaled_draws(hardness: Floats, wrong: Bools, thresholds: Floats, size: int) -> Tallies:
    """Calibration sets whose chance of an error is a multiple of hardness, itself such a chance.

    For validation images with so few errors that they can tell that multiple, but no curve.
    """
    accepted, random = tally(hardness, wrong, thresholds)[0], np.random.default_rng(1)
    between = np.diff(accepted, prepend=0, append=len(hardness))
    images = random.multinomial(size, between / len(hardness), _REHEARSALS)[:, :-1]
    usable = hardness < BELOW_ONE
    multiples = random.gamma(wrong[usable].sum() + 3, 1 / (hardness[usable].sum() + 3), _REHEARSALS)
    rates = np.outer(multiples, np.sort(hardness)[accepted - between[:-1] // 2 - 1]) + _MISLABELLED
    return images.cumsum(axis=1), random.binomial(images, rates.clip(max=1)).cumsum(axis=1)


def resampled_draws(hardness: Floats, wrong: Bools, thresholds: Floats, size: int) -> Tallies:
    """Calibration sets by a Bayesian bootstrap. Bundles of format 1 owe their thresholds to it."""
    accepted, errors = tally(hardness, wrong, thresholds)
    cells = np.diff([errors, accepted - errors], prepend=0).astype(float)
    cells[0] += 2 * cells.sum(axis=0) / len(hardness)  # a stretch without errors is partly luck
    weights = np.append(cells, len(hardness) - accepted[-1])
    random = np.random.default_rng(0)
    draws = random.multinomial(size, random.dirichlet(weights + 1e-9, _REHEARSALS))
    drawn = draws[:, :-1].reshape(_REHEARSALS, 2, -1).cumsum(axis=2)
    return drawn.sum(axis=1), drawn[:, 0]


Rehearsal = Literal["smooth", "scaled"]
DRAWS: dict[Rehearsal, Draw] = {"smooth": smooth_draws, "scaled": scaled_draws}


def rehearse(
    hardness: Floats, risks: Sequence[Risk], thresholds: Floats, size: int, draw: Draw
) -> Ints:
    """For each drawn calibration set and each start, the last step that passes, or else -1."""
    passed = np.all([r.passes(*r.drawn(hardness, thresholds, size, draw)) for r in risks], axis=0)
    failures = np.where(passed, len(thresholds), np.arange(len(thresholds)))
    reached: Ints = np.minimum.accumulate(failures[:, ::-1], axis=1)[:, ::-1] - 1
    return np.where(passed, reached, -1)


def plan(hardness: Floats, risks: Sequence[Risk], size: int, draw: Draw = smooth_draws) -> Plan:
    """Plan the tests for `size` calibration images, from validation images.

    A start that is too strict has too few images to pass, and a lenient one too many errors. So
    rehearse the tests, and start where most coverage is certified.
    """
    thresholds = grid(hardness)
    reached = rehearse(hardness, risks, thresholds, size, draw)
    passed = reached >= 0
    coverage = np.where(passed, coverages(hardness, thresholds)[reached], 0).mean(axis=0)
    chance = passed.mean(axis=0)
    worth = coverage + chance  # failing outright costs the user more than the run's coverage
    if not worth.any():
        for risk in risks:
            images, errors = np.multiply(risk.tally(hardness, thresholds), size / len(hardness))
            worth -= np.array(list(map(upper_bound, errors, images))) / risk.rate
    start = int(worth.argmax())
    return Plan(thresholds[start:], float(chance[start]))


def certify(hardness: Floats, risks: Sequence[Risk], sequence: Floats) -> float | None:
    """The last threshold before the first that fails on the calibration images, if any."""
    passed = np.all([risk.passes(*risk.tally(hardness, sequence)) for risk in risks], axis=0)
    steps = int(np.cumprod(passed).sum())
    return float(sequence[steps - 1]) if steps else None
