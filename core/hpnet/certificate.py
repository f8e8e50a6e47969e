"""The guarantee: with 95% confidence, at most the target share of accepted images is wrong.

The method is Learn then Test (Angelopoulos et al., 2021) with a fixed sequence. Thresholds get an
exact binomial test each, from strict to lenient, until one fails. The sequence is planned on
validation images, so the calibration images see no choice that was made by looking at them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv, expit, logit

from hpnet.arrays import Bools, Floats, Ints

DELTA = 0.05
BELOW_ONE = float(np.nextafter(np.float32(1), np.float32(0)))
"""The most lenient derived threshold. It still rejects what failed closed with hardness 1."""

ROUND_TARGETS = [n / 1000 for n in (1, 2, 5, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300, 500)]
DEPENDABLE = 0.9
"""A target is within reach if this share of rehearsals certifies it."""

_STEPS = 100
_REHEARSALS = 200

Tallies = tuple[Ints, Ints]
"""How many images each threshold accepts, and how many of those are wrong."""
Draw = Callable[[Floats, Bools, Floats, int], Tallies]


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


def threshold_accepting(hardness: Floats, shares: NDArray[np.float64]) -> Floats:
    """For each share, the lowest cut that accepts at least that share of these images."""
    options = cuts(hardness)
    accepted = np.searchsorted(np.sort(hardness), options, side="right")
    wanted = np.ceil(shares * len(hardness) - 1e-9)
    chosen: Floats = options[np.searchsorted(accepted, wanted).clip(max=len(options) - 1)]
    return chosen


def grid(hardness: Floats) -> Floats:
    """Thresholds about a point of coverage apart, from strict to lenient."""
    return np.unique(threshold_accepting(hardness, np.arange(1, _STEPS + 1) / _STEPS))


def tally(hardness: Floats, wrong: Bools, thresholds: Floats) -> Tallies:
    return (
        np.searchsorted(np.sort(hardness), thresholds, side="right"),
        np.searchsorted(np.sort(hardness[wrong]), thresholds, side="right"),
    )


def _passes(accepted: Ints, errors: Ints, target_error: float) -> Bools:
    passes: Bools = (accepted > 0) & (bdtr(errors, accepted, target_error) <= DELTA)
    return passes


def error_rates(hardness: Floats, wrong: Bools, thresholds: Floats) -> NDArray[np.float64]:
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


def rehearse(drawn: Tallies, target_error: float) -> Ints:
    """For each drawn calibration set and each start, the last step that passes, or else -1."""
    passes = _passes(*drawn, target_error)
    steps = np.arange(passes.shape[1])
    failures = np.where(passes, len(steps), steps)
    reached: Ints = np.minimum.accumulate(failures[:, ::-1], axis=1)[:, ::-1] - 1
    return np.where(passes, reached, -1)


def plan(
    hardness: Floats, wrong: Bools, size: int, target_error: float, draw: Draw = smooth_draws
) -> Plan:
    """Plan the tests for `size` calibration images, from validation images.

    A start that is too strict has too few images to pass, and a lenient one too many errors. So
    rehearse the tests, and start where most coverage is certified.
    """
    thresholds = grid(hardness)
    accepted, errors = tally(hardness, wrong, thresholds)
    reached = rehearse(draw(hardness, wrong, thresholds, size), target_error)
    passes = reached >= 0
    coverage = np.where(passes, accepted[reached], 0).mean(axis=0) / len(hardness)
    chance = passes.mean(axis=0)
    worth = coverage + chance  # failing outright costs the user more than the run's coverage
    start = int(worth.argmax())
    if not worth.any():
        scale = size / len(hardness)
        bounds = [upper_bound(e * scale, a * scale) for a, e in zip(accepted, errors, strict=True)]
        start = int(np.argmin(bounds))
    return Plan(thresholds[start:], float(chance[start]))


def certify(hardness: Floats, wrong: Bools, sequence: Floats, target_error: float) -> float | None:
    """The last threshold before the first that fails on the calibration images, if any."""
    passed = int(np.cumprod(_passes(*tally(hardness, wrong, sequence), target_error)).sum())
    return float(sequence[passed - 1]) if passed else None
